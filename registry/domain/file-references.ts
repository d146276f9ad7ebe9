import { asciiIn } from "./bytes.ts";
import { unlessThrown } from "./errors.ts";
import { keptFilesOf, keptHash } from "./kept-files.ts";
import { isDeleted, lacksApproval } from "./package-entry.ts";
import type { PackageVersion } from "./package-schema.ts";
import { entriesIn } from "./remembered.ts";
import { canonicalVersion } from "./version.ts";

/** `held` is by a version that is pending or rejected. `deleted` is by a tombstone, and keeps no file. */
export type FileUse = "open" | "held" | "deleted";

/** One mention of a stored file. */
export interface FileReference {
  sha256: string;
  /** Of the file in the tree that mentions it, or that has the package. */
  path: string;
  /** Canonical. Empty if it is not known, as in an invalid file. */
  version: string;
  use: FileUse;
}

export type NamedFile = Omit<FileReference, "path">;

/** Most imported versions name none, and indexing must see that at once. */
function namesFiles(entry: PackageVersion): boolean {
  if (entry.deleted_files) return true;
  if (!("targets" in entry)) return entry.kept !== undefined;
  if ((entry.kept_shasums ?? entry.kept_signature) !== undefined) return true;
  return entry.targets.some((target) => (target.kept ?? target.signing) !== undefined);
}

export function filesNamedBy(entries: readonly PackageVersion[]): NamedFile[] {
  return entries.filter(namesFiles).flatMap((entry) => {
    const use = isDeleted(entry) ? "deleted" : lacksApproval(entry) ? "held" : "open";
    const deleted = use === "deleted" ? (entry.deleted_files ?? []).map(keptHash) : [];
    const version = canonicalVersion(entry.version) ?? "";
    const hashes = new Set([...keptFilesOf(entry).map(({ sha256 }) => sha256), ...deleted]);
    return Array.from(hashes, (sha256): NamedFile => ({ sha256, version, use }));
  });
}

function hashesIn(text: string): Set<string> {
  return new Set(Array.from(text.matchAll(/(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])/gi), ([hash]) => hash.toLowerCase()));
}

/** Whatever looks like a hash in a file of the tree, which may be invalid or in another encoding. */
export function filesMentionedIn(bytes: Uint8Array): NamedFile[] {
  const text = asciiIn(bytes);
  const named = entriesIn(unlessThrown(() => JSON.parse(text))).flatMap((entry) => {
    const [version, use] = [canonicalVersion(entry.version) ?? "", isDeleted(entry) ? "deleted" : "open"] as const;
    return Array.from(hashesIn(JSON.stringify(entry)), (sha256): NamedFile => ({ sha256, version, use }));
  });
  const others = hashesIn(text);
  for (const { sha256 } of named) others.delete(sha256);
  return [...named, ...Array.from(others, (sha256): NamedFile => ({ sha256, version: "", use: "open" }))];
}
