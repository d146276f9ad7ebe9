import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { updateSite } from "../../crawler/docs/fetch-next-docs.ts";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { createNodeApp } from "../../node/server/node-app.ts";
import { createNodeSite } from "../../node/server/site.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { createApp } from "../../registry/app.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { readSettings } from "../../registry/domain/settings.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { siteRoutes } from "../../registry/site/routes.ts";
import { syncIndex } from "../../registry/tree/sync-index.ts";
import { temporaryFolder } from "../../testkit/processes.ts";

export const pathOf = (address: string) => packagePath(parseAddress(address));

export const textOf = (html: string) =>
  html
    .replace(/<[^>]*>/g, " ")
    .replaceAll("&#39;", "'")
    .replace(/\s+/g, " ");

/** The website in this process, over a tree of these packages. Its background work runs only in `settle`. */
export async function createSite(
  packages: Record<string, object>,
  {
    env = undefined as Record<string, string> | undefined,
    docsBudget = 100,
    unsigned = "countersign" as UnsignedPolicy,
  } = {},
) {
  const data = temporaryFolder();
  function write(path: string, content: object | string) {
    mkdirSync(dirname(join(data, path)), { recursive: true });
    writeFileSync(join(data, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  for (const [name, file] of Object.entries(packages)) write(name.endsWith(".json") ? name : pathOf(name), file);
  const workspace = await openWorkspace({ data });
  const clock = { ahead: 0, now: () => Date.now() + clock.ahead };
  workspace.ports.clock = clock;
  const flags = { data, unsigned, docsBudget, poll: env && 1 } as const;
  const { context, liveIndex } = createNodeApp(workspace, flags);
  const { sources, gzip, close } = createNodeSite(workspace, context, flags);
  onTestFinished(() => {
    for (const end of [close, () => liveIndex.close(), workspace.close]) end();
  });
  const routes = createApp(context).route("/", siteRoutes(sources, { gzip }));
  const hosts = env && createSources(readSettings(SOURCE_SETTINGS, env), workspace.ports.log);
  const get = async (path: string, init?: RequestInit) => routes.request(path, init);
  const search = async (query: string | Record<string, string>) =>
    (await get(`/api/v1/search?${new URLSearchParams(typeof query === "string" ? { q: query } : query)}`)).json();
  return {
    data,
    sources,
    clock,
    write,
    get,
    search,
    text: async (path: string) => textOf(await (await get(path)).text()),
    found: async (query: Parameters<typeof search>[0]): Promise<string[]> =>
      (await search(query)).results.map(({ address }: { address: string }) => address),
    async settle() {
      await syncIndex({ ...workspace.ports, index: await context.index() }, {});
      await liveIndex.refresh("aliases.json");
      while (await updateSite(sources, { sources: hosts, signal: new AbortController().signal }));
    },
  };
}
