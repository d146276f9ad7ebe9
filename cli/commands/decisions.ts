import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { inWorkspaceOf, inWorkspacesOf } from "../../node/private-workspace.ts";
import { commandActor, type GitHubOptions } from "../../node/workspace.ts";
import { allowUnsigned, forgetMissing, withdrawVersion } from "../../registry/catalog/operator-decisions.ts";
import { type Address, formatAddress, type Name, parseAddress, parseName } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { nameVersions, parseVersion } from "../../registry/domain/version.ts";
import { gitHubCommand, localCommand, reasonOption } from "../options.ts";

type Flags = GitHubOptions & { reason: string };

async function withdraw(address: Address, version: string, flags: Flags): Promise<void> {
  const decision = { actor: commandActor(), reason: flags.reason };
  await inWorkspaceOf(flags, address, ({ ports }) => withdrawVersion(ports, address, version, decision));
  const name = formatAddress(address);
  output.info(`${name} ${version} is withdrawn. \`reinstate\` lists it again.`, {
    package: name,
    version,
  });
}

async function reinstate(address: Address, version: string, flags: Flags): Promise<void> {
  const { reinstateAndCheck } = await import("../../node/repair/reinstate.ts");
  if (!(await reinstateAndCheck(address, version, flags))) process.exitCode = 1;
}

async function forget(address: Address, flags: Flags): Promise<void> {
  const [name, decision] = [formatAddress(address), { actor: commandActor(), reason: flags.reason }];
  const versions: string[] = [];
  // Without its file, nothing shows whether the package was a private one.
  await inWorkspacesOf(flags, undefined, async ({ ports }) => {
    for (const version of await forgetMissing(ports, address, decision)) versions.push(version);
  });
  if (versions.length === 0) throw new RegistryError("not-found", `No version of ${name} is reported as missing.`);
  const message = `No longer reported as missing: ${name} ${nameVersions(versions)}. The numbers stay taken.`;
  output.info(message, { package: name, versions });
}

async function forgetKeys(owner: Name, flags: Flags): Promise<void> {
  const { forgetKeyFiles } = await import("../../registry/keys/forget-keys.ts");
  const paths = await inWorkspaceOf(flags, owner, ({ ports }) =>
    forgetKeyFiles(ports, owner, { actor: commandActor(), reason: flags.reason }),
  );
  if (paths.length === 0)
    throw new RegistryError(
      "not-found",
      `No key file of ${owner} is reported as missing. For a package, give its whole address.`,
    );
  output.info(`No longer reported as missing: ${paths.join(", ")}. Revocations and retirements stay in force.`, {
    paths,
  });
}

async function reindex(address: Address, version: string, flags: Flags): Promise<void> {
  const { reindexVersion } = await import("../../node/crawl/crawl.ts");
  if (!(await reindexVersion(address, version, flags))) process.exitCode = 1;
}

async function allow(address: Address, flags: Flags): Promise<void> {
  if (address.kind !== "provider")
    throw new RegistryError("invalid-input", "Only providers are signed. Write NAMESPACE/NAME.");
  const decision = { actor: commandActor(), reason: flags.reason };
  await inWorkspaceOf(flags, address, ({ ports }) => allowUnsigned(ports, address, decision));
  const name = formatAddress(address);
  output.info(`${name} may publish unsigned releases, until it has a key again.`, { package: name });
}

/** The operator's decisions about a package, each recorded with its reason. */
export function decisionCommands(program: Command): void {
  localCommand(program, "withdraw <address> <version>", "stop serving one version, and tell its users why")
    .addOption(reasonOption())
    .action((address, version, flags) => withdraw(parseAddress(address), parseVersion(version), flags));
  gitHubCommand(program, "reinstate <address> <version>", "undo `withdraw`, with the content that the version had")
    .addOption(reasonOption())
    .action((address, version, flags) => reinstate(parseAddress(address), parseVersion(version), flags));
  const description = "replace a version's record with what GitHub has now, if that passes the gate";
  gitHubCommand(program, "reindex <address> <version>", description)
    .addOption(reasonOption())
    .action((address, version, flags) => reindex(parseAddress(address), parseVersion(version), flags));
  localCommand(
    program,
    "forget <address>",
    "stop reporting a package's versions, or a namespace's key files, that were removed on purpose",
  )
    .addOption(reasonOption())
    .action((text, flags) =>
      text.includes("/") ? forget(parseAddress(text), flags) : forgetKeys(parseName(text, "namespace"), flags),
    );
  localCommand(program, "allow-unsigned <provider>", "admit unsigned releases of a provider that used to sign")
    .addOption(reasonOption())
    .action((address, flags) => allow(parseAddress(address), flags));
}
