import Database from "better-sqlite3";
import { giveToFolderOwner } from "./fs-helpers.ts";
import { whenUnlocked } from "./sqlite.ts";

export interface LockOptions {
  /** When to give up. The default is that of a locked database. */
  deadline?: number;
  signal?: AbortSignal;
  /** Called before each pause. */
  onWait?(): void;
}

/**
 * Waits for a lock that one holder has at a time. Hold it with `using`.
 * It is SQLite's lock on an empty file, so the system frees it when its holder is killed.
 */
export async function takeProcessLock(
  file: string,
  { deadline, signal, onWait }: LockOptions = {},
): Promise<Disposable> {
  const database = new Database(file, { timeout: 0 });
  giveToFolderOwner(file);
  function take(): void {
    signal?.throwIfAborted();
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  }
  await whenUnlocked(take, deadline, onWait).catch((error: unknown) => {
    database.close();
    throw error;
  });
  return { [Symbol.dispose]: () => void database.close() };
}
