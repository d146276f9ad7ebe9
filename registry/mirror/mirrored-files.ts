import type { Context } from "hono";
import { type Bytes, readAll, streamOf } from "../domain/bytes.ts";
import { keptHash } from "../domain/kept-files.ts";
import { LIMITS } from "../domain/limits.ts";
import { CACHE_CONTROL } from "../http/answer.ts";
import { blobResponse } from "../http/files.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { FileStores } from "../ports/mirror-stores.ts";
import { stageChecked } from "../verify/staging.ts";

/** Something that passed its checks, with nothing changed yet. Storing it reads its files again, and can be repeated. */
export interface Verified {
  /** Returns whether anything was new. */
  store(actor: string): Promise<boolean>;
}

/** Both stores, read as one. */
export function mirroredFiles({ permanent, cache }: FileStores): Pick<Blobs, "sizeOf" | "open"> {
  return {
    sizeOf: async (sha256) => (await permanent.sizeOf(sha256)) ?? cache.sizeOf(sha256),
    open: async (sha256, range) => (await permanent.open(sha256, range)) ?? cache.open(sha256, range),
  };
}

export async function isMirrored(stores: FileStores, sha256: string): Promise<boolean> {
  return (await mirroredFiles(stores).sizeOf(sha256)) !== undefined;
}

export async function readMirroredFile(stores: FileStores, reference: string | undefined): Promise<Bytes | undefined> {
  const content = reference === undefined ? undefined : await mirroredFiles(stores).open(keptHash(reference));
  return content && readAll(content, LIMITS.checksumsBytes, "A kept file");
}

export function assetOfBytes(name: string, url: string, bytes: Uint8Array): ReleaseAsset {
  return { name, url, size: bytes.length, read: (consume) => consume(streamOf(bytes)) };
}

/** Stores a file with a known checksum, unless it is there and whole. Returns whether it was new. */
export async function keepFile(blobs: Blobs, asset: ReleaseAsset, sha256: string): Promise<boolean> {
  // The clean-up must not take a file that is about to be named.
  await blobs.markUsed(sha256);
  if ((await blobs.check(sha256)) === "whole") return false;
  await using staged = await stageChecked(blobs, asset, sha256);
  await staged.keep();
  return true;
}

/** A rule may deny the file later, so no cache keeps it for long. */
export async function sendMirroredFile(context: Context, stores: FileStores, sha256: string): Promise<Response> {
  await stores.cache.markUsed(sha256);
  return blobResponse(context, mirroredFiles(stores), sha256, CACHE_CONTROL);
}
