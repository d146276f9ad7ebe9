import { existsSync, realpathSync, renameSync, rmSync, type Stats } from "node:fs";
import { type FileHandle, mkdir, open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { SECOND, sleep } from "../../domain/time.ts";
import { hasCode, stampOf, statOf, syncFolder } from "./fs-helpers.ts";

/** A writer holds its lock for milliseconds. One this old belongs to a killed process. */
const ABANDONED_AFTER = 5 * SECOND;

async function takeLock(lock: string): Promise<FileHandle> {
  for (;;) {
    try {
      return await open(lock, "wx");
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
    }
    const age = Date.now() - (statOf(lock)?.mtimeMs ?? Date.now());
    if (Math.abs(age) > ABANDONED_AFTER) rmSync(lock, { force: true });
    else await sleep(10);
  }
}

/** As far as this user may: root's crawl must not take a checkout's files from their owner. */
async function copyPermissions({ uid, gid, mode }: Stats, handle: FileHandle): Promise<void> {
  await handle
    .chown(uid, gid)
    .catch(() => handle.chown(-1, gid))
    .catch(() => undefined);
  await handle.chmod(mode & 0o777).catch(() => undefined);
}

/**
 * Replaces a file if it still has the expected stamp. As in git, the new content is written to a lock
 * file that is then renamed, so other processes are excluded and a reader never sees half a file.
 */
export async function replaceFile(
  path: string,
  bytes: Uint8Array,
  expectedStamp: string | undefined,
): Promise<boolean> {
  // A symbolic link stays one.
  const file = existsSync(path) ? realpathSync(path) : path;
  const folder = dirname(file);
  const lock = join(folder, `.${basename(file)}.lock`);
  await mkdir(folder, { recursive: true });
  const handle = await takeLock(lock);
  const { ino } = await handle.stat();
  const ownsLock = (): boolean => statOf(lock)?.ino === ino;
  try {
    const previous = statOf(file);
    if (previous) await copyPermissions(previous, handle);
    await handle.writeFile(bytes);
    await handle.sync();
    const current = statOf(file);
    if ((current && stampOf(current)) !== expectedStamp || !ownsLock()) return false;
    renameSync(lock, file);
  } finally {
    if (ownsLock()) rmSync(lock, { force: true });
    await handle.close();
  }
  await syncFolder(folder);
  return true;
}
