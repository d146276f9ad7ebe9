import type { Crawler } from "../crawler/run.ts";
import { keepSettingsOf } from "../crawler/settings.ts";
import { gitHubSignIn } from "../crawler/sources/github/oauth.ts";
import { gitHubSettingsOf } from "../crawler/sources/github/settings.ts";
import { gitHubRoles } from "../crawler/sources/github/user-api.ts";
import { createSources } from "../crawler/sources/index.ts";
import { webhookRoute } from "../crawler/webhooks.ts";
import { operationRoutes } from "./admin/operation-routes.ts";
import { adminRoutes } from "./admin/routes.ts";
import { adminServices } from "./admin-services.ts";
import type { RegistryParts } from "./app.ts";
import { oidcPeople } from "./auth/oidc-people.ts";
import { WHO_AM_I } from "./auth/routes.ts";
import { loginRoutes } from "./auth/sign-in/login-routes.ts";
import { oauthRoutes } from "./auth/sign-in/oauth-routes.ts";
import { SECOND } from "./domain/time.ts";
import { openApiRoute } from "./http/openapi.ts";
import type { Route } from "./http/route.ts";
import type { Ports } from "./ports/ports.ts";
import { publishRoutes } from "./publish/routes.ts";
import { searchRoutes } from "./search/routes.ts";
import { siteRoutes } from "./site/routes.ts";
import { STATUS_ROUTES } from "./status/routes.ts";
import type { AuthorPorts } from "./submissions/author.ts";
import { submissionRoutes } from "./submissions/routes.ts";
import { submissionPolicyOf } from "./submissions/settings.ts";

/** Well within a proxy's usual minute. What is left then goes to the crawl queue. */
const CRAWL_TIMEOUT = 25 * SECOND;

/** Undefined until sign-in with GitHub is set up. The crawler is loaded only then. */
export async function openSubmissions({
  adapters,
  settings,
  partitions,
  guard,
}: RegistryParts): Promise<AuthorPorts | undefined> {
  if (!guard.settings.gitHubClient) return undefined;
  const { createCodeHost } = await import("../crawler/code-host.ts");
  const { ports } = partitions.public;
  const crawler: Crawler = {
    // With connections of their own, so that a person never waits behind a sweep's requests.
    sources: createSources(settings, ports.log),
    options: keepSettingsOf(settings),
    // Crawls over the same ports take turns, and a request must not wait for one that ended with another request.
    get ports(): Ports {
      return adapters.isolatesRequests ? { ...ports } : ports;
    },
  };
  return {
    ...ports,
    ...adapters.authorStores,
    host: createCodeHost(crawler, { crawlTimeout: CRAWL_TIMEOUT }),
    roles: gitHubRoles(gitHubSettingsOf(settings)),
    placement: () => partitions.placement(),
    policy: submissionPolicyOf(settings),
  };
}

/** Every route but the probes' and those that `tofu init` uses. A new feature adds its routes to this list. */
export async function featureRoutes(parts: RegistryParts): Promise<Route[]> {
  const { adapters, settings, partitions, guard } = parts;
  const { oidc, gitHubClient, publicUrl } = guard.settings;
  const authors = await openSubmissions(parts);
  const signIn = gitHubClient && gitHubSignIn(gitHubSettingsOf(settings), gitHubClient);
  const providers = [signIn, oidc && oidcPeople(oidc, guard.ports.clock)].flatMap((provider) => provider ?? []);
  const welcomesAuthors = settings.submissions !== "off";

  // The keys are the tags of the OpenAPI description.
  const features = {
    access: [WHO_AM_I],
    admin: [...operationRoutes(adminServices(parts)), ...adminRoutes(authors)],
    authors: submissionRoutes(authors, guard),
    login: [
      ...loginRoutes(guard, { providers, rates: adapters.authorStores.rates, welcomesAuthors }),
      ...oauthRoutes(guard, providers),
    ],
    publishing: publishRoutes(adapters.uploads, partitions, (address) =>
      parts.mirror().wouldHide(partitions.public, address),
    ),
    search: searchRoutes(partitions),
    site: siteRoutes(guard),
    status: STATUS_ROUTES,
    webhooks: [webhookRoute(partitions, parts.sources)],
  };
  return [...Object.values(features).flat(), openApiRoute(features, publicUrl)];
}
