import { gitHubSignIn } from "../crawler/sources/github/oauth.ts";
import { gitHubSettingsOf } from "../crawler/sources/github/settings.ts";
import { gitHubRoles } from "../crawler/sources/github/user-api.ts";
import { linkShapesOf } from "../crawler/sources/links.ts";
import { webhookRoute } from "../crawler/webhooks.ts";
import { operationRoutes } from "./admin/operation-routes.ts";
import { SYNC_ROUTES } from "./admin/routes.ts";
import { adminServices } from "./admin-services.ts";
import type { RegistryParts } from "./app.ts";
import { oidcPeople } from "./auth/oidc-people.ts";
import { WHO_AM_I } from "./auth/routes.ts";
import { accountRoutes } from "./auth/sign-in/account-routes.ts";
import { loginRoutes } from "./auth/sign-in/login-routes.ts";
import { oauthRoutes } from "./auth/sign-in/oauth-routes.ts";
import { compareRoutes } from "./compare/routes.ts";
import { codeHosts } from "./crawling.ts";
import { openApiRoute } from "./http/openapi.ts";
import type { Route } from "./http/route.ts";
import { compareIfMirrored } from "./mirror/compare-mirrored.ts";
import { MirroredDocs } from "./mirror/docs/mirrored-docs.ts";
import { MirrorSearch } from "./mirror/search-mirrored.ts";
import { publishRoutes } from "./publish/routes.ts";
import { searchRoutes } from "./search/routes.ts";
import { adminPageRoutes } from "./site/admin/routes.ts";
import { siteRoutes } from "./site/routes.ts";
import { STATUS_ROUTES } from "./status/routes.ts";
import type { AuthorPorts } from "./submissions/author.ts";
import { submissionRoutes } from "./submissions/routes.ts";
import { submissionPolicyOf } from "./submissions/settings.ts";

/** Undefined until sign-in with GitHub is set up. The crawler is loaded only then. */
export async function openSubmissions(parts: RegistryParts): Promise<AuthorPorts | undefined> {
  const { adapters, settings, partitions, guard } = parts;
  if (!guard.settings.gitHubClient) return undefined;
  const { ports } = partitions.public;
  return {
    ...ports,
    ...adapters.authorStores,
    host: await codeHosts(parts)(ports),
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
  const mirrorSearch = new MirrorSearch(parts.mirror, partitions.privacy);
  const mirroredDocs = new MirroredDocs(partitions.public, adapters);
  const services = adminServices(parts);
  const formPorts = { formResults: adapters.authorStores.formResults, clock: guard.ports.clock };

  // The keys are the tags of the OpenAPI description.
  const features = {
    access: [WHO_AM_I],
    admin: [...operationRoutes(services), ...SYNC_ROUTES],
    authors: submissionRoutes(authors, guard),
    compare: compareRoutes(compareIfMirrored(partitions.public, parts.mirror, mirroredDocs)),
    login: [
      ...loginRoutes(guard, { providers, rates: adapters.authorStores.rates, welcomesAuthors }),
      ...accountRoutes(guard, formPorts),
      ...oauthRoutes(guard, providers),
    ],
    publishing: publishRoutes(adapters.uploads, partitions, (address) =>
      parts.mirror().wouldHide(partitions.public, address),
    ),
    search: searchRoutes(partitions, (principal) => mirrorSearch.sourceFor(principal)),
    site: [
      ...siteRoutes(guard, linkShapesOf(parts.sources), parts.mirror, mirroredDocs),
      ...adminPageRoutes(services, formPorts),
    ],
    status: STATUS_ROUTES,
    webhooks: [webhookRoute(partitions, parts.sources)],
  };
  return [...Object.values(features).flat(), openApiRoute(features, publicUrl)];
}
