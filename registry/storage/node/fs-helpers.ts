import { chownSync, existsSync, lstatSync, rmdirSync, type Stats, statSync } from "node:fs";
import { mkdir, open, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unlessThrown } from "../../domain/errors.ts";

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes(String((error as { code?: unknown } | undefined)?.code));
}

export function isMissing(error: unknown): boolean {
  return hasCode(error, "ENOENT", "ENOTDIR");
}

/** A fault of the file itself, unlike a lack of memory or of descriptors. */
export function isUnreadable(error: unknown): boolean {
  return hasCode(error, "EIO", "EACCES", "EISDIR", "EBADMSG");
}

export function ignoreMissing(error: unknown): undefined {
  if (!isMissing(error)) throw error;
}

export function statOf(location: string): Stats | undefined {
  return statSync(location, { throwIfNoEntry: false });
}

/** The target of such a link is unreadable, not absent: a key behind it still counts. */
export function isBrokenLink(location: string): boolean {
  return (
    unlessThrown(() => lstatSync(location, { throwIfNoEntry: false }))?.isSymbolicLink() === true &&
    !existsSync(location)
  );
}

/** The change time catches an edit whose modification time was put back. */
export function stampOf(stats: Stats): string {
  return `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
}

/** Makes a rename survive a power cut. Not every platform can open a folder. */
export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder, "r").catch(() => undefined);
  await handle?.sync().catch(() => undefined);
  await handle?.close();
}

/** Removes a folder's files that are older than `maxAge`, and returns how many. */
export async function removeOlderFiles(folder: string, maxAge: number): Promise<number> {
  let removed = 0;
  for (const name of (await readdir(folder).catch(ignoreMissing)) ?? []) {
    const stats = statOf(join(folder, name));
    if (!stats || Date.now() - stats.mtimeMs <= maxAge) continue;
    await rm(join(folder, name), { force: true });
    removed++;
  }
  return removed;
}

/** Creates a folder for temporary files, and removes those older than `maxAge`, which were abandoned. */
export async function prepareTemporaryFolder(folder: string, maxAge: number): Promise<void> {
  await mkdir(folder, { recursive: true });
  await removeOlderFiles(folder, maxAge);
}

/** Removes a folder and those above it, short of the root, for as long as they are empty. */
export function removeEmptyFolders(folder: string, root: string): void {
  try {
    for (let current = folder; current.length > root.length; current = dirname(current)) rmdirSync(current);
  } catch {
    // It is not empty.
  }
}

/** What root makes in a state folder, as in a nightly backup, must stay usable for the server's user. */
export function giveToFolderOwner(file: string): void {
  const { uid, gid } = statSync(dirname(file));
  if (process.getuid?.() === 0) unlessThrown(() => chownSync(file, uid, gid));
}
