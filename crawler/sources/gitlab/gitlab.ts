import { basicAuthorization, connectionTo } from "../connection.ts";
import type { Forge, ForgeKind } from "../forges.ts";
import { gitOverHttp } from "../git/git.ts";
import { JsonApi } from "../json-api.ts";
import type { Source } from "../source.ts";
import { downloadArchive } from "./downloads.ts";
import { GITLAB_LINKS } from "./links.ts";
import { Projects } from "./projects.ts";
import { GitLabQuota } from "./quota.ts";
import { releasesOf } from "./releases.ts";
import { GitLabTransport } from "./transport.ts";
import { readWebhook } from "./webhooks.ts";

const LABEL = "GitLab";
const VARIABLE = "TOFU_REGISTRY_GITLAB_TOKEN";

/** Pages whose URLs once lacked the `-`. No project or subgroup may have such a name. */
const OLD_PAGES = ["tree", "blob", "raw", "blame", "commits", "wikis"];

function repositoryPath(segments: readonly string[]): readonly string[] {
  if (segments[0] === "users") return segments.slice(1, 2);
  const path = segments[0] === "groups" ? segments.slice(1) : segments;
  // An empty segment is the `//` before a module's folder.
  const end = path.findIndex((segment, at) => ["-", ""].includes(segment) || (at > 1 && OLD_PAGES.includes(segment)));
  return end < 0 ? path : path.slice(0, end);
}

function gitLabSource(forge: Forge): Source {
  const { url, token, timeout, webhookSecret, log } = forge;
  const gitAuthorization = token && basicAuthorization(`oauth2:${token}`);
  const terms = { label: LABEL, advice: () => (token ? undefined : `Set ${VARIABLE} for a higher limit.`) };
  const quota = new GitLabQuota(terms, log);
  const signInPath = /\/users\/sign_in\/?$|\/-\/saml\/sso$/;
  const connection = { ...connectionTo(forge, { ...terms, variable: VARIABLE, gitAuthorization, signInPath }), quota };

  return {
    kind: "gitlab",
    label: LABEL,
    url,
    timeout,
    hasCredentials: token !== undefined,
    hasNestedGroups: true,
    quota,
    repositoryPath,
    readWebhook: webhookSecret === undefined ? undefined : (request) => readWebhook(webhookSecret, request),
    gitAuthorization: () => gitAuthorization,

    connect(session, signal) {
      const transport = new GitLabTransport(connection, session, signal);
      const api = new JsonApi(transport, `${url}/api/v4`);
      const projects = new Projects(api, token !== undefined);
      return {
        repository: async (which) => (await projects.find(which)) ?? "missing",
        git: gitOverHttp(url, { hasFilters: true }, transport),
        archive: (repository, ref, read, options) => downloadArchive(transport, repository, ref, read, options),
        // gitlab.com allows a user five a minute for each project.
        hasScarceArchives: true,
        releases: releasesOf(api, projects, transport),
        accounts: projects,
      };
    },
  };
}

/** gitlab.com, or a self-managed GitLab. */
export const GITLAB: ForgeKind = { open: gitLabSource, links: GITLAB_LINKS, usualHosts: /(^|\.)gitlab\./ };
