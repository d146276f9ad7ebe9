import type { Context } from "hono";
import { RegistryError } from "../domain/errors.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Document } from "../http/answer.ts";
import { CACHE_CONTROL } from "../http/answer-cache.ts";
import { blobResponse } from "../http/files.ts";
import type { FileStores } from "../ports/mirror-stores.ts";
import { mirroredFiles } from "./mirrored-files.ts";

/** These answers change with no write to the index, so they stay out of the answer cache. */
export function sendDocument({ body, contentType, headers }: Document): Response {
  return new Response(body, {
    headers: {
      "content-type": contentType,
      "cache-control": CACHE_CONTROL,
      "x-content-type-options": "nosniff",
      ...headers,
    },
  });
}

/** A rule may deny the file later, so no cache keeps it for long. */
export async function sendMirroredFile(context: Context, stores: FileStores, sha256: string): Promise<Response> {
  await stores.cache.markUsed(sha256);
  return blobResponse(context, mirroredFiles(stores), sha256, CACHE_CONTROL);
}

export function versionParam(text: string | undefined): string {
  const version = canonicalVersion(text ?? "");
  if (version) return version;
  throw new RegistryError("not-found", "That is no version. The version list shows what there is.");
}
