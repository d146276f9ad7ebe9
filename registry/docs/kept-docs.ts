import type { Address } from "../domain/address.ts";
import { keptHash } from "../domain/kept-files.ts";
import { tagOf } from "../domain/monorepo.ts";
import type { ModuleVersion } from "../domain/package-schema.ts";
import type { Blobs } from "../ports/blobs.ts";
import { storeDocs } from "./read-source.ts";

/** Stores the docs in a module's kept archive, and returns their hash. Undefined when no archive is kept here. */
export async function storeKeptDocs(
  blobs: Blobs,
  address: Address,
  entry: ModuleVersion,
  signal: AbortSignal,
): Promise<string | undefined> {
  const archive = entry.kept === undefined ? undefined : await blobs.open(keptHash(entry.kept));
  const ref = entry.commit ?? tagOf(entry);
  return archive && storeDocs(blobs, address, { archive, ref, root: entry.kept_root ?? "", signal });
}
