import type { KeptFile } from "../domain/kept-files.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import type { Withdrawal } from "../domain/package-schema.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { Ports } from "../ports/ports.ts";
/** A version, as far as its stored files go. */
export interface StoredVersion {
  /** As its entry spells it. */
  version: string;
  files: (KeptFile & {
    /** It may never have been stored here, or have been removed on purpose. */
    isOptional?: boolean;
  })[];
  /** Clients can get what is not stored from elsewhere, or are not offered it. */
  hasFallback: boolean;
  /** It was uploaded with another state folder, whose server may share the tree and still have its files. */
  isForeign?: boolean;
  withdrawn?: Withdrawal;
  /** It was withdrawn for want of its files, and is listed again when they are whole. */
  awaitsFiles?: boolean;
  remedy: string;
}

/** Versions whose files are stored and repaired in the same way: a partition's packages, its docs, or an upstream's. */
export interface Collection {
  name: string;
  /** Their log and their damage store. */
  ports: Pick<Ports, "damage" | "clock" | "log" | "isPrivate">;
  /** A file may be in any of them. */
  stores: readonly Blobs[];
  /** Its packages. */
  subjects(): AsyncIterable<string>;
  /** Empty for a package that is gone. */
  versionsOf(subject: string): Promise<StoredVersion[]>;
  /** Fetches the versions' missing files again, or sees that they will be. */
  fetch(subject: string, versions: readonly StoredVersion[]): Promise<void>;
  /** Absent where versions cannot be withdrawn. */
  edit?(subject: string, change: (edit: PackageEdit) => void): Promise<unknown>;
  /** Drops the cached answers that may name a file which is gone. */
  refresh?(subject: string): Promise<void>;
}

/** Who the audit log names, and who a version is withdrawn `by` while its files are not whole. */
export const VERIFY_ACTOR = "verify";
