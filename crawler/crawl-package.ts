import { unknownPackage } from "../registry/catalog/catalog.ts";
import { type Address, formatAddress } from "../registry/domain/address.ts";
import { bannedVersions } from "../registry/domain/blacklist.ts";
import { type Deadline, withDeadline } from "../registry/domain/deadline.ts";
import { messageOf, quoted, RegistryError } from "../registry/domain/errors.ts";
import type { PackageChange } from "../registry/domain/package-edit.ts";
import type { ModuleVersion, PackageFile, ProviderVersion } from "../registry/domain/package-file.ts";
import { formatRepository, sameRepository } from "../registry/domain/repository.ts";
import { BLACKLIST_PATH } from "../registry/domain/tree-paths.ts";
import type { CrawlRecord } from "../registry/ports/crawl-store.ts";
import { editPackage } from "../registry/tree/edit-tree.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { hasIdentity, identityOf, locate, otherHostFor, repositoryNameFor } from "./locate.ts";
import { lostRepositoryError, withdrawLostRepository } from "./lost-repository.ts";
import { updateModule } from "./modules/update-module.ts";
import { followRename, updateProvider } from "./providers/update-provider.ts";
import { actorOf, type Run } from "./run.ts";
import type { Probe, Repository } from "./sources/github/model.ts";
import { deadlineOf } from "./sources/github/settings.ts";
import { type Drift, Visit, type VisitMode } from "./visit.ts";

export interface PackageOutcome {
  address: Address;
  changes: PackageChange[];
  drift: Drift[];
  /** Set when something could not be done. A refusal is a result, not a failure. */
  error?: unknown;
  /** The repository is gone or replaced, which `error` describes. */
  lost: boolean;
  /** Listed versions on another host, which were not checked. */
  foreign: number;
  lag?: number;
}

export interface CrawlHints extends VisitMode {
  probe?: Probe | "missing";
  /** Gives the fingerprint to remember if the visit completes. */
  fingerprint?(): Promise<string>;
}

export function factsOf({ id, description, stars, pushedAt }: Repository): Partial<CrawlRecord> {
  return { repositoryId: id, description: description?.slice(0, 500), stars, activeAt: pushedAt };
}

/** What a record keeps of how a visit went. */
export function visitFields(record: CrawlRecord | undefined, error: unknown, now: number): Partial<CrawlRecord> {
  const hasFailed = error !== undefined;
  return {
    visitedAt: now,
    problem: hasFailed ? messageOf(error) : undefined,
    failingSince: hasFailed ? (record?.failingSince ?? now) : undefined,
  };
}

/** Ties the file to its repository. The public registry's commands do so only for a package's first versions. */
export function pinIdentity(visit: Visit, repository: Repository): void {
  const { run, address, file } = visit;
  const identity = identityOf(run, address, file, repository);
  if (hasIdentity(file, identity) || (run.options.addOnly && file.versions.length > 0)) return;
  const before = repositoryNameFor(run, address, file);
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

export async function applyEdits({ run, address, edits }: Visit): Promise<PackageChange[]> {
  if (edits.length === 0) return [];
  return editPackage(run.ports, address, { actor: actorOf(run) }, (edit) => {
    for (const apply of edits) apply(edit);
  });
}

/** Returns an error if the repository is lost, or is not on GitHub. */
async function look(visit: Visit, record: CrawlRecord, probe: CrawlHints["probe"]): Promise<RegistryError | undefined> {
  const { run, address, file } = visit;
  if (file.published) {
    if (visit.mode.reindex) visit.reindexRefusal = "It is published by upload, and a version never changes.";
    return undefined;
  }
  const otherHost = otherHostFor(run, file);
  if (otherHost) {
    const message = `Its repository is on ${quoted(otherHost)}, which is not crawled. Its versions are served as recorded.`;
    return new RegistryError("invalid-file", message);
  }
  const name = repositoryNameFor(run, address, file);
  const location = await locate(
    run,
    name,
    file.repository_id ?? record.repositoryId,
    probe === "missing" ? probe : probe?.repository,
  );
  if (location.kind !== "found") {
    await withdrawLostRepository(visit, location);
    return lostRepositoryError(location);
  }
  const { repository } = location;
  Object.assign(record, factsOf(repository));
  const isOfThis =
    probe !== "missing" &&
    probe &&
    (probe.repository ? probe.repository.id === repository.id : sameRepository(name, repository));
  // GraphQL peels one level only, so a module's commits always come from git.
  const hasAllTags =
    isOfThis && probe.tags.length === probe.tagCount && (address.kind === "provider" || !probe.repository);
  let tags = hasAllTags ? probe.tags : await run.github.tags(repository);
  // That every tag is gone is not believed on git's word alone.
  if (tags.length === 0 && address.kind === "module" && visit.tended.some(({ withdrawn }) => !withdrawn)) {
    tags = await run.github.rest.tags(repository);
  }
  pinIdentity(visit, repository);
  if (address.kind === "module") await updateModule(visit as Visit<ModuleVersion>, repository, tags);
  else {
    followRename(visit as Visit<ProviderVersion>, name, repository);
    const saveMemory = (): Promise<void> =>
      run.ports.crawlStore.put([
        { ...record, fingerprint: undefined, memory: { ...record.memory, backlog: visit.memory.backlog } },
      ]);
    const probed = isOfThis ? probe.newestReleases : [];
    await updateProvider(visit as Visit<ProviderVersion>, address, repository, { tags, probed }, saveMemory);
  }
  return undefined;
}

/** A full audit downloads every zip while someone watches, and may rightly take days. */
function visitDeadline({ github, signal }: Run, { audit, maxChecks }: VisitMode): Deadline {
  const milliseconds = audit && maxChecks === undefined ? Infinity : deadlineOf(github.settings, "visit");
  return { what: "The check", milliseconds, signal };
}

async function crawl(run: Run, address: Address, hints: CrawlHints): Promise<PackageOutcome> {
  const { crawlStore, clock, tree } = run.ports;
  const key = formatAddress(address);
  const record: CrawlRecord = (await crawlStore.get([key])).get(key) ?? { address: key };
  const outcome: PackageOutcome = { address, changes: [], drift: [], lost: false, foreign: 0 };
  try {
    const file: PackageFile | undefined = await readPackage(tree, address);
    if (!file) return { ...outcome, error: unknownPackage(address) };
    if (hints.reindex && bannedVersions(run.settings.blacklist, address)?.[hints.reindex.version] !== undefined) {
      const error = new RegistryError(
        "conflict",
        `That version is blacklisted. Remove it from ${BLACKLIST_PATH} first.`,
      );
      return { ...outcome, error };
    }
    const { visit, lost } = await withDeadline(visitDeadline(run, hints), async (signal) => {
      const part = { ...run, signal, github: run.github.part(signal) };
      const visit = new Visit(part, address, file, structuredClone(record.memory ?? {}), hints);
      return { visit, lost: await look(visit, record, hints.probe) };
    });
    // What was finished is written even when other versions failed. Memory follows only once it is.
    outcome.changes = await applyEdits(visit);
    record.memory = visit.memory;
    Object.assign(outcome, { drift: visit.drift, foreign: visit.foreign, lag: visit.lag });
    if (visit.errors.length > 0) throw visit.errors[0];
    if (visit.reindexRefusal) return { ...outcome, error: new RegistryError("conflict", visit.reindexRefusal) };
    Object.assign(outcome, { error: lost, lost: lost !== undefined });
    const now = clock.now();
    Object.assign(record, { checkedAt: now }, visitFields(record, lost, now));
    if (!hints.reindex) record.retryAt = visit.retryAt;
    // Without a new probe the old fingerprint stands: if it is out of date, that costs one more visit.
    record.fingerprint = (await hints.fingerprint?.()) ?? record.fingerprint;
  } catch (error) {
    outcome.error = error;
    record.retryAt = clock.now();
    // A failed visit counts as a turn, or packages that always fail would take up the whole rotation.
    if (!run.signal.aborted) Object.assign(record, visitFields(record, error, clock.now()));
  }
  if (hints.audit) record.auditedAt = clock.now();
  await crawlStore.put([record]);
  return outcome;
}

const underWay = new WeakMap<object, Map<string, Promise<unknown>>>();

/**
 * Reads one package's repository in full, and writes what follows from it. Failures are reported in
 * the outcome. Within one process, visits to the same package take turns.
 */
export async function crawlPackage(run: Run, address: Address, hints: CrawlHints = {}): Promise<PackageOutcome> {
  const turns = underWay.get(run.ports) ?? new Map<string, Promise<unknown>>();
  underWay.set(run.ports, turns);
  const key = formatAddress(address);
  const earlier = turns.get(key);
  // A probe from before the wait may be older than what the earlier visit has just written.
  const start = (): Promise<PackageOutcome> => crawl(run, address, earlier ? { ...hints, probe: undefined } : hints);
  const turn = earlier ? earlier.then(start, start) : start();
  turns.set(key, turn);
  try {
    return await turn;
  } finally {
    if (turns.get(key) === turn) turns.delete(key);
  }
}
