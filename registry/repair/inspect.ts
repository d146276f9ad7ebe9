import type { Blobs, CheckOptions, FileCondition } from "../ports/blobs.ts";
import type { LostFile } from "../ports/damage-store.ts";
import { type StoredVersion, VERIFY_ACTOR } from "./collection.ts";
/** What a look at the files has found so far, by hash. */
export type Suspects = ReadonlyMap<string, LostFile["condition"]>;

export interface Inspection {
  version: StoredVersion;
  lost: LostFile[];
  /** Every file that clients need is stored, and none is known to be damaged. */
  isUsable: boolean;
}

async function sizeIn(stores: readonly Blobs[], sha256: string): Promise<number | undefined> {
  for (const blobs of stores) {
    const size = await blobs.sizeOf(sha256);
    if (size !== undefined) return size;
  }
  return undefined;
}

async function checkIn(stores: readonly Blobs[], sha256: string, options: CheckOptions): Promise<FileCondition> {
  const conditions: FileCondition[] = [];
  for (const blobs of stores) conditions.push(await blobs.check(sha256, options));
  const [first = "missing", ...others] = conditions.filter((condition) => condition !== "missing");
  // A damaged file that stays in place hides a whole one in a later store.
  return options.setAside && others.includes("whole") ? "whole" : first;
}

/**
 * Finds a version's damaged and missing files. Hashing is left to `hashFiles`, except for a file that is suspected or
 * has the wrong size, and for a version that is about to be listed again.
 */
export async function inspect(
  stores: readonly Blobs[],
  version: StoredVersion,
  suspects: Suspects,
  options: CheckOptions,
): Promise<Inspection> {
  const { files, withdrawn, awaitsFiles } = version;
  const sizes = new Map<string, number | undefined>();
  for (const { sha256 } of files) sizes.set(sha256, await sizeIn(stores, sha256));
  const needed = files.filter(({ isSpare }) => !isSpare);
  const mayReturn = awaitsFiles && needed.every(({ sha256 }) => sizes.get(sha256) !== undefined);
  // Withdrawing a version is how an operator accepts that its files are gone.
  const isGivenUp = withdrawn !== undefined && withdrawn.by !== VERIFY_ACTOR && withdrawn.by !== "crawler";
  const inspection: Inspection = { version, lost: [], isUsable: needed.length > 0 };
  for (const { name, sha256, size: recorded, isOptional, isSpare } of files) {
    const [size, suspected] = [sizes.get(sha256), suspects.get(sha256)];
    const isDoubted = suspected || mayReturn || (recorded ?? size) !== size;
    const condition = size === undefined ? "missing" : isDoubted ? await checkIn(stores, sha256, options) : "whole";
    if (condition === "whole") continue;
    if (!isSpare) inspection.isUsable = false;
    // Clients are sent to a stored file for as long as it is there.
    if (condition === "damaged" && options.setAside && (await sizeIn(stores, sha256)) !== undefined)
      inspection.version = { ...version, hasFallback: false };
    if (condition === "damaged") inspection.lost.push({ name, sha256, condition });
    else if (!isGivenUp && (suspected || !isOptional))
      inspection.lost.push({ name, sha256, condition: suspected ?? condition });
  }
  return inspection;
}
