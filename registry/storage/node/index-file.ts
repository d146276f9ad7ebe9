import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { limitAsync } from "es-toolkit";
import { SECOND } from "../../domain/time.ts";
import type { TreeIndex } from "../../ports/tree-index.ts";
import { createSqlIndex, prepareIndex } from "../sql/sql-index.ts";
import { type DerivedFile, deleteIndexFile, openDerivedFile } from "./derived-file.ts";

export interface IndexFile extends DerivedFile {
  index: TreeIndex;
}

export async function openIndexFile(path: string, isDraft = false): Promise<IndexFile> {
  const file = await openDerivedFile(path, prepareIndex, isDraft);
  const stored = createSqlIndex(file.driver);
  // Files are read during their write. Taking turns keeps a scan's older reading from landing on a newer one.
  const inTurn = limitAsync((write: () => Promise<void>) => write(), 1);
  const index: TreeIndex = {
    ...stored,
    put: (files) => inTurn(() => stored.put(files)),
    remove: (paths) => inTurn(() => stored.remove(paths)),
    // A garbled row shows only when it is parsed.
    settings: () => stored.settings().catch(file.rethrow),
    ownerKeys: (owner) => stored.ownerKeys(owner).catch(file.rethrow),
    allKeys: () => stored.allKeys().catch(file.rethrow),
    provider: (address) => stored.provider(address).catch(file.rethrow),
    release: (address, version) => stored.release(address, version).catch(file.rethrow),
    module: (address) => stored.module(address).catch(file.rethrow),
  };
  return { ...file, index };
}

/**
 * Fills a missing index as a draft, which is faster, and moves it into place. Returns false if there
 * is an index already, or another process has made one or taken over meanwhile.
 */
export async function buildMissingIndex(file: string, fill: (draft: IndexFile) => Promise<unknown>): Promise<boolean> {
  if (existsSync(file)) return false;
  const [folder, prefix] = [dirname(file), `${basename(file)}-draft-`];
  for (const name of readdirSync(folder)) if (name.startsWith(prefix)) rmSync(join(folder, name), { force: true });
  const path = join(folder, prefix + randomUUID());
  const handle = await open(path, "wx");
  // The disk works meanwhile, so little is left to wait for at the end.
  const flushing = setInterval(() => handle.datasync().catch(() => undefined), SECOND);
  try {
    const draft = await openIndexFile(path, true);
    await fill(draft).finally(draft.close);
    await handle.sync();
    if (existsSync(file)) return false;
    deleteIndexFile(file);
    renameSync(path, file);
    return true;
  } catch (error) {
    if (existsSync(path)) throw error;
    return false;
  } finally {
    clearInterval(flushing);
    await handle.close();
    rmSync(path, { force: true });
  }
}
