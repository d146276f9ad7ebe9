import { join } from "node:path";
import { Hono } from "hono";
import { createApp } from "../../registry/app.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { apart } from "../../registry/http/apart.ts";
import { publishRoutes } from "../../registry/publish/routes.ts";
import { siteRoutes } from "../../registry/site/routes.ts";
import { createFileUploads } from "../../registry/storage/node/file-uploads.ts";
import { selfServiceRoutes } from "../../registry/submissions/pages/routes.ts";
import { remarkOn } from "../current-index.ts";
import { output } from "../output.ts";
import { runJobs } from "../run-jobs.ts";
import { interruptSignal } from "../signals.ts";
import { sourcesOf } from "../sources.ts";
import type { GitHubOptions } from "../workspace.ts";
import { inWorkspace } from "../workspace.ts";
import { createNodeAccess } from "./access.ts";
import { nodeAdminRoutes } from "./admin.ts";
import { greet } from "./greeting.ts";
import { type ListenOptions, listen } from "./listen.ts";
import { createNodeMirror, type MirrorFlags } from "./mirror.ts";
import { type AppOptions, createNodeApp, type NodeApp } from "./node-app.ts";
import { requestListener } from "./request-listener.ts";
import { createNodeSite, type SiteFlags } from "./site.ts";
import { openSelfService } from "./submissions.ts";

export interface ServeFlags extends GitHubOptions, ListenOptions, AppOptions, SiteFlags, MirrorFlags {
  poll?: number;
  targetDuration?: number;
  /** In MiB a day. */
  auditBudget: number;
}

async function startCrawling({ context }: NodeApp, flags: ServeFlags, signal: AbortSignal): Promise<Promise<void>[]> {
  const { crawlJobs, createCrawler, openLedger } = await import("../crawling.ts");
  const scheduler = { ...createCrawler(context.ports, flags), ledger: await openLedger() };
  return [runJobs(crawlJobs(scheduler, { ...flags, auditBudget: flags.auditBudget * MIB }), context.ports.log, signal)];
}

/** Serves until SIGTERM or SIGINT, then finishes the requests under way. */
export async function runServer(flags: ServeFlags): Promise<void> {
  const signal = interruptSignal();
  await inWorkspace(flags, async (workspace) => {
    const app = createNodeApp(workspace, flags);
    // A key that was named must work. The registry's own is made when it is first needed.
    if (flags.signingKey) await app.countersigner();
    const guard = createNodeAccess(workspace, app, flags);
    const { authorize, privateView } = guard.access;
    const site = createNodeSite(workspace, app.context, flags);
    const selfService = await openSelfService(workspace, flags);
    const { isPrivate, privateRegistry } = guard.access;
    const mirror = await createNodeMirror(workspace, flags, { isPrivate, privateRegistry, signal });
    const uploads = createFileUploads(join(workspace.state.folder, "uploads"));
    const publishing = new Hono().route("/api/v1", publishRoutes(authorize, uploads));
    const admin = nodeAdminRoutes(app, workspace, { ...guard.access, selfService });
    const routes = createApp(app.context, sourcesOf())
      .route("/", mirror.routes(app.context))
      .route("/", apart("PUT", ["/api/v1/providers/*", "/api/v1/modules/*"], publishing, output))
      .route("/", apart("ALL", ["/api/v1/admin/*"], admin, output))
      .route("/", selfServiceRoutes(app.context, selfService))
      .route("/", siteRoutes(site.sources, { privateView, access: guard.access, gzip: site.gzip }));
    const server = await listen(flags, requestListener(guard.frontDoor(routes), app.context));
    try {
      greet(server.url, flags.publicUrl);
      const totals = await (await app.liveIndex.ready(signal)).totals();
      const counts = `${totals.providers} providers and ${totals.modules} modules`;
      output.info(`Ready, with ${counts}.${remarkOn(totals, workspace)}`, { ...totals });
      // The server makes no outbound request unless one of these is turned on.
      const crawls = flags.poll || app.context.webhookSecret || selfService;
      const crawl = async (one: NodeApp): Promise<Promise<void>[]> => (crawls ? startCrawling(one, flags, signal) : []);
      await Promise.all([
        ...(await crawl(app)),
        app.liveIndex.follow(signal),
        site.run(signal),
        mirror.run(signal),
        guard.run(signal, crawl),
      ]);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await server.drain();
      mirror.close();
      await guard.close();
      site.close();
      app.liveIndex.close();
    }
  });
}
