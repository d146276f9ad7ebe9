import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { inWorkspaceOf } from "../../node/private-workspace.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import { withdrawVersion } from "../../registry/catalog/operator-decisions.ts";
import { formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { localCommand, reasonOption } from "../options.ts";

async function withdraw(
  addressText: string,
  versionText: string,
  flags: LocalOptions & { reason: string },
): Promise<void> {
  const [address, version] = [parseAddress(addressText), parseVersion(versionText)];
  await inWorkspaceOf(flags, address, ({ ports }) =>
    withdrawVersion(ports, address, version, { actor: commandActor(), reason: flags.reason }),
  );
  output.info(`${formatAddress(address)} ${version} is withdrawn. \`reindex\` lists it again.`, {
    package: formatAddress(address),
    version,
  });
}

export function withdrawCommand(program: Command): void {
  localCommand(program, "withdraw <address> <version>", "stop serving one version, and tell its users why")
    .addOption(reasonOption())
    .action(withdraw);
}
