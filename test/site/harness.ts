import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fetchAskedDocs, updateSite } from "../../crawler/docs/fetch-next-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { syncIndex } from "../../registry/tree/sync-index.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { registryInProcess } from "../support/registry.ts";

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
    docsWait = 0,
    crawls = true,
    unsigned = "countersign" as UnsignedPolicy,
  } = {},
) {
  const data = temporaryFolder();
  function write(path: string, content: object | string) {
    mkdirSync(dirname(join(data, path)), { recursive: true });
    writeFileSync(join(data, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  for (const [name, file] of Object.entries(packages)) write(name.endsWith(".json") ? name : pathOf(name), file);
  const flags = { unsigned, docsBudget: env ? docsBudget : 0, docsWait, poll: env && crawls ? 1 : undefined };
  const { app, partition, clock, request: get } = await registryInProcess({ data, variables: env, flags });
  const search = async (query: string | Record<string, string>) =>
    (await get(`/api/v1/search?${new URLSearchParams(typeof query === "string" ? { q: query } : query)}`)).json();
  return {
    app,
    data,
    sources: partition,
    clock,
    write,
    get,
    search,
    text: async (path: string) => textOf(await (await get(path)).text()),
    found: async (query: Parameters<typeof search>[0]): Promise<string[]> =>
      (await search(query)).results.map(({ address }: { address: string }) => address),
    async settle() {
      await syncIndex({ ...partition.ports, index: await partition.index() }, {});
      await partition.refresh(["aliases.json"]);
      const { signal } = new AbortController();
      while (await updateSite(partition, { sources: env && app.sources, signal }));
      await fetchAskedDocs(partition, app.sources, signal);
    },
  };
}
