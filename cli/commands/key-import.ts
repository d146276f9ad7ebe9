import type { Command } from "commander";
import { openCodeHost } from "../../node/code-host.ts";
import { output } from "../../node/output.ts";
import { inWorkspaceOf } from "../../node/private-workspace.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseUpstream, tokenFor, tokenVariable, type UpstreamAddress } from "../../registry/domain/host.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { originOption } from "../mirror-options.ts";
import { localCommand } from "../options.ts";

interface ImportFlags extends LocalOptions {
  from: UpstreamAddress;
  upstreamOrigin?: string[];
  version?: string;
  dryRun?: boolean;
}

async function importKeys(text: string, flags: ImportFlags): Promise<void> {
  const address = parseAddress(text);
  if (address.kind !== "provider") {
    throw new RegistryError(
      "invalid-input",
      "Only providers have keys. Write NAMESPACE/NAME, and the host after --from.",
    );
  }
  const { RegistryClient } = await import("../../registry/net/registry-client.ts");
  const { GuardedOutbound } = await import("../../node/net/guarded-outbound.ts");
  const { servedKeys } = await import("../../registry/mirror/served-keys.ts");
  const { registerKey } = await import("../../registry/keys/register-key.ts");
  const { host, url } = flags.from;
  const trustedOrigins = [new URL(url).origin, ...(flags.upstreamOrigin ?? [])];
  const outbound = new GuardedOutbound();
  const client = new RegistryClient({
    url,
    outbound: outbound.send,
    trustedOrigins,
    token: tokenFor(host, process.env),
    tokenVariable: tokenVariable(host),
  });
  const { keys, steps } = await servedKeys(client, address, flags.version).finally(() => outbound.close());
  output.steps(steps);
  if (keys.length === 0) {
    process.exitCode = 1;
    return;
  }
  // For this provider alone: the other registry has said nothing about the rest of the namespace.
  const request = {
    namespace: address.namespace,
    provider: address.name,
    bytes: encodeText(keys.map(({ armor }) => armor).join("\n")),
    actor: commandActor(),
    dryRun: flags.dryRun,
  };
  const report = await inWorkspaceOf({ ...flags, create: true }, request.namespace, async ({ ports }) =>
    registerKey({ ...ports, host: await openCodeHost(ports, { ...flags, githubTimeout: 5 * SECOND }) }, request),
  );
  output.steps(report.steps);
  if (report.outcome === "refused") process.exitCode = 1;
}

/** Adds `import` to the `key` command, which must be there already. */
export function keyImportCommand(program: Command): void {
  const key = program.commands.find((command) => command.name() === "key") ?? program.command("key");
  localCommand(key, "import <address>", "show and register the keys that another registry serves for a provider")
    .requiredOption("--from <host[=url]>", "that registry, such as registry.opentofu.org", parseUpstream)
    .option("--version <version>", "the version whose keys to take (default: the latest)", parseVersion)
    .addOption(originOption())
    .option("--dry-run", "only show them")
    .action(importKeys);
}
