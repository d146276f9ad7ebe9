import type { Address } from "../domain/address.ts";
import { readAll } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptHash } from "../domain/kept-files.ts";
import { tagOf } from "../domain/monorepo.ts";
import { isUploaded } from "../domain/package-entry.ts";
import type { PackageVersion } from "../domain/package-schema.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { ZipRangeReader } from "../verify/zip-directory.ts";
import { isProviderDoc } from "./doc-files.ts";
import { storeDocs, storeDocsIn } from "./read-source.ts";
import { filesInZip } from "./source-files.ts";

export const NO_LONGER_STORED = "The version's files are no longer stored here.";

/** The kept file that has a version's docs: a module's archive, or an uploaded provider's docs, or else its zip. */
export function keptSourceOf(entry: PackageVersion): string | undefined {
  if (!("targets" in entry)) return entry.kept;
  return isUploaded(entry) ? (entry.kept_docs ?? entry.targets[0]?.kept) : undefined;
}

export async function zipAt(
  blobs: Pick<Blobs, "sizeOf" | "open">,
  sha256: string,
): Promise<ZipRangeReader | undefined> {
  const size = await blobs.sizeOf(sha256);
  if (size === undefined) return undefined;
  // Its library is slow to load, and every server imports this file at its start.
  const { ZipRangeReader } = await import("../verify/zip-directory.ts");
  return new ZipRangeReader({
    size,
    read: async (range) => readAll((await blobs.open(sha256, range)) ?? null, range.length, "The zip"),
  });
}

/** Stores the docs in a version's kept file, and returns their hash. Undefined when no such file is kept here. */
export async function storeKeptDocs(
  blobs: Blobs,
  address: Address,
  entry: PackageVersion,
  signal: AbortSignal,
): Promise<string | undefined> {
  const kept = keptSourceOf(entry);
  if (kept === undefined) return undefined;
  const isProvider = "targets" in entry;
  const ref = isProvider ? `v${entry.version}` : (entry.commit ?? tagOf(entry));
  if (!isProvider || entry.kept_docs) {
    const archive = await blobs.open(keptHash(kept));
    return archive && storeDocs(blobs, address, { archive, ref, root: (!isProvider && entry.kept_root) || "", signal });
  }
  const zip = await zipAt(blobs, keptHash(kept));
  if (!zip) return undefined;
  for await (const { path } of filesInZip(zip))
    if (isProviderDoc(path)) return storeDocsIn(blobs, address, filesInZip(zip), { ref, signal });
  throw new RegistryError("not-found", "This version was uploaded without its docs.");
}
