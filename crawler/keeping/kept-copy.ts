import { isKeptInFull, keptFilesOf } from "../../registry/domain/kept-files.ts";
import type { PackageVersion } from "../../registry/domain/package-schema.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";

/** Whether all of a version's files are stored, or with `ignoresSpare` those that it cannot install without. */
export async function hasKeptCopy(
  blobs: Blobs,
  entry: PackageVersion,
  { ignoresSpare = false } = {},
): Promise<boolean> {
  if (!isKeptInFull(entry)) return false;
  for (const { sha256, isSpare } of keptFilesOf(entry)) {
    if (!(isSpare && ignoresSpare) && (await blobs.sizeOf(sha256)) === undefined) return false;
  }
  return true;
}
