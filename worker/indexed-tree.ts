import { mapAsync } from "es-toolkit";
import { messageOf, RegistryError } from "../registry/domain/errors.ts";
import { MIB } from "../registry/domain/limits.ts";
import { treeFileAt } from "../registry/domain/tree-paths.ts";
import type { Tree } from "../registry/ports/tree.ts";
import type { TreeIndex } from "../registry/ports/tree-index.ts";
import { mappingPuts, withinRowLimit } from "../registry/storage/cloudflare/d1-index.ts";
import type { ObjectTree } from "../registry/storage/object/object-tree.ts";
import type { SqlDriver } from "../registry/storage/sql/driver.ts";
import { createSqlIndex } from "../registry/storage/sql/sql-index.ts";
import { withWriteHook } from "../registry/tree/edit-tree.ts";
import { deriveContent } from "../registry/tree/index-content.ts";
import { refreshPaths } from "../registry/tree/index-files.ts";
import { AT_ONCE } from "../registry/tree/logged-change.ts";
import { GONE_STAMP, type LossPorts, servedTree } from "../registry/tree/losses.ts";
import { log } from "./log.ts";

const MOST_ROUNDS = 5;

/** A tree whose writes are indexed at once, since nothing watches a bucket. */
export interface IndexedTree {
  tree: ObjectTree;
  index: TreeIndex;
  driver: SqlDriver;
  refresh(paths: readonly string[]): Promise<void>;
  /** The same for files that were just written. It never fails, since the change is made. */
  refreshWritten(paths: readonly string[]): Promise<void>;
  /** For lookups while the index is being built. */
  served: Tree;
}

/** Refuses a file that D1 could not hold. A row is at most a few times as long as its file. */
async function requireIndexable(path: string, bytes: Uint8Array): Promise<void> {
  const file = bytes.length > MIB / 4 && treeFileAt(path);
  if (!file) return;
  const { problem } = withinRowLimit({ path, stamp: "", content: (await deriveContent(file, bytes)).content });
  if (problem) throw new RegistryError("conflict", `Nothing was changed, since ${path} would be too large. ${problem}`);
}

/** `refreshLater` is given files that were written and could not be indexed. */
export function indexedTree(
  stored: ObjectTree,
  state: LossPorts,
  driver: SqlDriver,
  onChange: () => void,
  refreshLater: (paths: readonly string[]) => Promise<void>,
): IndexedTree {
  const index = mappingPuts(createSqlIndex(driver), withinRowLimit);

  /** Returns the paths that changed meanwhile: a slower invocation may have indexed over a faster one's newer rows. */
  async function refreshOnce(paths: readonly string[]): Promise<string[]> {
    const stamps = new Map<string, string>();
    const noting = mappingPuts(index, (file) => {
      if (!file.stamp.startsWith(GONE_STAMP)) stamps.set(file.path, file.stamp);
      return file;
    });
    await refreshPaths({ ...state, tree: stored, index: noting, log }, paths);
    const current = await mapAsync(paths, stored.stampOf, { concurrency: AT_ONCE });
    return paths.filter((path, position) => current[position] !== stamps.get(path));
  }

  async function refresh(paths: readonly string[]): Promise<void> {
    let stale = paths.map((path) => path.toLowerCase()).filter(treeFileAt);
    for (let round = 0; round < MOST_ROUNDS && stale.length > 0; round++) stale = await refreshOnce(stale);
    onChange();
  }

  const write: ObjectTree["write"] = async (path, bytes, expectedStamp) => {
    await requireIndexable(path, bytes);
    return stored.write(path, bytes, expectedStamp);
  };

  async function refreshWritten(paths: readonly string[]): Promise<void> {
    try {
      await refresh(paths);
    } catch (error) {
      log.error(`${paths[0]} will be indexed later: ${messageOf(error)}`, { path: paths[0] });
      // If the queue fails too, the hourly pass over the tree finds them.
      await refreshLater(paths).catch(() => undefined);
    }
  }

  const tree = withWriteHook({ ...stored, write }, (path) => refreshWritten([path]));
  return { tree, index, driver, refresh, refreshWritten, served: servedTree({ ...state, tree: stored }) };
}
