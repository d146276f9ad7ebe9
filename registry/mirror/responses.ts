import type { Context } from "hono";
import { CACHE_CONTROL } from "../http/answer.ts";
import { blobResponse } from "../http/files.ts";
import type { FileStores } from "../ports/mirror-stores.ts";
import { mirroredFiles } from "./mirrored-files.ts";

/** A rule may deny the file later, so no cache keeps it for long. */
export async function sendMirroredFile(context: Context, stores: FileStores, sha256: string): Promise<Response> {
  await stores.cache.markUsed(sha256);
  return blobResponse(context, mirroredFiles(stores), sha256, CACHE_CONTROL);
}
