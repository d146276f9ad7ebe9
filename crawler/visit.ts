import type { Address } from "../registry/domain/address.ts";
import type { RegistryError } from "../registry/domain/errors.ts";
import type { PackageChange, PackageEdit } from "../registry/domain/package-edit.ts";
import type { PackageFile } from "../registry/domain/package-file.ts";
import type { PackageVersion, VersionError } from "../registry/domain/package-schema.ts";
import { type Refusal, sameVersion } from "../registry/domain/refusal.ts";
import type { RepositoryName } from "../registry/domain/repository.ts";
import { isoTime, SECOND } from "../registry/domain/time.ts";
import { canonicalVersion, distinctVersions } from "../registry/domain/version.ts";
import { type BackOff, type CrawlMemory, type CrawlRecord, ONLY_KEPT } from "../registry/ports/crawl-store.ts";
import type { VisitPurpose } from "../registry/ports/crawl-tasks.ts";
import { editPackage } from "../registry/tree/edit-tree.ts";
import { HistoryAllowance } from "./history-allowance.ts";
import { hasKeptCopy } from "./keeping/kept-copy.ts";
import type { Origin } from "./locate.ts";
import { actorOf, isBanned, type Run } from "./run.ts";
import { isFailure, type SourceError } from "./sources/errors.ts";
import type { Source, SourceClient } from "./sources/source.ts";

const SAVE_EVERY = 10 * SECOND;

export interface VisitMode extends VisitPurpose {
  /** The most listed versions whose files may be downloaded. */
  maxChecks?: number;
  /** Listed versions that an attempt has checked before it was cut short, by their spellings. */
  rechecked?: ReadonlySet<string>;
}

/** Something listed that is no longer on its host as it was recorded. */
export interface Drift {
  version: string;
  reason: string;
  withdrawn: boolean;
}

/** Collects what one reading of a repository finds. Its edits are written together, or in a long visit every few seconds. */
export class Visit<V extends PackageVersion = PackageVersion> {
  edits: ((edit: PackageEdit) => void)[] = [];
  /** What the edits that are written so far have changed. */
  readonly changes: PackageChange[] = [];
  readonly history = new HistoryAllowance();
  readonly errors: unknown[] = [];
  readonly drift: Drift[] = [];
  readonly rechecked: string[] = [];
  /** When to come back even if nothing seems to have changed. */
  retryAt?: number;
  /** The longest time that a newly listed release waited. */
  lag?: number;
  /** Why the version to reindex did not pass. */
  reindexRefusal?: string;
  /** Listed versions whose files are on another host, and so were not checked. */
  foreign = 0;
  /** Why a version whose downloads keep failing was left alone. The visit then still counts as failed. */
  postponed?: SourceError;
  /** Set if the repository is gone or replaced. */
  lost?: RegistryError;
  readonly source: Source;
  /** Stops with the run's signal. */
  readonly client: SourceClient;
  /** The repository's name as recorded, which may be out of date. */
  readonly name: RepositoryName;
  readonly tagPrefix: string | undefined;
  /** A copy of the record's, which replaces it once the edits are written. */
  readonly memory: CrawlMemory;
  /** The refusals in the package's file, by canonical version. */
  readonly recordedErrors: ReadonlyMap<string | undefined, VersionError>;
  #checks = 0;
  #savedAt: number;

  constructor(
    readonly run: Run,
    origin: Origin,
    readonly address: Address,
    readonly file: PackageFile<V>,
    readonly record: CrawlRecord,
    readonly mode: VisitMode = {},
  ) {
    this.source = origin.session.source;
    this.client = this.source.connect(origin.session, run.signal);
    this.name = origin.name;
    this.tagPrefix = origin.tagPrefix;
    this.memory = structuredClone(record.memory ?? {});
    this.recordedErrors = new Map(file.versions_errors.map((error) => [canonicalVersion(error.version), error]));
    this.#savedAt = this.now;
  }

  get repositoryId(): number | undefined {
    return this.file.repository_id ?? this.record.repositoryId;
  }

  get now(): number {
    return this.run.ports.clock.now();
  }

  /** Listed versions that the crawler keeps checking. A person's withdrawal and the blacklist are left alone. */
  get maintained(): V[] {
    if (this.run.options.addOnly) return [];
    // One that is unlisted for damage is copied like a listed one. `verify` lists it again once its files are whole.
    return this.file.versions
      .map((entry) =>
        entry.withdrawn?.by === "verify" && this.isWished(entry) ? { ...entry, withdrawn: undefined } : entry,
      )
      .filter(({ version, withdrawn }) => (!withdrawn || withdrawn.by === "crawler") && !this.isBanned(version));
  }

  /** Whether to keep what the gate downloads. A reindexed version that had a kept copy gets one again. */
  get keepsArchives(): boolean {
    const replaced = this.mode.reindex && distinctVersions(this.file.versions).get(this.mode.reindex.version);
    return this.run.keepBudget.keepsUnasked || (!!replaced && ("kept_shasums" in replaced || "kept" in replaced));
  }

  isBanned(version: string): boolean {
    return isBanned(this.run, this.address, version);
  }

  /** Runs one version's work, so that its failure spares the others. */
  async attempt(work: () => Promise<void>): Promise<void> {
    const MAX_ERRORS = 3;
    const mayBeOutage = this.errors.some((error) =>
      isFailure(error, "timeout", "unreachable", "bad-credentials", "rate-limited"),
    );
    if (this.errors.length >= MAX_ERRORS || (mayBeOutage && this.errors.length > 1)) return;
    try {
      this.run.signal.throwIfAborted();
      await work();
      if (this.now - this.#savedAt >= SAVE_EVERY) await this.save();
    } catch (error) {
      this.errors.push(error);
    }
  }

  /** As `attempt`, for a listed version. A long audit goes on from where it was stopped. */
  async recheck({ version }: V, work: () => Promise<void>): Promise<void> {
    if (this.mode.rechecked?.has(version)) return;
    await this.attempt(async () => {
      await work();
      this.rechecked.push(version);
    });
  }

  /** Writes the edits so far. */
  async save(): Promise<void> {
    const { run, address } = this;
    this.#savedAt = this.now;
    await run.keepBudget.save();
    const edits = this.edits.splice(0);
    if (edits.length === 0) return;
    const changes = await editPackage(run.ports, address, { actor: actorOf(run) }, (edit) => {
      for (const apply of edits) apply(edit);
    }).catch((error: unknown) => {
      // The visit must not end as if they were written.
      this.edits = [...edits, ...this.edits];
      throw error;
    });
    for (const change of changes) this.changes.push(change);
  }

  isWished({ version }: V): boolean {
    return this.mode.wished?.includes(canonicalVersion(version) ?? "") === true;
  }

  /** Notes the new versions that this visit had no room to check, and asks for another visit if there are any. */
  leaveWaiting(versions: readonly string[], until = this.now): void {
    this.memory.backlog = versions.length > 0 ? [...versions] : undefined;
    if (versions.length > 0) this.retryBy(until);
  }

  /** By the `audit` command. The one in the background checks only a few versions. */
  get isFullAudit(): boolean {
    return this.mode.audit === true && this.mode.maxChecks === undefined;
  }

  get hasChecksLeft(): boolean {
    return this.#checks < (this.mode.maxChecks ?? Infinity);
  }

  /** Whether the budget allows downloading one more listed version. */
  mayCheck(): boolean {
    return this.#checks++ < (this.mode.maxChecks ?? Infinity);
  }

  retryBy(time: number): void {
    this.retryAt = Math.min(time, this.retryAt ?? Infinity);
  }

  #errorOf(version: string, { message, code }: Refusal): VersionError {
    return { version, message, utc_time: isoTime(this.now), code };
  }

  /** The back-off of a version whose refusal is in the package's file, and rested on the same inputs. */
  earlierRefusal(version: string, inputs: string): BackOff | undefined {
    const earlier = this.memory.refusals?.[version];
    return earlier?.inputs === inputs && this.recordedErrors.has(version) && !this.mode.reindex ? earlier : undefined;
  }

  /** Without a back-off, the next visit checks the version again. */
  refuse(spelling: string, refusal: Refusal, backOff?: BackOff): void {
    const version = canonicalVersion(spelling) ?? "";
    this.memory.refusals ??= {};
    if (backOff) this.memory.refusals[version] = backOff;
    else delete this.memory.refusals[version];
    if (this.mode.reindex) this.reindexRefusal = refusal.message;
    const isRecorded = ({ version, message }: VersionError): boolean =>
      version === spelling && message === refusal.message;
    // Versions are checked newest first. In reverse, each is inserted at the head of the list.
    if (!this.file.versions_errors.some(isRecorded))
      this.edits.unshift((edit) => edit.setError(this.#errorOf(spelling, refusal)));
  }

  /** Of versions that differ only in build metadata, the first to be added is listed. */
  add(entry: V): void {
    const { reindex } = this.mode;
    const version = canonicalVersion(entry.version) ?? "";
    delete this.memory.refusals?.[version];
    delete this.memory.drift?.[entry.version];
    this.edits.push((edit) => {
      const twin = reindex ? undefined : edit.twinOf(version);
      if (twin) return edit.setError(this.#errorOf(entry.version, sameVersion(twin)));
      if (reindex) {
        edit.removeVersion(entry.version);
        edit.record({ action: "version-reindexed", version: entry.version, detail: reindex.reason });
      }
      edit.addVersion(entry);
    });
  }

  amend(entry: V, fields: Partial<V>): void {
    this.edits.push((edit) => edit.amendVersion(entry.version, fields));
  }

  /** The version is on its host as recorded. */
  confirm(entry: V): void {
    delete this.memory.drift?.[entry.version];
    if (entry.withdrawn) this.edits.push((edit) => edit.restore(entry.version));
  }

  /** The version has changed on its host, but still installs. */
  recordDrift(entry: V, reason: string): void {
    this.confirm(entry);
    this.memory.drift = { ...this.memory.drift, [entry.version]: reason };
    this.drift.push({ version: entry.version, reason, withdrawn: false });
  }

  /** The version is certainly gone or changed. A kept copy goes on being served; without one it is withdrawn. */
  async withdrawUnlessKept(entry: V, reason: string): Promise<void> {
    const isServed = await hasKeptCopy(this.run.ports.blobs, entry, { ignoresSpare: true });
    if (isServed) return this.recordDrift(entry, `${reason} ${ONLY_KEPT}`);
    this.withdraw(entry, reason, "crawler");
  }

  /** A later visit may take back a withdrawal by the `crawler`, but not one by the `registry`. */
  withdraw(entry: V, reason: string, by: "crawler" | "registry"): void {
    this.drift.push({ version: entry.version, reason, withdrawn: true });
    const withdrawal = { reason, utc_time: isoTime(this.now), by };
    this.edits.push((edit) => edit.withdraw(entry.version, withdrawal));
  }

  hasKeptCopy(entry: V): Promise<boolean> {
    return hasKeptCopy(this.run.ports.blobs, entry);
  }
}
