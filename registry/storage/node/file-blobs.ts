import { createHash, randomUUID } from "node:crypto";
import { createReadStream, mkdirSync, renameSync } from "node:fs";
import { type FileHandle, mkdir, open, readdir, rename, rm, statfs, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { sumBy } from "es-toolkit";
import { unlessThrown } from "../../domain/errors.ts";
import { GIB, MIB } from "../../domain/limits.ts";
import { DAY, HOUR } from "../../domain/time.ts";
import type { Blobs, ByteRange, CheckOptions, FileCondition, StagedBlob, StoredFile } from "../../ports/blobs.ts";
import { blobName } from "../../ports/blobs.ts";
import {
  ignoreMissing,
  isMissing,
  isUnreadable,
  prepareTemporaryFolder,
  removeOlderFiles,
  statOf,
  syncFolder,
} from "./fs-helpers.ts";
import { streamFile } from "./stream-file.ts";

/** The databases and the tree need some of the disk, and so does a download that is being checked. */
const SPARE_BYTES = 2 * GIB;

async function readRange(handle: FileHandle, { offset, length }: ByteRange): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  return bytes.subarray(0, (await handle.read(bytes, 0, length, offset)).bytesRead);
}

function locationIn(folder: string, sha256: string): string {
  return join(folder, "sha256", sha256.slice(0, 2), blobName(sha256));
}

async function* listFiles(folder: string, after: string): AsyncGenerator<StoredFile> {
  const namesIn = async (...path: string[]): Promise<string[]> =>
    ((await readdir(join(folder, "sha256", ...path)).catch(ignoreMissing)) ?? []).sort();
  for (const prefix of (await namesIn()).filter((name) => /^[0-9a-f]{2}$/.test(name) && name >= after.slice(0, 2))) {
    for (const sha256 of await namesIn(prefix)) {
      const stats = /^[0-9a-f]{64}$/.test(sha256) && sha256 > after && statOf(locationIn(folder, sha256));
      if (stats) yield { sha256, size: stats.size, usedAt: stats.mtimeMs };
    }
  }
}

async function hasHash(location: string, sha256: string, { onRead }: CheckOptions): Promise<boolean> {
  const hash = createHash("sha256");
  try {
    for await (const chunk of createReadStream(location, { highWaterMark: MIB })) {
      hash.update(chunk);
      await onRead?.(chunk.length);
    }
  } catch (error) {
    if (isMissing(error) || isUnreadable(error)) return false;
    throw error;
  }
  return hash.digest("hex") === sha256;
}

async function checkFile(folder: string, sha256: string, options: CheckOptions): Promise<FileCondition> {
  const location = locationIn(folder, sha256);
  const before = statOf(location);
  if (!before) return "missing";
  if (before.isFile() && (await hasHash(location, sha256, options))) return "whole";
  // Nothing is awaited from here on, so that a file which has just been repaired stays.
  const now = statOf(location);
  if (now?.ino !== before.ino || now.size !== before.size) return checkFile(folder, sha256, options);
  if (options.setAside) {
    unlessThrown(() => {
      mkdirSync(join(folder, "damaged"), { recursive: true });
      renameSync(location, join(folder, "damaged", `${sha256}.${Date.now()}`));
    });
  }
  return "damaged";
}

async function copiesSetAside(folder: string, sha256: string): Promise<string[]> {
  const names = (await readdir(join(folder, "damaged")).catch(ignoreMissing)) ?? [];
  return names.filter((name) => name.startsWith(`${blobName(sha256)}.`)).map((name) => join(folder, "damaged", name));
}

/** A file's modification time says when it was last used. */
export function createFileBlobs(folder: string): Blobs {
  const staging = join(folder, "staging");
  const locationOf = (sha256: string): string => locationIn(folder, sha256);

  async function stage(content: ReadableStream<Uint8Array>): Promise<StagedBlob> {
    await prepareTemporaryFolder(staging, HOUR);
    const file = join(staging, randomUUID());
    const handle = await open(file, "wx+");
    const discard = async (): Promise<void> => {
      await handle.close();
      await rm(file, { force: true });
    };
    const hash = createHash("sha256");
    let size = 0;
    try {
      for await (const chunk of content) {
        hash.update(chunk);
        size += chunk.length;
        await handle.writeFile(chunk);
      }
    } catch (error) {
      await discard();
      throw error;
    }
    const sha256 = hash.digest("hex");
    async function keep(): Promise<void> {
      const location = locationOf(sha256);
      await handle.sync();
      await mkdir(dirname(location), { recursive: true });
      await rename(file, location);
      await syncFolder(dirname(location));
    }
    return {
      sha256,
      size,
      read: (range) => readRange(handle, range),
      stream: async () => streamFile(file),
      keep,
      [Symbol.asyncDispose]: discard,
    };
  }

  return {
    stage,
    async room() {
      await mkdir(folder, { recursive: true });
      const { bsize, blocks, bavail } = await statfs(folder);
      return bsize * bavail - Math.min(SPARE_BYTES, (bsize * blocks) / 10);
    },
    sizeOf: async (sha256) => statOf(locationOf(sha256))?.size,
    open: async (sha256, range) => statOf(locationOf(sha256)) && streamFile(locationOf(sha256), range),
    list: (after = "") => listFiles(folder, after),
    check: (sha256, options = {}) => checkFile(folder, sha256, options),
    markUsed: (sha256) => utimes(locationOf(sha256), new Date(), new Date()).catch(ignoreMissing),
    usedAt: async (sha256) => statOf(locationOf(sha256))?.mtimeMs,
    async sizeSetAside(sha256) {
      const copies = await copiesSetAside(folder, sha256);
      return copies.length > 0 ? sumBy(copies, (copy) => statOf(copy)?.size ?? 0) : undefined;
    },
    async remove(sha256, { setAside } = {}) {
      // What was set aside may be a folder that stood in the file's place.
      for (const copy of setAside ? await copiesSetAside(folder, sha256) : [])
        await rm(copy, { force: true, recursive: true });
      await rm(locationOf(sha256), { force: true });
    },
    removeAbandoned: () => removeOlderFiles(staging, DAY),
  };
}
