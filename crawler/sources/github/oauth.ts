import * as z from "zod";
import type { Affiliation, Identity } from "../../../registry/domain/access/trust-rules.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import type { IdentityProvider, OAuthClient } from "../../../registry/ports/identity-provider.ts";
import { SourceError } from "../errors.ts";
import type { GitHubSettings } from "./settings.ts";
import { askAsUser, askGitHub } from "./user-api.ts";

/** GitHub reports a failed exchange with status 200. */
const grant = z.object({
  access_token: z
    .string()
    .regex(/^[\x21-\x7e]+$/)
    .optional(),
  error: z.string().optional(),
});
const profile = z.object({ id: z.number().int().positive(), login: z.string() });

/** GitHub repeats the whole organisation in each team, and an answer has a limit. */
const PAGE = 50;
const MOST_PAGES = 20;

const group = (name: string, id: number): Affiliation => ({ kind: "group", name, id: String(id) });

const organisation = z.object({ id: z.number(), login: z.string() }).transform(({ login, id }) => group(login, id));
const team = z
  .object({ id: z.number(), slug: z.string(), organization: z.object({ login: z.string() }) })
  .transform(({ organization, slug, id }) => group(`${organization.login}/${slug}`, id));

/** A person's groups are their organisations, and their teams as ORG/TEAM. */
async function groupsOf(settings: GitHubSettings, token: string): Promise<Affiliation[]> {
  async function groupsAt(path: string, schema: z.ZodType<Affiliation>): Promise<Affiliation[]> {
    const groups: Affiliation[] = [];
    for (let page = 1; page <= MOST_PAGES && groups.length === (page - 1) * PAGE; page++) {
      groups.push(
        ...((await askAsUser(settings, token, `${path}?per_page=${PAGE}&page=${page}`, z.array(schema))) ?? []),
      );
    }
    return groups;
  }
  return (await Promise.all([groupsAt("/user/orgs", organisation), groupsAt("/user/teams", team)])).flat();
}

function failedExchange(error: string | undefined): RegistryError {
  if (error === "bad_verification_code") {
    return new RegistryError("unauthenticated", "The sign-in has expired, or was used before. Sign in again.");
  }
  return new SourceError(
    "bad-credentials",
    "GitHub refuses this registry's OAuth app. The operator must check its client id, secret and callback URL.",
  );
}

/** https://docs.github.com/apps/oauth-apps/building-oauth-apps/authorizing-oauth-apps */
export function gitHubSignIn(settings: GitHubSettings, client: OAuthClient): IdentityProvider {
  return {
    source: "github",
    label: "GitHub",

    async authorizationUrl({ redirectUri, state, codeChallenge }) {
      const query = new URLSearchParams({
        client_id: client.id,
        redirect_uri: redirectUri,
        // The least that shows a private membership. It allows no write.
        scope: "read:org",
        state,
        code_challenge: codeChallenge,
        code_challenge_method: "S256",
      });
      return `${settings.serverUrl}/login/oauth/authorize?${query}`;
    },

    async redeem({ redirectUri, code, codeVerifier }) {
      const form = {
        client_id: client.id,
        client_secret: client.secret,
        redirect_uri: redirectUri,
        code,
        code_verifier: codeVerifier,
      };
      const request = {
        url: `${settings.serverUrl}/login/oauth/access_token`,
        method: "POST",
        headers: { accept: "application/json", "content-type": "application/x-www-form-urlencoded" },
        body: new URLSearchParams(form).toString(),
      };
      const { access_token: token, error } = (await askGitHub(settings, request, grant)) ?? {};
      const user = token && (await askAsUser(settings, token, "/user", profile));
      if (!token || !user) throw failedExchange(error);
      const identity: Identity = {
        source: "github",
        issuer: settings.serverUrl,
        actor: `github:${user.login}#${user.id}`,
        affiliations: [{ kind: "user", name: user.login, id: String(user.id) }, ...(await groupsOf(settings, token))],
      };
      return { identity, hostToken: token };
    },
  };
}
