import { unknownPackage } from "../registry/catalog/catalog.ts";
import { type Address, formatAddress } from "../registry/domain/address.ts";
import { type Deadline, withDeadline } from "../registry/domain/deadline.ts";
import { messageOf, quoted, RegistryError } from "../registry/domain/errors.ts";
import type { PackageChange } from "../registry/domain/package-edit.ts";
import { isDeleted } from "../registry/domain/package-entry.ts";
import type { PackageFile } from "../registry/domain/package-file.ts";
import type { ModuleVersion, PackageHeader, ProviderVersion } from "../registry/domain/package-schema.ts";
import { formatRepository, otherHostOf, sameRepository } from "../registry/domain/repository.ts";
import { BLACKLIST_PATH, packagePath } from "../registry/domain/tree-paths.ts";
import { canonicalVersion } from "../registry/domain/version.ts";
import type { CrawlRecord } from "../registry/ports/crawl-store.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { recoverPackage } from "../registry/tree/recover-tree.ts";
import { allTags } from "./all-tags.ts";
import { logPackageHealth } from "./lasting-failure.ts";
import { identityOf, locate, originOf } from "./locate.ts";
import { RepositoryGone, withdrawLostRepository } from "./lost-repository.ts";
import { admitNewTags } from "./modules/admit-new-tags.ts";
import { recheckModule } from "./modules/recheck-module.ts";
import { hasSameHistory } from "./modules/same-history.ts";
import { forgeFlagFor } from "./naming.ts";
import { updateProvider } from "./providers/update-provider.ts";
import { requireTrueRename } from "./reused-id.ts";
import { isBanned, type Run } from "./run.ts";
import type { Probe, Repository } from "./sources/model.ts";
import type { SourceSession } from "./sources/session.ts";
import { deadlineOf } from "./sources/source.ts";
import { type Drift, Visit, type VisitMode } from "./visit.ts";

export interface PackageOutcome {
  address: Address;
  changes: PackageChange[];
  drift: Drift[];
  /** Set when something could not be done. A refusal is a result, not a failure. */
  error?: unknown;
  /** The repository is gone or replaced, which `error` describes. */
  lost: boolean;
  /** It was stopped by the run's signal, or by an outage that another package met. */
  isInterrupted?: boolean;
  /** Listed versions on another host, which were not checked. */
  foreign: number;
  /** The listed versions that were checked. */
  rechecked?: string[];
  lag?: number;
}

export interface VisitOptions extends VisitMode {
  probe?: Probe | "missing";
  /** A digest of the probe and of all else outside the package's file that could change what a visit finds. */
  inputs?: string;
}

export async function fingerprintOf(run: Run, address: Address, inputs: string): Promise<string> {
  return `${inputs} ${(await run.ports.tree.read(packagePath(address)))?.stamp}`;
}

export function factsOf({ id, description, stars, pushedAt }: Repository): Partial<CrawlRecord> {
  return { repositoryId: id, description: description?.slice(0, 500), stars, activeAt: pushedAt };
}

function noteVisit(record: CrawlRecord, error: unknown, now: number): void {
  record.visitedAt = now;
  record.problem = error === undefined ? undefined : messageOf(error);
  record.isGone = error instanceof RepositoryGone || undefined;
  record.failingSince = error === undefined ? undefined : (record.failingSince ?? now);
}

export function emptyOutcome(address: Address): PackageOutcome {
  return { address, changes: [], drift: [], lost: false, foreign: 0 };
}

/** Notes a failure in the session and the record. Returns whether the work had been stopped anyway. */
export function noteFailure(
  run: Run,
  session: SourceSession | undefined,
  record: CrawlRecord,
  error: unknown,
): boolean {
  const isInterrupted = (session ?? run).signal.aborted;
  session?.noteError(error);
  record.retryAt = run.ports.clock.now();
  // A failed visit counts as a visit, or packages that always fail would take up the whole rotation.
  if (!isInterrupted) noteVisit(record, error, record.retryAt);
  return isInterrupted;
}

/** Ties the file to its repository. The public registry's commands do so only for a package's first versions. */
export function pinIdentity(visit: Visit, repository: Repository): void {
  const { run, address, file, name: before } = visit;
  const identity = identityOf(run, visit.source, address, file, repository);
  const isRecorded = Object.entries(identity).every(([field, value]) => file[field as keyof PackageHeader] === value);
  if (isRecorded || (run.options.addOnly && file.versions.length > 0)) return;
  visit.edits.unshift((edit) => {
    edit.setHeader(identity);
    if (!sameRepository(before, repository)) {
      edit.record({
        action: "repository-moved",
        detail: `${formatRepository(before)} to ${formatRepository(repository)}`,
      });
    }
  });
}

async function readRepository(visit: Visit, probe: VisitOptions["probe"]): Promise<void> {
  const { run, client, address, record, name, repositoryId: id } = visit;
  const location = await locate(run, client, { name, id }, probe === "missing" ? probe : probe?.repository);
  if (location.kind !== "found") return withdrawLostRepository(visit, location);

  const { repository } = location;
  await requireTrueRename(visit, repository);
  Object.assign(record, factsOf(repository));
  const isOfThis =
    probe !== "missing" &&
    probe &&
    (probe.repository ? probe.repository.id === repository.id : sameRepository(name, repository));
  // GraphQL peels one level only, so a module's commits always come from git.
  const hasAllTags =
    isOfThis && probe.tags.length === probe.tagCount && (address.kind === "provider" || !probe.repository);
  // A webhook may have brought a visit since, which has seen newer tags.
  const isCurrent = hasAllTags && (probe.listedAt ?? Infinity) >= (record.visitedAt ?? 0);
  let tags = isCurrent ? probe.tags : await allTags(visit, repository);
  // An empty listing would withdraw every version, so the API must confirm it.
  if (tags.length === 0 && address.kind === "module" && visit.maintained.some(({ withdrawn }) => !withdrawn))
    tags = (await client.gitApi?.tags(repository)) ?? tags;
  const isKnownByHistory = repository.id === undefined && address.kind === "module";
  if (isKnownByHistory && !(await hasSameHistory(visit as Visit<ModuleVersion>, repository, tags)))
    return withdrawLostRepository(visit, { kind: "replaced", replacement: repository });
  pinIdentity(visit, repository);
  if (address.kind === "module") {
    await admitNewTags(visit as Visit<ModuleVersion>, repository, tags);
    if (!visit.mode.reindex) await recheckModule(visit as Visit<ModuleVersion>, repository, tags);
    return;
  }
  const probed = isOfThis ? probe.newestReleases : [];
  await updateProvider(visit as Visit<ProviderVersion>, address, repository, tags, probed);
}

/** A full audit downloads every zip while someone watches, and may rightly take days. */
function visitDeadline({ source, signal }: SourceSession, { audit, maxChecks }: VisitMode): Deadline {
  const milliseconds = audit && maxChecks === undefined ? Infinity : deadlineOf(source, "visit");
  return { what: "The check", milliseconds, signal };
}

function whyNotReindexed(run: Run, address: Address, file: PackageFile, version: string): string | undefined {
  if (isBanned(run, address, version)) return `That version is blacklisted. Remove it from ${BLACKLIST_PATH} first.`;
  if (file.versions.some((entry) => isDeleted(entry) && canonicalVersion(entry.version) === version))
    return "That version was deleted, and its number takes no content again.";
  return file.published ? "It is published by upload, and a version never changes." : undefined;
}

function notCrawledError({ sources }: Run, file: PackageFile): RegistryError | undefined {
  const host = otherHostOf(file, sources[0].url) ?? "";
  const scheme = file.repository?.startsWith("http:") ? "http" : "https";
  const flag = forgeFlagFor(host, { kind: file.repository_kind, scheme });
  const message = `Its repository is on ${quoted(host)}, which is not crawled. Its versions are served as recorded. To crawl it, give ${flag}.`;
  return file.published ? undefined : new RegistryError("invalid-file", message);
}

async function crawl(run: Run, address: Address, options: VisitOptions): Promise<PackageOutcome> {
  const { crawlStore, clock, tree } = run.ports;
  const key = formatAddress(address);
  const record: CrawlRecord = (await crawlStore.get([key])).get(key) ?? { address: key };
  const outcome = emptyOutcome(address);
  let session: SourceSession | undefined;

  try {
    const taken = await recoverPackage(run.ports, address);
    const file: PackageFile | undefined = await readPackage(tree, address);
    if (!file) return { ...outcome, error: unknownPackage(address) };
    // No tag may take the number of an upload that the tree has lost.
    file.invalidVersions = [...file.invalidVersions, ...taken];
    const refusal = options.reindex && whyNotReindexed(run, address, file, options.reindex.version);
    if (refusal) return { ...outcome, error: new RegistryError("conflict", refusal) };

    const origin = originOf(run, address, file);
    let visit: Visit | undefined;
    if (origin) {
      session = origin.session;
      await run.keepBudget.open();
      const ports = { ...run.ports, blobs: run.keepBudget.counting(run.ports.blobs) };
      visit = await withDeadline(visitDeadline(session, options), async (signal) => {
        const visit = new Visit({ ...run, ports, signal }, origin, address, file, record, options);
        outcome.changes = visit.changes;
        await readRepository(visit, options.probe);
        return visit;
      });
      // What was finished is written even when other versions failed. The memory is updated only after that.
      await visit.save();
      record.memory = visit.memory;
      Object.assign(outcome, {
        drift: visit.drift,
        rechecked: visit.rechecked,
        foreign: visit.foreign,
        lag: visit.lag,
      });
      if (visit.errors.length > 0 || visit.postponed) throw visit.errors[0] ?? visit.postponed;
      if (visit.reindexRefusal) return { ...outcome, error: new RegistryError("conflict", visit.reindexRefusal) };
    }

    const lost = visit ? visit.lost : notCrawledError(run, file);
    Object.assign(outcome, { error: lost, lost: lost !== undefined });
    record.checkedAt = clock.now();
    noteVisit(record, lost, record.checkedAt);
    if (!options.reindex) record.retryAt = visit?.retryAt;
    // Without a new probe the old fingerprint is kept: if it is out of date, that costs one more visit.
    if (options.inputs) record.fingerprint = await fingerprintOf(run, address, options.inputs);
    // The repository may come back just as the old fingerprint has it.
    else if (lost) record.fingerprint = undefined;
  } catch (error) {
    Object.assign(outcome, { error, isInterrupted: noteFailure(run, session, record, error) });
  }
  // An outage is told once, for the sweep as a whole.
  if (session && !session.signal.aborted) await logPackageHealth(run.ports, record, outcome.lost);
  if (options.audit) record.auditedAt = clock.now();
  await crawlStore.put([record]);
  return outcome;
}

const underWay = new WeakMap<object, Map<string, Promise<unknown>>>();

/**
 * Reads one package's repository in full, and writes what follows from it. Failures are reported in
 * the outcome. Within one process, visits to the same package take turns.
 */
export async function crawlPackage(run: Run, address: Address, options: VisitOptions = {}): Promise<PackageOutcome> {
  const turns = underWay.get(run.ports) ?? new Map<string, Promise<unknown>>();
  underWay.set(run.ports, turns);
  const key = formatAddress(address);
  const earlier = turns.get(key);
  // A probe from before the wait may be older than what the earlier visit has just written.
  const start = (): Promise<PackageOutcome> =>
    crawl(run, address, earlier ? { ...options, probe: undefined } : options);
  const turn = earlier ? earlier.then(start, start) : start();
  turns.set(key, turn);
  try {
    return await turn;
  } finally {
    if (turns.get(key) === turn) turns.delete(key);
  }
}
