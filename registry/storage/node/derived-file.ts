import { rmSync } from "node:fs";
import { once } from "es-toolkit";
import type { SqlDriver } from "../sql/driver.ts";
import { statOf } from "./fs-helpers.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "./sqlite.ts";

/** A database that can be derived again, and so is deleted when it is damaged. */
export interface DerivedFile {
  driver: SqliteDriver;
  /** Notes whether the error shows damage, and throws it. The driver does so for its own errors. */
  rethrow(error: unknown): never;
  /** Whether the file was found damaged, deleted or replaced since it was opened. */
  isLost(): boolean;
  /** Also deletes the file if it was found damaged, unless another process has replaced it already. */
  close(): void;
}

type Prepare = (driver: SqlDriver) => Promise<void>;

export function deleteIndexFile(file: string): void {
  for (const suffix of ["", "-wal", "-shm"]) rmSync(file + suffix, { force: true });
}

/** SQLite notices only damage to its own structure, not a lost table or a garbled row. */
function isDamage(error: unknown): boolean {
  if (isCorruption(error) || error instanceof SyntaxError) return true;
  return error instanceof Error && /^no such (table|column)|has no column named/.test(error.message);
}

async function open(file: string, prepare: Prepare, isDraft: boolean): Promise<DerivedFile> {
  let isDamaged = false;
  function rethrow(error: unknown): never {
    isDamaged ||= isDamage(error);
    throw error;
  }
  const driver = openSqlite(file, { durable: false, isDraft, rethrow });
  const ino = statOf(file)?.ino;
  const isReplaced = (): boolean => statOf(file)?.ino !== ino;
  const close = once(() => {
    // Asked while the file is open, since a new file may get the inode of a closed one.
    const isToDelete = isDamaged && !isReplaced();
    driver.close();
    if (isToDelete) deleteIndexFile(file);
  });
  await prepare(driver).catch((error: unknown) => {
    close();
    throw error;
  });
  return { driver, rethrow, isLost: () => isDamaged || isReplaced(), close };
}

/** Starts afresh if the file is not a usable database. */
export async function openDerivedFile(file: string, prepare: Prepare, isDraft = false): Promise<DerivedFile> {
  // A log left behind by a deleted database must not be replayed into the new one.
  if (!statOf(file)) deleteIndexFile(file);
  return open(file, prepare, isDraft).catch((error: unknown) => {
    if (!isDamage(error)) throw error;
    return open(file, prepare, isDraft);
  });
}
