import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { GitHubOptions } from "../../node/workspace.ts";
import { type Address, parseAddress } from "../../registry/domain/address.ts";
import { nameVersions, parseVersion } from "../../registry/domain/version.ts";
import { administer } from "../administer.ts";
import { decisionCommand, gitHubCommand, reasonOption } from "../options.ts";

type Flags = GitHubOptions & { reason: string };

async function withdraw(address: string, version: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.withdraw({ address, version, reason: flags.reason }));
  output.info(`${done.package} ${done.version} is withdrawn. \`reinstate\` lists it again.`, done);
}

async function reinstate(address: Address, version: string, flags: Flags): Promise<void> {
  const { reinstateAndCheck } = await import("../../node/repair/reinstate.ts");
  if (!(await reinstateAndCheck(address, version, flags))) process.exitCode = 1;
}

async function forget(address: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.forgetVersions({ address, reason: flags.reason }));
  const versions = nameVersions(done.versions);
  output.info(`No longer reported as missing: ${done.package} ${versions}. The numbers stay taken.`, done);
}

async function forgetKeys(namespace: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.forgetKeyFiles({ namespace, reason: flags.reason }));
  const paths = done.paths.join(", ");
  output.info(`No longer reported as missing: ${paths}. Revocations and retirements stay in force.`, done);
}

async function reindex(address: Address, version: string, flags: Flags): Promise<void> {
  const { reindexVersion } = await import("../../node/crawl/crawl.ts");
  if (!(await reindexVersion(address, version, flags))) process.exitCode = 1;
}

async function allow(address: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.allowUnsigned({ address, reason: flags.reason }));
  output.info(`${done.package} may publish unsigned releases, until it has a key again.`, done);
}

/** The operator's decisions about a package, each recorded with its reason. */
export function decisionCommands(program: Command): void {
  decisionCommand(program, "withdraw <address> <version>", "stop serving one version, and tell its users why").action(
    withdraw,
  );
  gitHubCommand(program, "reinstate <address> <version>", "undo `withdraw`, with the content that the version had")
    .addOption(reasonOption())
    .action((address, version, flags) => reinstate(parseAddress(address), parseVersion(version), flags));
  const description = "replace a version's record with what GitHub has now, if that passes the gate";
  gitHubCommand(program, "reindex <address> <version>", description)
    .addOption(reasonOption())
    .action((address, version, flags) => reindex(parseAddress(address), parseVersion(version), flags));
  decisionCommand(
    program,
    "forget <address>",
    "stop reporting a package's versions, or a namespace's key files, that were removed on purpose",
  ).action((text, flags) => (text.includes("/") ? forget(text, flags) : forgetKeys(text, flags)));
  decisionCommand(
    program,
    "allow-unsigned <provider>",
    "admit unsigned releases of a provider that used to sign",
  ).action(allow);
}
