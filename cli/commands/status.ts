import type { Command } from "commander";
import { withCurrentIndex } from "../../node/current-index.ts";
import { output } from "../../node/output.ts";
import { describeCounts, packageCounts, remarkOn } from "../../node/package-counts.ts";
import { hasPrivateWorkspace, inPrivateWorkspace } from "../../node/private-workspace.ts";
import { type LocalOptions, openWorkspace, type Workspace } from "../../node/workspace.ts";
import type { OutputOf } from "../../registry/admin/administration.ts";
import { describeDeprecation } from "../../registry/domain/deprecation.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import type { Provenance } from "../../registry/domain/package-schema.ts";
import type { IndexTotals } from "../../registry/ports/tree-index.ts";
import { headingOf } from "../../registry/status/crawl-problems.ts";
import { describeDamage } from "../../registry/status/damage-status.ts";
import { originFacts } from "../../registry/status/describe-origin.ts";
import { describeQuota, type HostStatus } from "../../registry/status/host-status.ts";
import type { LoggedEvent } from "../../registry/status/read-audit-log.ts";
import { conditionOf } from "../../registry/status/remedies.ts";
import type { KeyStatus, PackageStatus, ProblemStatus, VersionStatus } from "../../registry/status/status-schema.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, integerFrom, localCommand, settingOption } from "../options.ts";

function describeKey({ path, fingerprint, state, expires, reason }: KeyStatus): string {
  const details = [expires && `expiry ${expires.slice(0, 10)}`, reason, path].filter(Boolean).join(", ");
  return `Key ${fingerprint ?? "file"} is ${state} (${details})`;
}

function describeProvenance({ publisher, repository, ref, commit, pipeline }: Provenance): string {
  const facts = [
    repository && `from ${repository}`,
    ref && `on ${ref}`,
    commit && `at ${commit}`,
    pipeline && `in ${pipeline}`,
  ];
  return [`Published by ${publisher}`, ...facts.filter(Boolean)].join(", ");
}

function describeVersion(status: VersionStatus): string[] {
  const { version, state, trust, signer, commit, kept, reason, next_attempt, deprecated, provenance, approval } =
    status;
  const facts = [
    trust,
    signer && `by ${signer}`,
    status.tag,
    commit,
    kept && "(kept)",
    reason,
    next_attempt && `Next attempt: ${next_attempt}.`,
  ];
  const line = `  ${version.padEnd(16)} ${state.padEnd(12)} ${facts.filter(Boolean).join(" ")}`.trimEnd();
  const details = [
    deprecated && `Deprecated: ${deprecated}`,
    provenance && describeProvenance(provenance),
    approval?.state === "approved" && `Approved by ${approval.by}: ${approval.reason}`,
    ...status.notes.map((note) => `Note: ${note}`),
  ];
  return [line, ...details.flatMap((detail) => (detail ? " ".repeat(32) + detail : []))];
}

const since = (time: string | null | undefined): string => (time ? `, since ${time}` : "");

function describeProblem(status: ProblemStatus): string {
  const subject = status.address ? ` for ${status.address} ${status.version}` : "";
  return `${headingOf(status)}${subject}${since(status.since)}: ${status.problem}`;
}

function describePackage(status: PackageStatus): string[] {
  const condition = conditionOf(status);
  return [
    `${status.address}, a ${status.kind}${status.repository && ` from ${status.repository}`}`,
    ...Object.entries(originFacts(status)).flatMap(([name, value]) => (value ? `${name}: ${value}` : [])),
    status.upstream
      ? `These are the versions on record here. ${status.upstream} may list more.`
      : status.uploaded
        ? "Its versions are uploaded."
        : `Last checked: ${status.last_checked ?? "never"}`,
    ...(condition ? [`${condition.heading}${since(condition.since)}. ${condition.text}`] : []),
    ...status.crawl_problems.map(describeProblem),
    ...(status.deprecations ?? []).map((deprecation) => describeDeprecation(status.kind, deprecation)),
    ...status.keys.map(describeKey),
    ...(status.versions.length > 0 ? status.versions.flatMap(describeVersion) : ["It has no versions."]),
  ];
}

function describeHost(status: HostStatus): string {
  const { host, kind, requests, problem } = status;
  const quota = describeQuota(status);
  return `Host ${host} (${kind}): ${requests} requests in the newest sweep.${quota && ` Quota left: ${quota}.`}${problem ? ` Failing: ${problem}` : ""}`;
}

function describeRegistry(status: OutputOf<"registryStatus">): string[] {
  const { totals, private_totals: own, last_sweep: sweep, failing, invalid_files, keys, queued, kept } = status;
  return [
    `${totals.providers} providers with ${totals.providerVersions} versions, ${totals.modules} modules with ${totals.moduleVersions}`,
    ...(own && own.providers + own.modules > 0
      ? [`Of those, private: ${own.providers} providers and ${own.modules} modules`]
      : []),
    ...(status.upstreams ?? []).map(
      ({ host, providers, modules }) => `Also from ${host}: ${providers} providers and ${modules} modules`,
    ),
    status.closed
      ? "The registry is closed: every package needs permission."
      : "The registry is open: anyone may read the packages that are not private.",
    sweep
      ? `Last sweep: ${new Date(sweep.startedAt).toISOString()}, ${sweep.packages - sweep.skipped} packages in ${Math.round(sweep.milliseconds / 1000)} s and ${sweep.requests} requests`
      : "Last sweep: never",
    ...status.crawl_problems.map(describeProblem),
    ...(status.hosts ?? []).map(describeHost),
    `Kept copies: ${describeBytes(kept.bytes)}`,
    ...(kept.wishes > 0 ? [`${kept.wishes} versions that clients asked for wait for a crawl to copy them.`] : []),
    ...(queued > 0 ? [`${queued} visits are queued.`] : []),
    ...failing.map((one) => `Failing${since(one.since)}: ${one.address}: ${one.problem}`),
    ...status.failing_docs.map(describeProblem),
    ...invalid_files.map((one) => `Invalid${one.private ? ", in the private tree" : ""}: ${one.path}: ${one.problem}`),
    ...status.damage.map((one) => `Damaged${since(one.since)}: ${describeDamage(one)}`),
    ...(status.damaged_versions > status.damage.length
      ? [`${status.damaged_versions} versions are damaged in all.`]
      : []),
    ...status.missing.map(({ address, problem }) => `Missing: ${address}: ${problem}`),
    ...keys.map(describeKey),
  ];
}

async function showPackage(address: string, flags: AdminFlags): Promise<void> {
  const status = await administer(flags, (admin) => admin.packageStatus({ address }));
  output.result(status, () => describePackage(status));
}

/** Works with the public workspace and any private one, both open at once. */
async function inWholeRegistry<T>(
  flags: LocalOptions,
  work: (all: [Workspace, ...Workspace[]]) => Promise<T>,
): Promise<T> {
  using workspace = await openWorkspace(flags);
  if (!hasPrivateWorkspace(workspace)) return await work([workspace]);
  return await inPrivateWorkspace(workspace, (own) => work([workspace, own]));
}

async function showRegistry(flags: AdminFlags): Promise<void> {
  const status = await administer(flags, (admin) => admin.registryStatus());
  output.result(status, () => describeRegistry(status));
}

function describeEvent({ id, time, actor, action, subject, version, detail }: LoggedEvent): string {
  const what = `${action} ${subject}${version ? ` ${version}` : ""}${detail ? `: ${detail}` : ""}`;
  return `${String(id ?? "-").padStart(10)}  ${time.slice(0, 19)}Z  ${actor}  ${what}`;
}

async function log(text: string | undefined, flags: AdminFlags & { limit: number; before?: number }): Promise<void> {
  const { MOST_EVENTS } = await import("../../registry/admin/operations/overview.ts");
  const subject = text && (await import("../../registry/admin/managed-package.ts")).parseSubject(text);
  let { limit: wanted, before } = flags;
  await administer(flags, async (admin) => {
    do {
      const limit = Math.min(wanted, MOST_EVENTS);
      const { events } = await admin.auditLog({ subject, limit, before });
      if (events.length > 0 || wanted === flags.limit) output.list(events, describeEvent, "Nothing is recorded.");
      [wanted, before] = [wanted - limit, events[limit - 1]?.id];
    } while (wanted > 0 && before);
  });
  if (before) output.hint(`For older events, add --before ${before}.`);
}

async function buildIndex(flags: LocalOptions): Promise<void> {
  await inWholeRegistry(flags, async ([shared, own]) => {
    const start = performance.now();
    const totalsIn = (workspace: Workspace): Promise<IndexTotals> =>
      withCurrentIndex(workspace, ({ index }) => index.totals());
    const counts = packageCounts(await totalsIn(shared), own && (await totalsIn(own)));
    const milliseconds = Math.round(performance.now() - start);
    const remark = await remarkOn(counts, shared);
    output.info(`Indexed ${describeCounts(counts)} in ${milliseconds} ms.${remark}`, { ...counts, milliseconds });
  });
}

export function statusCommands(program: Command): void {
  adminCommand(
    program,
    "status [address]",
    "say how the registry is doing, or why each tag of a package is or is not listed",
  )
    .addOption(settingOption("unsigned"))
    .action((text, flags) => (text === undefined ? showRegistry(flags) : showPackage(text, flags)));
  adminCommand(program, "log [subject]", "show who changed what and when, newest first, for a namespace or an address")
    .option("--limit <n>", "how many events", integerFrom(1, 1_000_000), 50)
    .option("--before <id>", "only events older than this one", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .action(log);
  localCommand(program, "index", "build the index ahead of time; `serve` also does so by itself").action(buildIndex);
}
