import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { inWorkspacesOf } from "../../node/private-workspace.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { headingOf } from "../../registry/status/crawl-problems.ts";
import type { RegistryStatus } from "../../registry/status/registry-status.ts";
import type { KeyStatus, PackageStatus, ProblemStatus, VersionStatus } from "../../registry/status/status-schema.ts";
import { localCommand, settingOption } from "../options.ts";

function describeKey({ path, fingerprint, state, expires, reason }: KeyStatus): string {
  const details = [expires && `expiry ${expires.slice(0, 10)}`, reason, path].filter(Boolean).join(", ");
  return `Key ${fingerprint ?? "file"} is ${state} (${details})`;
}

function describeVersion(status: VersionStatus): string {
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
  return [line, ...notes.map((note) => `${" ".repeat(32)}Note: ${note}`)].join("\n");
}

const since = (time: string | null | undefined): string => (time ? `, since ${time}` : "");

function describeProblem(status: ProblemStatus): string {
  const subject = status.address ? ` for ${status.address} ${status.version}` : "";
  return `${headingOf(status)}${subject}${since(status.since)}: ${status.problem}`;
}

function describePackage(status: PackageStatus): string {
  return [
    `${status.address}, a ${status.kind} from ${status.repository}`,
    `Last checked: ${status.last_checked ?? "never"}`,
    ...(status.problem ? [`Problem${since(status.failing_since)}: ${status.problem}`] : []),
    ...status.crawl_problems.map(describeProblem),
    ...status.keys.map(describeKey),
    ...(status.versions.length > 0 ? status.versions.map(describeVersion) : ["It has no versions."]),
  ].join("\n");
}

function describeRegistry(status: RegistryStatus): string {
  const { totals, last_sweep: sweep, failing, invalid_files, keys, queued } = status;
  return [
    `${totals.providers} providers with ${totals.providerVersions} versions, ${totals.modules} modules with ${totals.moduleVersions}`,
    sweep
      ? `Last sweep: ${new Date(sweep.startedAt).toISOString()}, ${sweep.packages - sweep.skipped} packages in ${Math.round(sweep.milliseconds / 1000)} s and ${sweep.requests} requests`
      : "Last sweep: never",
    ...status.crawl_problems.map(describeProblem),
    ...Object.entries(sweep?.quota ?? {}).map(
      ([name, { remaining, limit }]) => `GitHub quota (${name}): ${remaining} of ${limit}`,
    ),
    ...(queued > 0 ? [`${queued} visits are queued.`] : []),
    ...failing.map((one) => `Failing${since(one.since)}: ${one.address}: ${one.problem}`),
    ...status.failing_docs.map(describeProblem),
    ...invalid_files.map(({ path, problem }) => `Invalid: ${path}: ${problem}`),
    ...keys.map(describeKey),
  ].join("\n");
}

async function status(
  addressText: string | undefined,
  flags: LocalOptions & { unsigned: UnsignedPolicy; json?: boolean },
): Promise<void> {
  const address = addressText === undefined ? undefined : parseAddress(addressText);
  const { statusOfPackage, statusOfRegistry } = await import("../../node/status.ts");
  await inWorkspacesOf(flags, address, async (workspace) => {
    if (address) {
      const found = await statusOfPackage(workspace, address, flags.unsigned);
      return output.result(found, () => describePackage(found), flags.json);
    }
    const found = { ...(await statusOfRegistry(workspace)), private: workspace.ports.isPrivate };
    output.result(found, () => (found.private ? "\nPrivate: " : "") + describeRegistry(found), flags.json);
  });
}

export function statusCommand(program: Command): void {
  localCommand(
    program,
    "status [address]",
    "say how the registry is doing, or why each tag of a package is or is not listed",
  )
    .addOption(settingOption("unsigned"))
    .option("--json", "print JSON, as on a pipe")
    .action(status);
}
