import type { Hono } from "hono";
import { actionsIssuerOf } from "../../crawler/sources/github/oauth.ts";
import { GITHUB_SETTINGS, gitHubSettingsOf } from "../../crawler/sources/github/settings.ts";
import { createApp } from "../../registry/app.ts";
import { Access, type PrivateRegistry } from "../../registry/auth/access.ts";
import { FrontDoor } from "../../registry/auth/front-door.ts";
import { accessSettingsFrom } from "../../registry/auth/settings.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { readSettings } from "../../registry/domain/settings.ts";
import { SECOND, sleep } from "../../registry/domain/time.ts";
import { accessPortsOf, hasPrivateWorkspace, openPrivateWorkspace } from "../private-workspace.ts";
import { sourcesOf } from "../sources.ts";
import type { Workspace } from "../workspace.ts";
import { nodeAdminRoutes } from "./admin.ts";
import { type AppOptions, createNodeApp, type NodeApp } from "./node-app.ts";
import { createNodeSite, type NodeSite, type SiteFlags } from "./site.ts";

const LOOK_AGAIN = SECOND / 4;

interface NodePrivateRegistry extends PrivateRegistry {
  app: NodeApp;
  nodeSite: NodeSite;
  workspace: Workspace;
}

export interface NodeAccess {
  access: Access;
  /** Call it once every route is mounted. */
  frontDoor(routes: Hono): FrontDoor;
  /** Follows the private namespaces and the private tree, which `crawl` also gets, until the signal aborts. */
  run(signal: AbortSignal, crawl: (app: NodeApp) => Promise<Promise<void>[]>): Promise<void>;
  close(): Promise<void>;
}

/** Wires access control to the Node adapters. The private registry is opened once something is private. */
export function createNodeAccess(
  workspace: Workspace,
  { context }: NodeApp,
  flags: AppOptions & SiteFlags,
): NodeAccess {
  let opening: Promise<NodePrivateRegistry> | undefined;

  async function open(): Promise<NodePrivateRegistry> {
    const own = await openPrivateWorkspace(workspace, access.namespaces);
    const unguarded = createNodeApp(own, flags);
    const app = { ...unguarded, context: access.privateContext(unguarded.context) };
    const nodeSite = createNodeSite(own, app.context, flags);
    const routes = createApp(app.context, sourcesOf()).route("/", nodeAdminRoutes(app, own, access));
    return { app, nodeSite, routes, workspace: own, context: app.context, site: nodeSite.sources };
  }

  async function privateRegistry({ create }: { create: boolean }): Promise<NodePrivateRegistry | undefined> {
    if (!opening && !create && !hasPrivateWorkspace(workspace)) return undefined;
    opening ??= open().catch((error: unknown) => {
      opening = undefined;
      throw error;
    });
    return opening;
  }

  // Sign-in uses none of the crawler's credentials.
  const { GITHUB_SERVER_URL, GITHUB_API_URL } = process.env;
  const gitHub = gitHubSettingsOf(readSettings(GITHUB_SETTINGS, { GITHUB_SERVER_URL, GITHUB_API_URL }));
  const settings = accessSettingsFrom(process.env, {
    isClosed: flags.private === true,
    publicUrl: context.baseUrl,
    gitHub: { serverUrl: gitHub.serverUrl, actionsIssuer: actionsIssuerOf(gitHub) },
  });
  const access: Access = new Access(context, { store: accessPortsOf(workspace).store, settings, privateRegistry });

  async function pages(): Promise<Hono> {
    const { loginRoutes } = await import("../../registry/auth/sign-in/login-routes.ts");
    const { gitHubPeople } = await import("../../crawler/sources/github/people.ts");
    return loginRoutes(access, settings.gitHubClient && gitHubPeople(gitHub, settings.gitHubClient));
  }

  return {
    access,
    frontDoor: (routes) => new FrontDoor(access, routes.fetch, pages),
    async run(signal, crawl) {
      const start = async ({ app, nodeSite }: NodePrivateRegistry): Promise<unknown> =>
        Promise.all([...(await crawl(app)), app.liveIndex.follow(signal), nodeSite.run(signal)]);
      let running: Promise<unknown> | undefined;
      let lastError: string | undefined;
      // Trouble with the private packages never stops the public ones.
      const complain = (error: unknown): void => {
        if (signal.aborted || messageOf(error) === lastError) return;
        lastError = messageOf(error);
        context.ports.log.error(`The private packages could not be followed: ${lastError}`);
      };
      while (!signal.aborted) {
        try {
          await access.namespaces.read();
          const registry = await privateRegistry({ create: false });
          if (registry) running ??= start(registry).catch(complain);
          await sleep(LOOK_AGAIN, signal);
        } catch (error) {
          complain(error);
          await sleep(SECOND, signal).catch(complain);
        }
      }
      await running;
    },
    async close() {
      const registry = await opening?.catch(() => undefined);
      registry?.nodeSite.close();
      registry?.app.liveIndex.close();
      registry?.workspace.close();
    },
  };
}
