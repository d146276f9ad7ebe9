import { SECOND } from "../registry/domain/time.ts";
import type { GitHubAccess, OAuthClient } from "../registry/ports/sign-in.ts";
import { createCodeHost } from "./code-host.ts";
import type { Crawler } from "./run.ts";
import { actionsIssuerOf, gitHubSignIn } from "./sources/github/oauth.ts";
import { gitHubSettingsFrom } from "./sources/github/settings.ts";
import { gitHubRoles } from "./sources/github/user-api.ts";

/** Well within a proxy's usual minute. What is left then goes to the crawl queue. */
const CRAWL_TIMEOUT = 25 * SECOND;

export function gitHubAccess(
  crawler: Crawler,
  environment: Record<string, string | undefined>,
  client: OAuthClient,
): GitHubAccess {
  const settings = gitHubSettingsFrom(environment);
  return {
    host: createCodeHost(crawler, { crawlTimeout: CRAWL_TIMEOUT }),
    signIn: gitHubSignIn(settings, client),
    roles: gitHubRoles(settings),
    actionsIssuer: actionsIssuerOf(settings),
  };
}
