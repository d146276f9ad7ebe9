import type { Command } from "commander";
import { noop } from "es-toolkit";
import { withCurrentIndex } from "../../node/current-index.ts";
import { output } from "../../node/output.ts";
import { describeCounts, packageCounts, remarkOn } from "../../node/package-counts.ts";
import { hasPrivateWorkspace, inPrivateWorkspace, inWorkspaceOf } from "../../node/private-workspace.ts";
import { type LocalOptions, openWorkspace, type Workspace } from "../../node/workspace.ts";
import { formatTarget } from "../../registry/domain/access/grants.ts";
import { type Address, parseAddress, parseName } from "../../registry/domain/address.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import type { IndexTotals } from "../../registry/ports/tree-index.ts";
import { headingOf } from "../../registry/status/crawl-problems.ts";
import { describeDamage } from "../../registry/status/damage-status.ts";
import { type LoggedEvent, readAuditLog } from "../../registry/status/read-audit-log.ts";
import type { KeyStatus, PackageStatus, ProblemStatus, VersionStatus } from "../../registry/status/status-schema.ts";
import type { WholeStatus } from "../../registry/status/whole-status.ts";
import { openMirrorFolders } from "../../registry/storage/node/mirror-folders.ts";
import { servedTree } from "../../registry/tree/losses.ts";
import { treeReader } from "../../registry/tree/tree-reader.ts";
import { integerFrom, localCommand, settingOption } from "../options.ts";

function describeKey({ path, fingerprint, state, expires, reason }: KeyStatus): string {
  const details = [expires && `expiry ${expires.slice(0, 10)}`, reason, path].filter(Boolean).join(", ");
  return `Key ${fingerprint ?? "file"} is ${state} (${details})`;
}

function describeVersion(status: VersionStatus): string[] {
  const { version, state, trust, signer, commit, kept, reason, next_attempt, notes } = status;
  const facts = [
    trust,
    signer && `by ${signer}`,
    commit,
    kept && "(kept)",
    reason,
    next_attempt && `Next attempt: ${next_attempt}.`,
  ];
  const line = `  ${version.padEnd(16)} ${state.padEnd(12)} ${facts.filter(Boolean).join(" ")}`.trimEnd();
  return [line, ...notes.map((note) => `${" ".repeat(32)}Note: ${note}`)];
}

const since = (time: string | null | undefined): string => (time ? `, since ${time}` : "");

function describeProblem(status: ProblemStatus): string {
  const subject = status.address ? ` for ${status.address} ${status.version}` : "";
  return `${headingOf(status)}${subject}${since(status.since)}: ${status.problem}`;
}

function describePackage(status: PackageStatus): string[] {
  return [
    `${status.address}, a ${status.kind}${status.repository && ` from ${status.repository}`}`,
    `Last checked: ${status.last_checked ?? "never"}`,
    ...(status.problem ? [`Problem${since(status.failing_since)}: ${status.problem}`] : []),
    ...status.crawl_problems.map(describeProblem),
    ...status.keys.map(describeKey),
    ...(status.versions.length > 0 ? status.versions.flatMap(describeVersion) : ["It has no versions."]),
  ];
}

function describeRegistry(status: WholeStatus): string[] {
  const { totals, private_totals: own, last_sweep: sweep, failing, invalid_files, keys, queued, kept } = status;
  return [
    `${totals.providers} providers with ${totals.providerVersions} versions, ${totals.modules} modules with ${totals.moduleVersions}`,
    ...(own.providers + own.modules > 0
      ? [`Of those, private: ${own.providers} providers and ${own.modules} modules`]
      : []),
    status.closed
      ? "The registry is closed: every package needs permission."
      : "The registry is open: anyone may read the packages that are not private.",
    sweep
      ? `Last sweep: ${new Date(sweep.startedAt).toISOString()}, ${sweep.packages - sweep.skipped} packages in ${Math.round(sweep.milliseconds / 1000)} s and ${sweep.requests} requests`
      : "Last sweep: never",
    ...status.crawl_problems.map(describeProblem),
    ...Object.entries(sweep?.quota ?? {}).map(
      ([name, { remaining, limit }]) => `GitHub quota (${name}): ${remaining} of ${limit}`,
    ),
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

type StatusFlags = LocalOptions & { unsigned: UnsignedPolicy; json?: boolean };

async function showPackage(address: Address, flags: StatusFlags): Promise<void> {
  const { packageStatus } = await import("../../registry/status/package-status.ts");
  // From the tree itself, which for one package is quicker than bringing the index up to date.
  const status = await inWorkspaceOf(flags, address, ({ ports }) =>
    packageStatus({ ...ports, index: treeReader(servedTree(ports)), policy: flags.unsigned }, address),
  );
  output.result(status, () => describePackage(status), flags.json);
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

async function showRegistry(flags: StatusFlags): Promise<void> {
  const { registryStatus } = await import("../../registry/status/registry-status.ts");
  const { wholeStatus } = await import("../../registry/status/whole-status.ts");
  const status = await inWholeRegistry(flags, async (workspaces) => {
    const statuses = [];
    for (const { ports, ...workspace } of workspaces) {
      // The status names the invalid files that indexing would log.
      const quiet = { ...workspace, ports: { ...ports, log: { info: noop, warn: noop, error: noop } } };
      statuses.push({ ports, status: await withCurrentIndex(quiet, ({ index }) => registryStatus(ports, index)) });
    }
    return wholeStatus(statuses, (await workspaces[0].privacy.read()).isClosed);
  });
  output.result(status, () => describeRegistry(status), flags.json);
}

function describeEvent({ id, time, actor, action, subject, version, detail }: LoggedEvent): string {
  const what = `${action} ${subject}${version ? ` ${version}` : ""}${detail ? `: ${detail}` : ""}`;
  return `${String(id ?? "-").padStart(10)}  ${time.slice(0, 19)}Z  ${actor}  ${what}`;
}

async function log(text: string | undefined, flags: LocalOptions & { limit: number; before?: number }): Promise<void> {
  const target = text ? (text.includes("/") ? parseAddress(text) : parseName(text, "namespace")) : undefined;
  const { limit, before } = flags;
  const events = await inWholeRegistry(flags, (workspaces) => {
    const logs = workspaces.map(({ ports, state }) => ({ ...ports, mirrors: openMirrorFolders(state.folder) }));
    return readAuditLog(logs, { subject: target && formatTarget(target), limit, before });
  });
  output.list(events, describeEvent, "Nothing is recorded.");
  const last = events[limit - 1]?.id;
  if (last) output.hint(`For older events, add --before ${last}.`);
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
  localCommand(
    program,
    "status [address]",
    "say how the registry is doing, or why each tag of a package is or is not listed",
  )
    .addOption(settingOption("unsigned"))
    .option("--json", "print JSON, as on a pipe")
    .action((text, flags) => (text === undefined ? showRegistry(flags) : showPackage(parseAddress(text), flags)));
  localCommand(program, "log [subject]", "show who changed what and when, newest first, for a namespace or an address")
    .option("--limit <n>", "how many events", integerFrom(1, 1_000_000), 50)
    .option("--before <id>", "only events older than this one", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .action(log);
  localCommand(program, "index", "build the index ahead of time; `serve` also does so by itself").action(buildIndex);
}
