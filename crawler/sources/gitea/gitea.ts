import { basicAuthorization, connectionTo } from "../connection.ts";
import { download } from "../downloads.ts";
import { isFailure } from "../errors.ts";
import type { Forge, ForgeKind } from "../forges.ts";
import { gitOverHttp } from "../git/git.ts";
import { JsonApi } from "../json-api.ts";
import { type Source, urlOf } from "../source.ts";
import { Transport } from "../transport.ts";
import { GITEA_LINKS } from "./links.ts";
import { releasesOf } from "./releases.ts";
import { accountsOf, pathOf, repositoryNamed, repositoryWithId, searchForId } from "./repositories.ts";
import { readWebhook } from "./webhooks.ts";

const LABEL = "Gitea";

function giteaSource(forge: Forge): Source {
  const { url, token, timeout, webhookSecret } = forge;
  const apiUrl = `${url}/api/v1`;
  const gitAuthorization = token && basicAuthorization(`x-access-token:${token}`);
  const connection = connectionTo(forge, {
    label: LABEL,
    variable: "TOFU_REGISTRY_GITEA_TOKEN",
    gitAuthorization,
    signInPath: /\/user\/login\/?$/,
  });

  return {
    kind: "gitea",
    label: LABEL,
    url,
    timeout,
    hasCredentials: token !== undefined,
    repositoryPath: (path) => (path[0] === "org" ? path.slice(1, 2) : path.slice(0, path[1] === "-" ? 1 : 2)),
    readWebhook: webhookSecret === undefined ? undefined : (request) => readWebhook(webhookSecret, request),
    gitAuthorization: () => gitAuthorization,

    connect(session, signal) {
      const transport = new Transport(connection, session, signal);
      const api = new JsonApi(transport, apiUrl);
      const withId = token ? repositoryWithId : searchForId;
      return {
        repository: async (which) =>
          (await (typeof which === "number" ? withId(api, which) : repositoryNamed(api, which))) ?? "missing",
        // A server may have partial clones turned off. No API stands in for git: it gives a commit's id as its tree's.
        git: gitOverHttp(url, { hasFilters: false }, transport),
        // The API's route still works on a server that has turned the pages' downloads off.
        archive(repository, ref, read, options) {
          const auth = session.options.readsPrivate && !options?.anonymously ? "bearer" : undefined;
          const from = (base: string): ReturnType<typeof read> =>
            download(transport, { url: `${base}/archive/${ref}.tar.gz`, resource: "web", auth }, undefined, read);
          return from(urlOf(forge, repository)).catch((error: unknown) => {
            if (!isFailure(error, "missing")) throw error;
            return from(apiUrl + pathOf(repository));
          });
        },
        releases: releasesOf(url, api, transport),
        accounts: accountsOf(api),
      };
    },
  };
}

/** Forgejo is a fork of Gitea, with the same API. */
export const GITEA: ForgeKind = {
  open: giteaSource,
  aliases: ["forgejo"],
  links: GITEA_LINKS,
  usualHosts: /(^|\.)(gitea|forgejo|codeberg)\./,
};
