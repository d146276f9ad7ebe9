import type { RememberedVersion } from "../domain/remembered.ts";

/** The versions and keys that this registry has written into its tree. An edit adds to them through the outbox. */
export interface RememberedVersions {
  of(paths: readonly string[], options?: { withEntries?: boolean }): Promise<RememberedVersion[]>;
  /** The next files after this path that have a version which is not dismissed, in path order. */
  pathsAfter(path: string, limit: number): Promise<string[]>;
  /** Those of every file whose path starts so, with their entries. */
  under(prefix: string): Promise<RememberedVersion[]>;
  /** Adds those that are not remembered yet, and tombstones in any case. */
  add(versions: readonly RememberedVersion[]): Promise<void>;
  /** Every withdrawal, revocation and retirement, with its entry. */
  withdrawals(): Promise<RememberedVersion[]>;
  /** Replaces those that are remembered. */
  put(versions: readonly RememberedVersion[]): Promise<void>;
  remove(paths: readonly string[]): Promise<void>;
  /** Packages that were changed before versions were remembered, as the audit log names them, and `keys:SCOPE`. */
  earlierSubjects(limit: number): Promise<string[]>;
  /** Adds the versions found in those packages' files, and takes the packages off that list. */
  adopt(subjects: readonly string[], versions: readonly RememberedVersion[]): Promise<void>;
}
