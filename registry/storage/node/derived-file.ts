import { rmSync, statSync } from "node:fs";
import type { SqlDriver } from "../sql/driver.ts";
import { statOf } from "./fs-helpers.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "./sqlite.ts";

/** A database that can be derived again, and so is deleted when it is damaged. */
export interface DerivedFile {
  driver: SqliteDriver;
  /** Notes whether the error shows damage, and throws it. The driver does so for its own errors. */
  rethrow(error: unknown): never;
  isDamaged(): boolean;
  /** Whether the file was found damaged, deleted or replaced since it was opened. */
  isLost(): boolean;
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
  await prepare(driver).catch((error: unknown) => {
    driver.close();
    throw error;
  });
  const { ino } = statSync(file);
  const isLost = (): boolean => isDamaged || statOf(file)?.ino !== ino;
  return { driver, rethrow, isDamaged: () => isDamaged, isLost, close: driver.close };
}

/** Starts afresh if the file is not a usable database. */
export async function openDerivedFile(file: string, prepare: Prepare, isDraft = false): Promise<DerivedFile> {
  // A log left behind by a deleted database must not be replayed into the new one.
  if (!statOf(file)) deleteIndexFile(file);
  return open(file, prepare, isDraft).catch((error: unknown) => {
    if (!isDamage(error)) throw error;
    deleteIndexFile(file);
    return open(file, prepare, isDraft);
  });
}
