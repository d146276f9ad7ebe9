import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openWorkspace } from "../../node/workspace.ts";
import { listProvider } from "../../registry/catalog/list-provider.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { exportSite } from "../../registry/export/export-site.ts";
import { listAll } from "../../registry/ports/tree.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { openIndexFile } from "../../registry/storage/node/index-file.ts";
import { syncIndex } from "../../registry/tree/sync-index.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { importedProvider } from "../../testkit/trees.ts";

const CLOUD = "providers/a/acme/cloud.json";

/** A real tree and index. Root can read anything, so the system's refusals are put in between. */
async function createIndexed(...versions: string[]) {
  const data = temporaryFolder();
  const write = (path: string, content: string) => folderWith({ [path]: content }, data);
  write(CLOUD, JSON.stringify(importedProvider("acme/cloud", ...versions)));
  const files = createFileTree(data);
  const refused = new Set<string>();
  const tree = {
    ...files,
    read: (path: string) => (refused.has(path) ? Promise.reject(new Error("EMFILE")) : files.read(path)),
    quickText: (path: string) => (refused.has(path) ? undefined : files.quickText?.(path)),
    async *list(prefix: string) {
      yield (await listAll(files, prefix)).map((entry) => {
        const path = [...refused].find((path) => path.endsWith("/") && entry.path.startsWith(path));
        return path ? { path, stamp: "unreadable", unreadable: "EACCES" } : entry;
      });
    },
  };
  const { index, close } = await openIndexFile(join(data, "index.db"));
  onTestFinished(close);
  const workspace = await openWorkspace({ data });
  onTestFinished(workspace[Symbol.dispose]);
  const ports = { ...workspace.ports, tree, index, log: { info: vi.fn(), warn: vi.fn(), error: vi.fn() } };
  return {
    ...ports,
    write,
    refused,
    /** Scans, and says how each listed version is served. */
    async served(policy = "countersign") {
      await syncIndex(ports);
      const listing = await listProvider({ index, policy }, parseAddress("acme/cloud"));
      return listing.versions.map(({ version, standing }) => `${version} ${standing.kind}`);
    },
  };
}

const key = createSigner().publicKey();

test.each(["keys/", "keys/a/", "keys/a/acme/", "keys/a/acme/cloud/", "namespaces/", "namespaces/a/"])(
  "nothing is countersigned, served unchecked or exported while %s cannot be listed",
  async (folder) => {
    const indexed = await createIndexed("1.0.0");
    indexed.write("keys/a/acme/cloud/provider.asc", key);
    indexed.write("namespaces/a/acme.json", "{}");
    indexed.refused.add(folder);
    expect([await indexed.served(), await indexed.served()]).toEqual([[], []]);
    expect(indexed.log.warn).toHaveBeenCalledOnce();
    await expect(exportSite(indexed, {})).rejects.toThrow(`Nothing was exported. ${folder}`);

    indexed.refused.clear();
    expect(await indexed.served()).toEqual(["1.0.0 unchecked"]);
    expect(await indexed.index.problems()).toEqual([]);
  },
);

test("a read that fails for a while is reported once and tried again", async () => {
  const indexed = await createIndexed("1.0.0");
  await indexed.served();
  indexed.write(CLOUD, JSON.stringify(importedProvider("acme/cloud", "10.0.0")));
  indexed.refused.add(CLOUD);
  for (let scan = 0; scan < 2; scan++) expect(await indexed.served()).toEqual(["1.0.0 countersigned"]);
  expect(indexed.log.warn).toHaveBeenCalledOnce();
  indexed.refused.clear();
  expect(await indexed.served()).toEqual(["10.0.0 countersigned"]);
});

test("a slip in the blacklist lifts no ban, even in a new index", async () => {
  const indexed = await createIndexed("3.0.0", "2.0.0", "1.0.0");
  const ban = (version: string) => JSON.stringify({ namespace: "acme", name: "cloud", version });
  indexed.write("versions_blacklist.json", `{"providers": [${ban("3.0.0")} // for now\n${ban("2.0.0")},]}`);
  expect(await indexed.served()).toEqual(["1.0.0 countersigned"]);
  indexed.write("versions_blacklist.json", "");
  expect(await indexed.served()).toEqual(["1.0.0 countersigned"]);
  expect(await indexed.index.problems()).toMatchObject([{ path: "versions_blacklist.json" }]);
  indexed.write("versions_blacklist.json", "{}");
  expect(await indexed.served()).toHaveLength(3);
});

test("a provider's 0.0.0, which clients refuse, is listed only as-is", async () => {
  const indexed = await createIndexed("0.0.0-1", "0");
  expect(await indexed.served()).toEqual(["0.0.0-1 countersigned"]);
  expect(await indexed.served("as-is")).toEqual(["0.0.0-1 unsigned", "0.0.0 unsigned"]);
});
