import { pick } from "es-toolkit";
import { unknownPackage } from "../catalog/catalog.ts";
import { resolveProvider } from "../catalog/list-provider.ts";
import { describeState, stateOf } from "../catalog/version-state.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { type Bans, bannedVersions } from "../domain/blacklist.ts";
import { deprecationReasons } from "../domain/deprecation.ts";
import { EMPTY_KEYRING } from "../domain/keyring.ts";
import { invalidVersionsOf, type PackageFile, shownRepository } from "../domain/package-file.ts";
import type { PackageVersion } from "../domain/package-schema.ts";
import type { Loss } from "../domain/remembered.ts";
import { repositoryUrl } from "../domain/repository.ts";
import { isoTime } from "../domain/time.ts";
import type { TrustContext, UnsignedPolicy } from "../domain/trust.ts";
import { canonicalVersion, distinctVersions, newestFirst } from "../domain/version.ts";
import { isEntryLost } from "../domain/version-losses.ts";
import type { CrawlRecord } from "../ports/crawl-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { IndexReader } from "../ports/tree-index.ts";
import { describeGoneFile, LOSS_REMEDIES, type LossPorts } from "../tree/losses.ts";
import { crawlProblems } from "./crawl-problems.ts";
import { damageStatusOf } from "./damage-status.ts";
import { keyStatuses } from "./list-keys.ts";
import { readCompared } from "./shown-files.ts";
import type { PackageStatus, VersionStatus } from "./status-schema.ts";
import type { Verdict } from "./trust-badge.tsx";

export interface StatusPorts extends Pick<Ports, "tree" | "crawlStore" | "damage" | "clock">, LossPorts {
  index: Pick<IndexReader, "settings" | "ownerKeys">;
  policy: UnsignedPolicy;
}

function verdictOn(entry: PackageVersion, bans: Bans, trust: TrustContext): Verdict {
  if (!("targets" in entry)) return { ...describeState(stateOf(entry, bans)), commit: entry.commit };
  if (entry.targets.length === 0) return { state: "hidden", reason: "It has no platforms." };
  return { ...describeState(stateOf(entry, bans, trust)), signer: entry.signer === "none" ? undefined : entry.signer };
}

function versionStatuses(file: PackageFile, bans: Bans, trust: TrustContext, record?: CrawlRecord): VersionStatus[] {
  const { drift = {}, refusals = {}, ignoredTags = [], backlog = [] } = record?.memory ?? {};
  const statuses = new Map<string, VersionStatus>();
  for (const version of backlog) {
    statuses.set(version, {
      version,
      state: "waiting",
      reason: "It is listed once a crawl has checked it.",
      notes: [],
    });
  }
  for (const { version: spelling, message, code } of file.versions_errors) {
    const version = canonicalVersion(spelling) ?? spelling;
    const retryAt = Object.hasOwn(refusals, version) ? refusals[version]?.retryAt : undefined;
    const next_attempt = retryAt === undefined ? undefined : isoTime(retryAt);
    statuses.set(version, { version, state: "refused", reason: message, code, next_attempt, notes: [] });
  }
  for (const { version, reason } of invalidVersionsOf(file)) {
    statuses.set(version, { version, state: "invalid", reason, notes: [] });
  }
  const whyDeprecated = deprecationReasons(file.deprecations);
  for (const [version, entry] of distinctVersions(file.versions)) {
    const notes = [...(entry.notes ?? []), ...(drift[entry.version] ? [drift[entry.version] as string] : [])];
    const kept = "kept_shasums" in entry || "kept" in entry;
    const verdict = verdictOn({ ...entry, version }, bans, trust);
    const { discovered, provenance, imported, approval } = entry;
    const deprecated = verdict.state === "listed" ? whyDeprecated(version) : undefined;
    const place = "targets" in entry ? {} : pick(entry, ["tag", "directory"]);
    statuses.set(version, {
      version,
      ...verdict,
      ...place,
      discovered,
      kept,
      deprecated,
      provenance,
      imported,
      approval,
      notes,
    });
  }
  // A ban also applies to a version that was refused, or is not released yet.
  for (const version of Object.keys(bans ?? {})) {
    statuses.set(version, { version, ...describeState(stateOf({ version }, bans)), notes: [] });
  }
  const reason = `The tag is not a version such as ${file.tag_prefix ?? ""}v1.2.3.`;
  const ignored = ignoredTags.map((version): VersionStatus => ({ version, state: "ignored", reason, notes: [] }));
  return [...[...statuses.values()].sort(newestFirst), ...ignored];
}

function withLosses(statuses: VersionStatus[], losses: readonly Loss[]): VersionStatus[] {
  if (losses.length === 0) return statuses;
  const byVersion = new Map(statuses.map((status) => [status.version, status]));
  for (const loss of losses) {
    const [{ version }, reason] = [loss, LOSS_REMEDIES[loss.kind]];
    if (isEntryLost(loss)) byVersion.set(version, { version, state: "missing", reason, notes: [] });
    else byVersion.get(version)?.notes.push(reason);
  }
  return [...byVersion.values()].sort(newestFirst);
}

/** When a package was last checked, and why each of its tags is or is not listed. */
export async function packageStatus(ports: StatusPorts, address: Address): Promise<PackageStatus> {
  const { aliases, blacklist } = await ports.index.settings();
  const { target, keyring, bans } =
    address.kind === "provider"
      ? await resolveProvider(ports.index, address)
      : { target: address, keyring: EMPTY_KEYRING, bans: bannedVersions(blacklist, address) };
  const { file, losses, isGone } = await readCompared(ports, target);
  if (isGone && losses.length === 0) throw unknownPackage(address);
  const { hasSignedVersion, first_key_time, keyless_time } = file;
  const trust = { keyring, hasSignedVersion, first_key_time, keyless_time, policy: ports.policy };
  const record = (await ports.crawlStore.get([formatAddress(target)])).get(formatAddress(target));
  const problems = await crawlProblems(ports, formatAddress(target), file);
  const versions = versionStatuses(file, bans, trust, record);
  for (const damage of await ports.damage.of("packages", formatAddress(target))) {
    const status = versions.find(({ version }) => version === canonicalVersion(damage.version));
    status?.notes.push(damageStatusOf(damage).problem);
  }
  const timeOf = (milliseconds: number | undefined): string | null => (milliseconds ? isoTime(milliseconds) : null);
  return {
    address: formatAddress(target),
    kind: target.kind,
    repository: repositoryUrl(target, shownRepository(file), aliases),
    ...(file.published ? {} : pick(file, ["repository_host", "repository_kind", "directory", "tag_prefix"])),
    uploaded: file.published || undefined,
    last_checked: timeOf(record?.checkedAt),
    last_audited: timeOf(record?.auditedAt),
    problem: isGone ? describeGoneFile(losses) : record?.problem,
    repository_state: file.replaced_by ? "replaced" : record?.problem && record.isGone ? "gone" : undefined,
    failing_since: timeOf(record?.failingSince) ?? undefined,
    crawl_problems: file.published ? problems.filter(({ task }) => task === "docs") : problems,
    deprecations: file.deprecations,
    keys: keyStatuses(keyring, ports.clock.now()),
    versions: withLosses(versions, losses),
  };
}
