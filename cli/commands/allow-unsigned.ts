import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { inWorkspaceOf } from "../../node/private-workspace.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import { allowUnsigned } from "../../registry/catalog/operator-decisions.ts";
import { formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { localCommand, reasonOption } from "../options.ts";

async function allow(addressText: string, flags: LocalOptions & { reason: string }): Promise<void> {
  const address = parseAddress(addressText);
  if (address.kind !== "provider")
    throw new RegistryError("invalid-input", "Only providers are signed. Write NAMESPACE/NAME.");
  await inWorkspaceOf(flags, address, ({ ports }) =>
    allowUnsigned(ports, address, { actor: commandActor(), reason: flags.reason }),
  );
  output.info(`${formatAddress(address)} may publish unsigned releases, until it has a key again.`, {
    package: formatAddress(address),
  });
}

export function allowUnsignedCommand(program: Command): void {
  localCommand(program, "allow-unsigned <provider>", "admit unsigned releases of a provider that used to sign")
    .addOption(reasonOption())
    .action(allow);
}
