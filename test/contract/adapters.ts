import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { startLocalWorker } from "../../deploy/local-worker/local-worker.ts";
import { createD1Driver } from "../../registry/storage/cloudflare/d1-driver.ts";
import { workerHasher } from "../../registry/storage/cloudflare/hasher.ts";
import { createR2Store } from "../../registry/storage/cloudflare/r2-store.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { createFileUploads } from "../../registry/storage/node/file-uploads.ts";
import { createFolderFiles } from "../../registry/storage/node/folder-files.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { createObjectBlobs } from "../../registry/storage/object/object-blobs.ts";
import { createObjectTree } from "../../registry/storage/object/object-tree.ts";
import { createObjectUploads } from "../../registry/storage/object/object-uploads.ts";
import { filesIn } from "../../testkit/files.ts";
import { unreliable } from "../../testkit/worker/d1-failures.ts";
import { checkStatement, within } from "../../testkit/worker/limits.ts";

// miniflare's synchronous proxy takes any wake-up for its answer. Under load the notice of one call arrives during the
// next, and every call from then on fails. So a wait goes on until the value has really changed.
const { wait } = Atomics;
Atomics.wait = ((array: Int32Array, index: number, value: number, timeout?: number) => {
  for (;;) {
    const result = wait(array, index, value, timeout);
    if (result !== "ok" || Atomics.load(array, index) !== value) return result;
  }
}) as typeof wait;

async function openNode() {
  const folder = mkdtempSync(join(tmpdir(), "registry-test-"));
  const data = join(folder, "data");
  mkdirSync(data);
  const driver = openSqlite(join(folder, "state.db"), { durable: false });
  return {
    driver,
    hasher: nodeHasher,
    tree: createFileTree(data),
    files: createFolderFiles(data),
    blobs: createFileBlobs(join(folder, "blobs")),
    overwriteBlob: (hash: string, text: string) =>
      writeFileSync(join(folder, "blobs/sha256", hash.slice(0, 2), hash), text),
    setAsideTexts: () =>
      filesIn(folder).flatMap((path) => (path.includes("damaged") ? readFileSync(join(folder, path), "utf8") : [])),
    uploads: createFileUploads(join(folder, "uploads")),
    async close() {
      driver.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** The adapters run in this process, and reach miniflare's D1 and R2 through its proxies. */
async function openCloudflare(send: ReturnType<typeof unreliable> = (_, run) => run()) {
  const miniflare = startLocalWorker({ script: "export default {}", variables: {}, port: 0, onOutput: console.log });
  const { STATE, BUCKET } = await miniflare.getBindings();
  function bind(sql: string, values: unknown[]) {
    checkStatement(sql, values);
    const real = STATE.prepare(sql).bind(...values);
    return { sql, values, real, raw: () => send([{ sql, values }], () => real.raw()) };
  }
  const database = {
    prepare: (sql: string) => ({ bind: (...values: unknown[]) => bind(sql, values) }),
    batch(statements) {
      within("queries", statements.length);
      return send(statements, () => STATE.batch(statements.map(({ real }) => real)));
    },
  };
  const store = createR2Store(BUCKET);
  const tree = createObjectTree(store, workerHasher);
  return {
    driver: createD1Driver(database),
    hasher: workerHasher,
    store,
    tree,
    files: tree.files,
    blobs: createObjectBlobs(store, workerHasher),
    overwriteBlob: (hash: string, text: string) => BUCKET.put(`blobs/${hash}`, text),
    setAsideTexts: async () =>
      Promise.all((await store.list("damaged/")).objects.map(async ({ key }) => (await BUCKET.get(key)).text())),
    uploads: createObjectUploads(store),
    close: () => miniflare.dispose(),
  };
}

const OPENERS = {
  node: openNode,
  cloudflare: () => openCloudflare(),
  "cloudflare, when D1 loses writes and answers": () => openCloudflare(unreliable()),
};

export const PLATFORMS = ["node", "cloudflare"] as const;
export const OBJECT_STORE_PLATFORMS = ["cloudflare"] as const;
export const DATABASE_PLATFORMS = Object.keys(OPENERS) as (keyof typeof OPENERS)[];

/** One set of adapters for all the tests of a `describe`. */
export function useAdapters(platform: keyof typeof OPENERS) {
  const adapters = {} as Awaited<ReturnType<typeof openNode> & ReturnType<typeof openCloudflare>>;
  beforeAll(async () => void Object.assign(adapters, await OPENERS[platform]()));
  afterAll(() => adapters.close());
  return adapters;
}
