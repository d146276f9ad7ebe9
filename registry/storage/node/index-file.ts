import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { open as openFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { SECOND } from "../../domain/time.ts";
import type { TreeIndex } from "../../ports/tree-index.ts";
import { createSqlIndex, prepareIndex } from "../sql/sql-index.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "./sqlite.ts";

export interface IndexFile {
  index: TreeIndex;
  driver: SqliteDriver;
  /** Whether the file was found corrupt, deleted or replaced since it was opened. */
  isLost(): boolean;
  close(): void;
}

export function deleteIndexFile(file: string): void {
  for (const suffix of ["", "-wal", "-shm"]) rmSync(file + suffix, { force: true });
}

/** SQLite notices only damage to its own structure, not a lost table or a garbled row. */
function isDamage(error: unknown): boolean {
  if (isCorruption(error) || error instanceof SyntaxError) return true;
  if (!(error instanceof Error)) return false;
  return /^no such (table|column)|has no column named/.test(error.message) || isDamage(error.cause);
}

async function open(file: string, isDraft = false): Promise<IndexFile> {
  const sqlite = openSqlite(file, { durable: false, isDraft });
  let corrupt = false;
  function watching<A, R>(call: (argument: A) => R): (argument: A) => R {
    return (argument) => {
      try {
        return call(argument);
      } catch (error) {
        corrupt ||= isDamage(error);
        throw error;
      }
    };
  }
  const driver: SqliteDriver = {
    query: watching(sqlite.query),
    batch: watching(sqlite.batch),
    batchWithAnswer: watching(sqlite.batchWithAnswer),
    close: sqlite.close,
  };
  try {
    await prepareIndex(driver);
  } catch (error) {
    driver.close();
    throw error;
  }
  const { ino } = statSync(file);
  const isLost = (): boolean => corrupt || statSync(file, { throwIfNoEntry: false })?.ino !== ino;
  const stored = createSqlIndex(driver);
  function noting(error: unknown): never {
    corrupt ||= isDamage(error);
    throw error;
  }
  // Files are read during their write. Taking turns keeps a scan's older reading from landing on a newer one.
  let lastWrite: Promise<unknown> = Promise.resolve();
  function inTurn(write: () => Promise<void>): Promise<void> {
    const done = lastWrite.then(write);
    lastWrite = done.catch(() => undefined);
    return done;
  }
  const index: TreeIndex = {
    ...stored,
    put: (files) => inTurn(() => stored.put(files)),
    remove: (paths) => inTurn(() => stored.remove(paths)),
    settings: () => stored.settings().catch(noting),
    ownerKeys: (owner) => stored.ownerKeys(owner).catch(noting),
    allKeys: () => stored.allKeys().catch(noting),
    provider: (address) => stored.provider(address).catch(noting),
    release: (address, version) => stored.release(address, version).catch(noting),
    module: (address) => stored.module(address).catch(noting),
  };
  return { index, driver, isLost, close: driver.close };
}

/** Opens the index, starting afresh if the file is not a usable database. */
export async function openIndexFile(file: string): Promise<IndexFile> {
  // A log left behind by a deleted index must not be replayed into the new one.
  if (!statSync(file, { throwIfNoEntry: false })) deleteIndexFile(file);
  try {
    return await open(file);
  } catch (error) {
    if (!isDamage(error)) throw error;
    deleteIndexFile(file);
    return open(file);
  }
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
  const handle = await openFile(path, "wx");
  // The disk works meanwhile, so little is left to wait for at the end.
  const flushing = setInterval(() => handle.datasync().catch(() => undefined), SECOND);
  try {
    const draft = await open(path, true);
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
