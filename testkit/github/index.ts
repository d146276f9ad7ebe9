import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Hono } from "hono";
import { TrieRouter } from "hono/router/trie-router";
import { addActionsIssuer } from "./actions-oidc.ts";
import { addAppRoutes } from "./app-credentials.ts";
import { addDownloadRoutes, addStorageRoutes } from "./assets.ts";
import { type App, type LoggedRequest, notFound, type RequestKind, type Site } from "./context.ts";
import { Faults } from "./faults.ts";
import { addGitRoutes } from "./git.ts";
import { Repo } from "./git-repo.ts";
import { addGraphqlRoute, GRAPHQL_PATH } from "./graphql.ts";
import { LightRepo, type LightRepoOptions } from "./light-repo.ts";
import { Limits } from "./limits.ts";
import { listen } from "./listener.ts";
import { Model } from "./model.ts";
import { addOAuthRoutes } from "./oauth.ts";
import { addPrivateMode } from "./private-mode.ts";
import type { RepoOptions } from "./repository.ts";
import { addRestRoutes } from "./rest.ts";
import { REST_PREFIX, RestRouter } from "./rest-router.ts";
import { SchemaCheck } from "./schema-check.ts";
import { Tokens } from "./tokens.ts";
import { addUserRoutes, Users } from "./users.ts";
import { sendWebhook } from "./webhooks.ts";

export type { LoggedRequest, RequestKind } from "./context.ts";
export type { Fault, FaultMatcher } from "./faults.ts";
export type { AssetContent, Release, ReleaseOptions } from "./release.ts";
export type { LightRepo, Repo, RepoOptions };

export interface GitHubOptions {
  /** Whether to hold REST replies to GitHub's published schema. Default: true. */
  validate?: boolean;
  /** The only tokens accepted. Default: any. */
  tokens?: string[];
}

export type GitHub = Awaited<ReturnType<typeof startGitHub>>;

/** Starts a GitHub on loopback: REST, GraphQL, git and downloads, with file storage on a second port. */
export async function startGitHub({ validate = true, tokens }: GitHubOptions = {}) {
  const model = new Model(await mkdtemp(join(tmpdir(), "github-")));
  const site: Site = {
    url: "",
    apiUrl: "",
    storageUrl: "",
    model,
    tokens: new Tokens(tokens),
    users: new Users(),
    limits: new Limits(),
    schemaCheck: validate ? new SchemaCheck() : undefined,
  };
  const faults = new Faults();
  const requests: LoggedRequest[] = [];
  const schemaViolations = site.schemaCheck?.violations ?? [];

  // Hono's default router takes no more routes once it has served a request.
  const app: App = new Hono({ router: new TrieRouter() });
  const storageApp: App = new Hono();
  const rest = new RestRouter(app, site);
  app.notFound(notFound);
  addPrivateMode(app, site);
  addRestRoutes(rest, site);
  addOAuthRoutes(app, site);
  addGraphqlRoute(app, site);
  addGitRoutes(app, site);
  addDownloadRoutes(app, site);
  addStorageRoutes(storageApp, site);
  const installApp = addAppRoutes(rest, site);

  const main = await listen({ app, site, faults, requests, kindOf });
  const storage = await listen({ app: storageApp, site, faults, requests, kindOf: () => "storage" });
  Object.assign(site, { url: main.url, apiUrl: main.url + REST_PREFIX, storageUrl: storage.url });

  return {
    url: site.url,
    storageUrl: site.storageUrl,
    env: { GITHUB_SERVER_URL: site.url, GITHUB_API_URL: site.apiUrl, GITHUB_GRAPHQL_URL: site.url + GRAPHQL_PATH },

    createRepo: (fullName: string, options: RepoOptions = {}) => new Repo(model, fullName, options),
    createLightRepo: (fullName: string, options: LightRepoOptions) => new LightRepo(model, fullName, options),
    recycleOwner: model.recycleOwner.bind(model),
    addMember: model.addMember.bind(model),
    ...addUserRoutes(rest, site),
    actionsToken: addActionsIssuer(app, site),
    installApp,
    sendWebhook: sendWebhook.bind(null, site),

    requests,
    resetRequests: () => void requests.splice(0),
    fault: faults.add.bind(faults),
    chaos: faults.startChaos.bind(faults),
    clearFaults: faults.clear.bind(faults),
    setQuota: site.limits.set.bind(site.limits),
    schemaViolations,

    /** For adding routes: `rest` for those in the OpenAPI description, `app` for any other. */
    app,
    rest,
    site,

    async close(): Promise<void> {
      await Promise.all([main.close(), storage.close()]);
      await rm(model.directory, { recursive: true, force: true });
      if (schemaViolations.length > 0) {
        throw new Error(`Replies broke GitHub's published schema:\n${schemaViolations.join("\n")}`);
      }
    },
  };
}

function kindOf(path: string): RequestKind {
  if (path === GRAPHQL_PATH) return "graphql";
  if (path.startsWith(`${REST_PREFIX}/`)) return "rest";
  return /^\/[^/]+\/[^/]+\/(info\/refs|git-upload-pack)$/.test(path) ? "git" : "download";
}
