import { isEqual, omitBy, uniq } from "es-toolkit";
import { textIn } from "./bytes.ts";
import { RegistryError } from "./errors.ts";
import { keptHash, keptReference } from "./kept-files.ts";
import { isDeleted } from "./package-entry.ts";
import type { Withdrawal } from "./package-schema.ts";
import { isJsonObject } from "./spelling.ts";
import { canonicalVersion, withoutBuild } from "./version.ts";
import type { Entry } from "./version-record.ts";

// A deleted version keeps its entry, as a tombstone that never changes. `deleted_files` lists what the entry used to
// name, so that any state which gets the tombstone can remove them. Entries are taken as they stand, valid or not.

/** The fields that lead to a version's files, or may quote them. */
const isAboutFiles = (_: unknown, field: PropertyKey): boolean =>
  /^(kept\w*|repacked_from|prefer_git|location|notes)$/i.test(String(field));

/** The hash of each file that may be stored for an entry, or was before it was deleted. */
export function filesOfEntry(entry: Entry): string[] {
  const named = JSON.stringify(entry).matchAll(/"(?:kept\w*|repacked_from|shasum)":"(?:sha256:)?([0-9a-f]{64})"/gi);
  const deleted = Array.isArray(entry.deleted_files) ? entry.deleted_files.map(String).map(keptHash) : [];
  return uniq([
    ...deleted.filter((hash) => /^[0-9a-f]{64}$/.test(hash)),
    ...Array.from(named, ([, hash = ""]) => hash.toLowerCase()),
  ]);
}

function withoutFiles(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutFiles);
  if (!isJsonObject(value)) return value;
  const fields = omitBy(value, isAboutFiles);
  for (const part of ["targets", "signing"]) if (part in fields) fields[part] = withoutFiles(fields[part]);
  return fields;
}

/** Whether an entry is deleted and leads to no file. One that was marked by hand may still do so. */
export function isTombstone(entry: Entry): boolean {
  return isDeleted(entry) && isEqual(withoutFiles(entry), entry);
}

/** `others` are further entries of the version, whose files go too. */
export function tombstoneOf(entry: Entry, withdrawn: Withdrawal, others: readonly Entry[] = []): Entry {
  const files = uniq([entry, ...others].flatMap(filesOfEntry)).map(keptReference);
  return { ...(withoutFiles(entry) as Entry), withdrawn, ...(files.length > 0 && { deleted_files: files }) };
}

export class DeletedVersion extends RegistryError {
  constructor(name: string, version: string) {
    super("conflict", `${name} ${version} was deleted, and its number is never used again. Use a new version.`);
  }
}

const numberOf = (version: string): string => withoutBuild(canonicalVersion(version) ?? version);

type Numbered = { version: string; withdrawn?: Withdrawal };

/** The tombstone of a version, or for a new version that of one which clients cannot tell from it. */
export function tombstoneFor(entries: readonly Numbered[], version: string): Numbered | undefined {
  if (!entries.some(isDeleted)) return undefined;
  const alike = entries.filter((entry) => numberOf(entry.version) === numberOf(version));
  const own = alike.filter((entry) => canonicalVersion(entry.version) === canonicalVersion(version));
  return (own.length > 0 ? own : alike).find(isDeleted);
}

/** Call it before anything is stored for a version. */
export function requireNotDeleted(name: string, entries: readonly Numbered[], version: string): void {
  const tombstone = tombstoneFor(entries, version);
  if (tombstone) throw new DeletedVersion(name, tombstone.version);
}

/** Whether a package's file may have a tombstone. Searching is quicker than parsing. */
export function mayHaveTombstone(file: Uint8Array | undefined): boolean {
  return file !== undefined && /"deleted"\s*:\s*true/i.test(textIn(file) ?? "");
}

/** Refuses an edit that changes or drops a tombstone, or adds an entry for its number. */
export function requireTombstonesKept(name: string, before: readonly Entry[], after: readonly Entry[]): void {
  for (const tombstone of before.filter(isDeleted)) {
    const { version } = tombstone;
    const spellings = new Set(before.map((entry) => entry.version));
    const alike = after.filter((entry) => numberOf(entry.version) === numberOf(version));
    const same = alike.filter((entry) => entry.version === version);
    // A deletion that is finished may list more files.
    const isKept = same.some(
      (entry) =>
        isEqual(entry, tombstone) || isEqual(entry, tombstoneOf(tombstone, entry.withdrawn as Withdrawal, [entry])),
    );
    const isTaken = alike.some((entry) => !spellings.has(entry.version) && !isDeleted(entry));
    if (!isKept || !same.some(isDeleted) || isTaken) throw new DeletedVersion(name, version);
  }
}
