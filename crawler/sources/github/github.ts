import { LRUCache } from "lru-cache";
import { parseSettings, type SettingsOf } from "../../../registry/domain/settings.ts";
import type { Log } from "../../../registry/ports/runtime.ts";
import type { ForgeKind } from "../forges.ts";
import { gitOverHttp } from "../git/git.ts";
import type { Source } from "../source.ts";
import { downloadsOf } from "./downloads.ts";
import { GITHUB_LINKS } from "./links.ts";
import { GraphqlProber } from "./probe.ts";
import { GitHubQuota } from "./quota.ts";
import { type ConditionalCache, RestApi } from "./rest.ts";
import { GITHUB_SETTINGS, gitAuthorization, gitHubSettingsOf } from "./settings.ts";
import { GitHubTransport, gitHubConnection } from "./transport.ts";
import { readWebhook } from "./webhooks.ts";

/** The number of releases, tags and repositories that conditional requests are kept for. */
const CACHED_ITEMS = 5000;

/** github.com, or an Enterprise Server. */
export function gitHubSource(values: SettingsOf<typeof GITHUB_SETTINGS>, log: Log): Source {
  const settings = gitHubSettingsOf(values);
  const { serverUrl, token } = settings;
  const { webhookSecret } = values;
  const quota = new GitHubQuota(log);
  const connection = gitHubConnection(settings, quota);
  const { credentials } = connection;
  const cache: ConditionalCache = new LRUCache({
    maxSize: CACHED_ITEMS,
    sizeCalculation: ({ value }) => 1 + (Array.isArray(value) ? value.length : 0),
  });

  return {
    kind: "github",
    label: "GitHub",
    url: serverUrl,
    timeout: settings.timeout,
    hasCredentials: credentials.present,
    quota,
    repositoryPath: (path) => (path[0] === "orgs" ? path.slice(1, 2) : path.slice(0, 2)),
    readWebhook: webhookSecret === undefined ? undefined : (request) => readWebhook(webhookSecret, request),
    gitAuthorization: () => token && gitAuthorization(token),

    connect(session, signal) {
      const transport = new GitHubTransport(connection, session, signal);
      const rest = new RestApi(transport, cache);
      return {
        ...downloadsOf(transport, rest),
        repository: (which) => rest.repository(which),
        git: gitOverHttp(serverUrl, { hasFilters: true, isUniform: true }, transport),
        prober: credentials.present ? new GraphqlProber(transport) : undefined,
        gitApi: rest,
        accounts: rest,
      };
    },
  };
}

/** Another GitHub beside the default source. */
export const GITHUB: ForgeKind = {
  open({ url, token, timeout, webhookSecret, log }) {
    const given = { githubServerUrl: url, githubToken: token, githubTimeout: timeout, webhookSecret };
    return gitHubSource(parseSettings(GITHUB_SETTINGS, {}, given), log);
  },
  links: GITHUB_LINKS,
  usualHosts: /(^|\.)(github|ghe)\./,
};
