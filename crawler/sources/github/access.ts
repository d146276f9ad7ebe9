import { SECOND } from "../../../registry/domain/time.ts";
import type { GitHubAccess, OAuthClient } from "../../../registry/ports/sign-in.ts";
import { createCodeHost } from "../../code-host.ts";
import type { Crawler } from "../../run.ts";
import { actionsIssuerOf, gitHubSignIn } from "./oauth.ts";
import type { GitHubSettings } from "./settings.ts";
import { gitHubRoles } from "./user-api.ts";

/** Well within a proxy's usual minute. What is left then goes to the crawl queue. */
const CRAWL_TIMEOUT = 25 * SECOND;

export function gitHubAccess(crawler: Crawler, settings: GitHubSettings, client: OAuthClient): GitHubAccess {
  return {
    host: createCodeHost(crawler, { crawlTimeout: CRAWL_TIMEOUT }),
    signIn: gitHubSignIn(settings, client),
    roles: gitHubRoles(settings),
    actionsIssuer: actionsIssuerOf(settings),
  };
}
