import type { Context } from "hono";
import type { FileUse } from "../domain/file-references.ts";
import { blobResponse, missingFile } from "../http/files.ts";
import { param } from "../http/params.ts";
import type { Call } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";

/** The freest use that any version makes of a file. One that no version names, such as docs, is open. */
async function useOf(partition: Partition, sha256: string): Promise<FileUse> {
  // The state answers while the index is being built or is damaged, and for a version that the tree has lost.
  const indexed = partition.isReady() ? await (await partition.index()).references([sha256]).catch(() => []) : [];
  const references = indexed.length > 0 ? indexed : await partition.ports.references.remembered([sha256]);
  const uses = new Set(references.map(({ use }) => use));
  return uses.size === 0 || uses.has("open") ? "open" : uses.has("held") ? "held" : "deleted";
}

/** Anyone who has a file's hash gets it, unless only versions that are deleted or not approved name it. */
export async function sendKeptFile(context: Context, { partition, isSigned }: Call): Promise<Response> {
  const sha256 = param(context, "sha256");
  const use = await useOf(partition, sha256);
  if (use === "deleted" || (use === "held" && !isSigned)) throw missingFile();
  const cacheControl = use === "held" ? "private, no-store" : "public, max-age=31536000, immutable";
  return blobResponse(context, partition.ports.blobs, sha256, cacheControl);
}
