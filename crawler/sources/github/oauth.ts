import * as z from "zod";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { PUBLIC_GITHUB } from "../../../registry/domain/repository.ts";
import type { OAuthClient, SignInProvider } from "../../../registry/ports/sign-in.ts";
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
export function gitHubSignIn(settings: GitHubSettings, client: OAuthClient): SignInProvider {
  return {
    authorizationUrl({ redirectUri, state, codeChallenge }) {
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
      return { user: { kind: "user", ...user }, token };
    },
  };
}

/** Who signs the OIDC tokens of GitHub Actions. */
export function actionsIssuerOf({ serverUrl }: GitHubSettings): string {
  if (serverUrl === PUBLIC_GITHUB) return "https://token.actions.githubusercontent.com";
  const { hostname } = new URL(serverUrl);
  return hostname.endsWith(".ghe.com") ? `https://token.actions.${hostname}` : `${serverUrl}/_services/token`;
}
