import { basicAuthorization, connectionTo } from "../connection.ts";
import type { Forge, ForgeKind } from "../forges.ts";
import { gitOverHttp } from "../git/git.ts";
import type { Source } from "../source.ts";
import { Transport } from "../transport.ts";
import { findRepository } from "./find-repository.ts";
import { repositoryPathOn } from "./repository-path.ts";

/** Bitbucket wants this user with a token, and most other hosts take any. */
const TOKEN_USER = "x-token-auth";

function plainGitSource(forge: Forge): Source {
  const { url, token, timeout } = forge;
  const { host } = new URL(url);
  const gitAuthorization = token && basicAuthorization(token.includes(":") ? token : `${TOKEN_USER}:${token}`);
  const connection = connectionTo(forge, {
    label: host,
    variable: "TOFU_REGISTRY_GIT_TOKEN",
    gitAuthorization,
    signInPath: /\/(login|sign_in|_?signin)\/?$/i,
  });

  return {
    kind: "git",
    label: host,
    url,
    timeout,
    hasCredentials: token !== undefined,
    hasExactUrls: true,
    repositoryPath: (path) => repositoryPathOn(host, path),
    gitAuthorization: () => gitAuthorization,

    connect(session, signal) {
      // A public package's copy is served to anyone, and here it is made from what git gives.
      const traits = { hasFilters: false, hasExactUrls: true, isAnonymous: !session.options.readsPrivate };
      const git = gitOverHttp(url, traits, new Transport(connection, session, signal));
      return {
        git,
        repository: async (which) => (typeof which === "number" ? "missing" : findRepository(session, git, which)),
      };
    },
  };
}

/** Any host that speaks git's protocol over HTTP. It has no ids, archives, releases, accounts or webhooks. */
export const PLAIN_GIT: ForgeKind = {
  open: plainGitSource,
  usualHosts: /(^|\.)(bitbucket\.|dev\.azure\.com$|visualstudio\.com$|googlesource\.com$|sr\.ht$)/,
};
