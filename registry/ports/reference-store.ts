import type { FileReference } from "../domain/file-references.ts";
import type { DocsKey } from "./docs-store.ts";

/** What the state knows of who refers to each stored file. The index has the tree's references. */
export interface ReferenceStore {
  /** By the versions that the state remembers. */
  remembered(hashes: readonly string[]): Promise<FileReference[]>;
  /** The next paths that have a remembered tombstone. */
  deletedPaths(after: string, limit: number): Promise<string[]>;

  /** Notes the references of versions that are not remembered, such as those that `sync` or `git pull` brought. */
  addSeen(references: readonly FileReference[]): Promise<void>;
  /** By the versions that were noted so, and are still not remembered. The tree may have lost them. */
  seen(hashes: readonly string[]): Promise<FileReference[]>;

  /** By the partition's own docs records, or else that upstream's. It is complete once no manifest is unread. */
  docs(hashes: readonly string[], upstream?: string): Promise<(DocsKey & { sha256: string })[]>;
  /** The manifests whose bundle is not on record. */
  unreadManifests(limit: number, upstream?: string): Promise<string[]>;
  /** The bundle is undefined for a manifest that is gone or damaged. */
  addManifests(manifests: readonly { manifest: string; bundle?: string }[]): Promise<void>;
  /** Forgets the manifests that no docs record names. */
  pruneManifests(): Promise<void>;

  /** Since when these files of a store have been seen with no reference. */
  unusedSince(store: string, hashes: readonly string[]): Promise<Map<string, number>>;
  /** Says which files have no reference, of all after `after` and up to `last`. A file that had none keeps its time. */
  markUnused(
    store: string,
    range: { after: string; last: string },
    hashes: readonly string[],
    now: number,
  ): Promise<void>;
  /** Takes a mark that is no later than the time. Returns false if there is none, as after `reserve`. */
  takeUnused(store: string, sha256: string, time: number): Promise<boolean>;
  /** Starts the grace period of these files again. For whoever relies on a stored file that nothing names yet. */
  reserve(hashes: readonly string[]): Promise<void>;
}
