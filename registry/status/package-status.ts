import { unknownPackage } from "../catalog/catalog.ts";
import { scopeOf } from "../catalog/list-provider.ts";
import { type Address, formatAddress, type ModuleAddress, type ProviderAddress } from "../domain/address.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import type { Keyring } from "../domain/keyring.ts";
import { type PackageFile, type PackageVersion, shownRepository } from "../domain/package-file.ts";
import { repositoryUrl } from "../domain/repository.ts";
import { isoTime } from "../domain/time.ts";
import { isServed, standingOf, type UnsignedPolicy } from "../domain/trust.ts";
import { canonicalVersion, distinctVersions, newestFirst } from "../domain/version.ts";
import { NEAR_EXPIRY } from "../keys/inspect-key.ts";
import type { CrawlRecord } from "../ports/crawl-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { IndexReader } from "../ports/tree-index.ts";
import { readModule, readProvider } from "../tree/read-tree.ts";
import { crawlProblems } from "./crawl-problems.ts";
import type { KeyStatus, PackageStatus, VersionStatus } from "./status-schema.ts";

export interface StatusPorts extends Pick<Ports, "tree" | "crawlStore" | "clock"> {
  index: Pick<IndexReader, "settings" | "ownerKeys">;
  policy: UnsignedPolicy;
}

type Verdict = Pick<VersionStatus, "state" | "trust" | "signer" | "commit" | "reason">;

interface Subject<V extends PackageVersion = PackageVersion> {
  target: Address;
  file: PackageFile<V>;
  keys: KeyStatus[];
  banReason(version: string): string | undefined;
  verdictOn(entry: V): Verdict;
}

export function keyStatuses({ keys, unreadable }: Keyring, now: number): KeyStatus[] {
  const readable = keys.map(({ path, fingerprint, expiresAt, revoked, retired, reason }): KeyStatus => {
    const left = (expiresAt ?? Infinity) - now;
    const byAge = left <= 0 ? "expired" : left < NEAR_EXPIRY ? "expiring" : "active";
    const state = revoked ? "revoked" : retired ? "retired" : byAge;
    return { path, fingerprint, state, reason, expires: expiresAt === undefined ? undefined : isoTime(expiresAt) };
  });
  return [...readable, ...unreadable.map((path): KeyStatus => ({ path, state: "unreadable" }))];
}

async function providerSubject(ports: StatusPorts, address: ProviderAddress): Promise<Subject | undefined> {
  const { target, keyring, banReason } = await scopeOf(ports.index, address);
  const file = await readProvider(ports.tree, target);
  if (!file) return undefined;
  function verdictOn(entry: NonNullable<typeof file>["versions"][number]): Verdict {
    if (entry.targets.length === 0) return { state: "hidden", reason: "It has no platforms." };
    const standing = standingOf(entry, {
      keyring,
      hasSignedVersion: file?.hasSignedVersion ?? false,
      policy: ports.policy,
    });
    const signer = entry.signer === "none" ? undefined : entry.signer;
    return isServed(standing)
      ? { state: "listed", trust: standing.kind, signer }
      : { state: standing.kind, signer, reason: standing.reason };
  }
  return { target, file, keys: keyStatuses(keyring, ports.clock.now()), banReason, verdictOn };
}

async function moduleSubject(ports: StatusPorts, address: ModuleAddress): Promise<Subject | undefined> {
  const file = await readModule(ports.tree, address);
  const banned = bannedVersions((await ports.index.settings()).blacklist, address);
  return (
    file && {
      target: address,
      file,
      keys: [],
      banReason: (version) => banned?.[version],
      verdictOn: (entry) => ({
        state: entry.withdrawn ? "withdrawn" : "listed",
        commit: "commit" in entry ? entry.commit : undefined,
        reason: entry.withdrawn?.reason,
      }),
    }
  );
}

function versionStatuses(subject: Subject, banned: Record<string, string>, record?: CrawlRecord): VersionStatus[] {
  const { file, banReason, verdictOn } = subject;
  const { drift = {}, refusals = {}, ignoredTags = [] } = record?.memory ?? {};
  const statuses = new Map<string, VersionStatus>();
  for (const { version: spelling, message, code } of file.versions_errors) {
    const version = canonicalVersion(spelling) ?? spelling;
    const retryAt = Object.hasOwn(refusals, version) ? refusals[version]?.retryAt : undefined;
    const next_attempt = retryAt === undefined ? undefined : isoTime(retryAt);
    statuses.set(version, { version, state: "refused", reason: message, code, next_attempt, notes: [] });
  }
  for (const version of file.invalidVersions) {
    statuses.set(version, {
      version,
      state: "invalid",
      reason: "Its entry is invalid. `validate` says why.",
      notes: [],
    });
  }
  for (const [version, entry] of distinctVersions(file.versions)) {
    const notes = [...(entry.notes ?? []), ...(drift[entry.version] ? [drift[entry.version] as string] : [])];
    const kept = "kept_shasums" in entry || "kept" in entry;
    statuses.set(version, { version, ...verdictOn(entry), discovered: entry.discovered, kept, notes });
  }
  for (const version of new Set([...statuses.keys(), ...Object.keys(banned)])) {
    const reason = banReason(version);
    if (reason !== undefined) statuses.set(version, { version, state: "blacklisted", reason, notes: [] });
  }
  const ignored = ignoredTags.map(
    (version): VersionStatus => ({
      version,
      state: "ignored",
      reason: "The tag is not a version such as v1.2.3.",
      notes: [],
    }),
  );
  return [...[...statuses.values()].sort(newestFirst), ...ignored];
}

/** When a package was last checked, and why each of its tags is or is not listed. */
export async function packageStatus(ports: StatusPorts, address: Address): Promise<PackageStatus> {
  const subject = await (address.kind === "provider" ? providerSubject(ports, address) : moduleSubject(ports, address));
  if (!subject) throw unknownPackage(address);
  const { target, file, keys } = subject;
  const { aliases, blacklist } = await ports.index.settings();
  const record = (await ports.crawlStore.get([formatAddress(target)])).get(formatAddress(target));
  const problems = await crawlProblems(ports, formatAddress(target));
  const timeOf = (milliseconds: number | undefined): string | null => (milliseconds ? isoTime(milliseconds) : null);
  return {
    address: formatAddress(target),
    kind: target.kind,
    repository: repositoryUrl(target, shownRepository(file), aliases),
    last_checked: timeOf(record?.checkedAt),
    last_audited: timeOf(record?.auditedAt),
    problem: record?.problem,
    failing_since: timeOf(record?.failingSince) ?? undefined,
    crawl_problems: file.published ? problems.filter(({ task }) => task === "docs") : problems,
    keys,
    versions: versionStatuses(subject, bannedVersions(blacklist, target) ?? {}, record),
  };
}
