import * as z from "zod";
import { actorFor } from "../../../registry/auth/caller.ts";
import type { Affiliation } from "../../../registry/domain/access/trust-rules.ts";
import type { IdentityProvider } from "../../../registry/ports/identity-provider.ts";
import type { OAuthClient } from "../../../registry/ports/sign-in.ts";
import { gitHubSignIn } from "./oauth.ts";
import type { GitHubSettings } from "./settings.ts";
import { askAsUser } from "./user-api.ts";

/** GitHub repeats the whole organisation in each team, and an answer has a limit. */
const PAGE = 50;
const MOST_PAGES = 20;

const group = (name: string, id: number): Affiliation => ({ kind: "group", name, id: String(id) });

const organisation = z.object({ id: z.number(), login: z.string() }).transform(({ login, id }) => group(login, id));
const team = z
  .object({ id: z.number(), slug: z.string(), organization: z.object({ login: z.string() }) })
  .transform(({ organization, slug, id }) => group(`${organization.login}/${slug}`, id));

/** People on GitHub, whose groups are their organisations, and their teams as ORG/TEAM. */
export function gitHubPeople(settings: GitHubSettings, client: OAuthClient): IdentityProvider {
  const signIn = gitHubSignIn(settings, client);

  async function groupsAt(path: string, token: string, schema: z.ZodType<Affiliation>): Promise<Affiliation[]> {
    const groups: Affiliation[] = [];
    for (let page = 1; page <= MOST_PAGES && groups.length === (page - 1) * PAGE; page++) {
      groups.push(
        ...((await askAsUser(settings, token, `${path}?per_page=${PAGE}&page=${page}`, z.array(schema))) ?? []),
      );
    }
    return groups;
  }

  return {
    source: "github",
    label: "GitHub",
    authorizationUrl: async (request) => signIn.authorizationUrl(request),
    async redeem(request) {
      const { user, token } = await signIn.redeem(request);
      const groups = await Promise.all([
        groupsAt("/user/orgs", token, organisation),
        groupsAt("/user/teams", token, team),
      ]);
      return {
        source: "github",
        issuer: settings.serverUrl,
        actor: actorFor(user),
        affiliations: [{ kind: "user", name: user.login, id: String(user.id) }, ...groups.flat()],
      };
    },
  };
}
