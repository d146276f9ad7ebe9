import { createHash, randomUUID } from "node:crypto";
import { type FileHandle, mkdir, open, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { HOUR } from "../../domain/time.ts";
import type { BlobCache, Blobs, ByteRange, CachedFile, StagedBlob } from "../../ports/blobs.ts";
import { blobName } from "../../ports/blobs.ts";
import { ignoreMissing, prepareTemporaryFolder, statOf, syncFolder } from "./fs-helpers.ts";
import { streamFile } from "./stream-file.ts";

async function readRange(handle: FileHandle, { offset, length }: ByteRange): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  return bytes.subarray(0, (await handle.read(bytes, 0, length, offset)).bytesRead);
}

function locationIn(folder: string, sha256: string): string {
  return join(folder, "sha256", sha256.slice(0, 2), blobName(sha256));
}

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
    sizeOf: async (sha256) => statOf(locationOf(sha256))?.size,
    open: async (sha256, range) => statOf(locationOf(sha256)) && streamFile(locationOf(sha256), range),
  };
}

/** A file's modification time says when it was last used. */
export function createFileBlobCache(folder: string): BlobCache {
  return {
    ...createFileBlobs(folder),
    async list() {
      const files: CachedFile[] = [];
      for (const path of (await readdir(join(folder, "sha256"), { recursive: true }).catch(ignoreMissing)) ?? []) {
        const sha256 = /[0-9a-f]{64}$/.exec(path)?.[0];
        const stats = sha256 && (await stat(locationIn(folder, sha256)).catch(ignoreMissing));
        if (stats) files.push({ sha256, size: stats.size, usedAt: stats.mtimeMs });
      }
      return files;
    },
    markUsed: (sha256) => utimes(locationIn(folder, sha256), new Date(), new Date()).catch(ignoreMissing),
    remove: (sha256) => rm(locationIn(folder, sha256), { force: true }),
  };
}
