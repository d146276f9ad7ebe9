import type { Address } from "./address.ts";
import { checked } from "./json-file.ts";
import { isDeleted, isSigned, isWithdrawnByPerson, platformOf } from "./package-entry.ts";
import { readModuleFile, readProviderFile } from "./package-file.ts";
import type { PackageHeader, PackageVersion, Target, VersionError, Withdrawal } from "./package-schema.ts";
import { type Approval, moduleVersionSchema, providerVersionSchema } from "./package-schema.ts";
import { isJsonObject } from "./spelling.ts";
import { tombstoneOf } from "./tombstone.ts";
import { canonicalVersion, compareVersions, newestFirst, twinAmong, withoutBuild } from "./version.ts";
import type { Entry as Tombstone } from "./version-record.ts";

type Json = Record<string, unknown>;

/** A change that matters to users, as the audit log records it. */
export interface PackageChange {
  action: string;
  version?: string;
  detail?: string;
}

/** Sets fields in place. An undefined value removes its field. */
function assign(object: Json, fields: object): void {
  for (const [field, value] of Object.entries(fields)) {
    if (value === undefined) delete object[field];
    else object[field] = value;
  }
}

type Entry = Json & { version: string };

const hasVersion = (entry: unknown): entry is Entry => typeof (entry as Json | null | undefined)?.version === "string";
const numberOf = (version: string): string => withoutBuild(canonicalVersion(version) ?? "");

/** Entries, valid or not, by their version without its build metadata. */
class EntryIndex {
  oldest: Entry | undefined;
  readonly #byNumber = new Map<string, Entry[]>();

  constructor(entries: readonly Entry[]) {
    for (const entry of entries) this.add(entry);
  }

  add(entry: Entry): void {
    const entries = this.withNumberOf(entry.version);
    entries.push(entry);
    this.#byNumber.set(numberOf(entry.version), entries);
    if (!this.oldest || compareVersions(entry.version, this.oldest.version) < 0) this.oldest = entry;
  }

  withNumberOf(version: string): Entry[] {
    return this.#byNumber.get(numberOf(version)) ?? [];
  }
}

/**
 * Edits the parsed JSON of a package's file in place, so that unknown fields, invalid entries and
 * the order of everything survive. Each edit is safe to repeat on a file that another process changed.
 */
export class PackageEdit {
  readonly changes: PackageChange[] = [];
  readonly #kind: Address["kind"];
  #json: Json;
  /** Made when it is first needed, since a visit may add or amend thousands of versions. */
  #index: EntryIndex | undefined;

  constructor(kind: Address["kind"], json: unknown) {
    (kind === "provider" ? readProviderFile : readModuleFile)(json);
    this.#kind = kind;
    this.#json = json as Json;
  }

  get json(): Json {
    // The caller may change the entries.
    this.#index = undefined;
    return this.#json;
  }

  record(change: PackageChange): void {
    this.changes.push(change);
  }

  setHeader(fields: PackageHeader): void {
    const added = Object.entries(fields).filter(([field, value]) => value !== undefined && !(field in this.#json));
    // New fields go first, where a reader finds them and no other line gains a comma.
    this.#json = { ...Object.fromEntries(added), ...this.#json };
    assign(this.#json, fields);
  }

  /** The spelling of an entry, valid or not, that differs from a canonical version only in build metadata. */
  twinOf(version: string): string | undefined {
    return twinAmong(
      this.#indexed.withNumberOf(version).map((entry) => entry.version),
      version,
    );
  }

  /** Adds a version in its place, unless some spelling of it is there already. */
  addVersion(entry: PackageVersion): void {
    checked<PackageVersion>(this.#kind === "provider" ? providerVersionSchema : moduleVersionSchema, entry);
    if (this.#entriesOf(entry.version).length > 0) return;
    const versions = (this.#json.versions ?? []) as (Json | null)[];
    const isOlder = (other: unknown): boolean => hasVersion(other) && compareVersions(other.version, entry.version) < 0;
    const position = isOlder(this.#indexed.oldest) ? versions.findIndex(isOlder) : versions.length;
    const added = structuredClone(entry);
    this.#indexed.add(added);
    versions.splice(position, 0, added);
    this.#json.versions = versions;
    this.clearError(entry.version);
    const signer = "signer" in entry && entry.signer !== "none" ? `signed by ${entry.signer}` : undefined;
    const detail = [entry.imported && `imported from ${entry.imported.from}`, signer].filter(Boolean).join(", ");
    this.record({ action: "version-added", version: entry.version, detail: detail || undefined });
  }

  /** Sets fields of the entry with exactly this spelling. Targets are merged by platform. */
  amendVersion(spelling: string, fields: Partial<PackageVersion>): void {
    const { targets, ...others } = fields as { targets?: Target[] };
    for (const entry of this.#amendable(spelling)) {
      const before = JSON.stringify(entry);
      // Another process may have verified it meanwhile, and trust never goes back down.
      if ("signer" in fields && fields.signer === "none" && isSigned(entry)) continue;
      assign(entry, others);
      for (const target of targets ?? []) {
        const existing = entry.targets as Target[];
        const match = existing.find((other) => platformOf(other) === platformOf(target));
        if (!match) existing.push({ ...target });
        else if (match.shasum.toLowerCase() === target.shasum.toLowerCase()) assign(match, target);
      }
      if (JSON.stringify(entry) === before) continue;
      this.record({ action: "version-updated", version: spelling, detail: Object.keys(fields).join(", ") });
    }
  }

  /** Takes one platform from the entry with exactly this spelling. */
  removeTarget(spelling: string, platform: string): void {
    for (const entry of this.#amendable(spelling)) {
      entry.targets = (entry.targets as Target[]).filter((target) => platformOf(target) !== platform);
    }
  }

  /** Withdraws the entry with exactly this spelling. The crawler never overrides another's withdrawal, nor `verify` any. */
  withdraw(spelling: string, withdrawal: Withdrawal): void {
    for (const entry of this.#entriesOf(spelling).filter(({ version }) => version === spelling)) {
      const current = entry.withdrawn as Withdrawal | undefined;
      if (current && withdrawal.by === "crawler" && current.by !== "crawler") continue;
      if (current && withdrawal.by === "verify") continue;
      if (current?.deleted && withdrawal.by === "registry") continue;
      if (current?.reason === withdrawal.reason && current.by === withdrawal.by && !current.deleted) continue;
      entry.withdrawn = withdrawal;
      this.record({ action: "version-withdrawn", version: spelling, detail: withdrawal.reason });
    }
  }

  /** Makes a tombstone of every spelling of a version, or adds this one if there is none. */
  delete(tombstone: Tombstone): void {
    const { version, withdrawn } = tombstone;
    const entries = this.#entriesOf(version) as Tombstone[];
    if (!entries.some(isDeleted)) this.record({ action: "version-deleted", version, detail: withdrawn?.reason });
    const replaced = new Map<unknown, Tombstone>(
      entries.map((entry) => [entry, tombstoneOf(entry, withdrawn as Withdrawal, [tombstone])]),
    );
    const versions = ((this.#json.versions ?? []) as unknown[]).map((entry) => replaced.get(entry) ?? entry);
    const position = versions.findIndex((other) => hasVersion(other) && compareVersions(other.version, version) < 0);
    if (entries.length === 0) versions.splice(position < 0 ? versions.length : position, 0, structuredClone(tombstone));
    this.#json.versions = versions;
    this.#index = undefined;
    // An upstream's file has the address of a module that it passes on.
    if (isJsonObject(this.#json.passed_on)) delete this.#json.passed_on[canonicalVersion(version) ?? version];
  }

  /** Keeps the versions that this edit has added from clients, until someone approves them. `only` are canonical. */
  holdAdded(utc_time: string, only?: readonly string[]): void {
    for (const change of this.changes.filter(({ action }) => action === "version-added")) {
      if (only && !only.includes(canonicalVersion(change.version ?? "") ?? "")) continue;
      change.action = "version-held";
      for (const entry of this.#entriesOf(change.version ?? "")) entry.approval = { state: "pending", utc_time };
    }
  }

  /** Approves or rejects every spelling of a version. */
  review(version: string, approval: Approval): void {
    for (const entry of this.#entriesOf(version)) {
      entry.approval = approval;
      this.record({ action: `version-${approval.state}`, version: String(entry.version), detail: approval.reason });
    }
  }

  /** Takes back a person's withdrawal, in every spelling of the version. */
  reinstate(version: string, reason: string): void {
    for (const entry of this.#entriesOf(version)) {
      if (!isWithdrawnByPerson(entry as PackageVersion)) continue;
      delete entry.withdrawn;
      this.record({ action: "version-reinstated", version: String(entry.version), detail: reason });
    }
  }

  /** Takes back a withdrawal that the crawler made, or one that `verify` made for damage. */
  restore(spelling: string, by: "crawler" | "verify" = "crawler"): void {
    for (const entry of this.#entriesOf(spelling).filter(({ version }) => version === spelling)) {
      if ((entry.withdrawn as Withdrawal | undefined)?.by !== by) continue;
      delete entry.withdrawn;
      this.record({ action: "version-restored", version: spelling });
    }
  }

  /** Removes every spelling of a version. */
  removeVersion(version: string): void {
    const removed = new Set<unknown>(this.#entriesOf(version));
    if (removed.size === 0) return;
    this.#json.versions = (this.#json.versions as unknown[]).filter((entry) => !removed.has(entry));
    this.#index = undefined;
  }

  /** Records why a version is not listed. The same reason again changes nothing. */
  setError(error: VersionError): void {
    if (this.#entriesOf(error.version).length > 0) return;
    const errors = this.#errors();
    if (errors.some((other) => other?.version === error.version && other.message === error.message)) return;
    const others = errors.filter((other) => other?.version !== error.version);
    const position = others.findIndex((other) => typeof other?.version === "string" && newestFirst(error, other) < 0);
    this.#json.versions_errors = others.toSpliced(position < 0 ? others.length : position, 0, error);
    this.record({ action: "version-refused", version: error.version, detail: error.message });
  }

  clearError(version: string): void {
    const canonical = canonicalVersion(version) ?? version;
    const errors = this.#errors();
    const others = errors.filter((error) => (canonicalVersion(String(error?.version)) ?? error?.version) !== canonical);
    if (others.length < errors.length) assign(this.#json, { versions_errors: others.length > 0 ? others : undefined });
  }

  #errors(): (VersionError | null)[] {
    return (this.#json.versions_errors ?? []) as (VersionError | null)[];
  }

  /** What a crawl or a pull has found may be written after a deletion. It is then dropped, and the rest is not. */
  #amendable(spelling: string): Json[] {
    return this.#entriesOf(spelling).filter((entry) => entry.version === spelling && !isDeleted(entry));
  }

  #entriesOf(version: string): Json[] {
    const canonical = canonicalVersion(version);
    return this.#indexed.withNumberOf(version).filter((entry) => canonicalVersion(entry.version) === canonical);
  }

  get #indexed(): EntryIndex {
    this.#index ??= new EntryIndex(((this.#json.versions ?? []) as unknown[]).filter(hasVersion));
    return this.#index;
  }
}
