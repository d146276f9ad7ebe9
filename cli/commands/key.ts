import type { Command } from "commander";
import type { ImportKeyOptions, KeyOptions, OwnedKey } from "../../node/keys/manage-keys.ts";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { type Name, parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseUpstream } from "../../registry/domain/host.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import type { KeyDecision } from "../../registry/domain/namespace-file.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { formatScope, parseScope } from "../../registry/keys/key-scope.ts";
import type { KeyReport } from "../../registry/keys/register-key.ts";
import { localCommand, reasonOption, settingOption } from "../options.ts";

type ScopeFlags = { namespace: string; provider?: string };

const loadKeys = (): Promise<typeof import("../../node/keys/manage-keys.ts")> =>
  import("../../node/keys/manage-keys.ts");

function report({ steps, outcome }: KeyReport): void {
  output.steps(steps);
  if (outcome === "refused") process.exitCode = 1;
}

async function add(file: string, flags: KeyOptions & ScopeFlags): Promise<void> {
  const scope = parseScope(flags);
  const bytes = await readInput(file, LIMITS.keyBytes, "The key file");
  report(await (await loadKeys()).addKey(scope, bytes, flags));
}

async function importKeys(text: string, flags: ImportKeyOptions): Promise<void> {
  const address = parseAddress(text);
  if (address.kind !== "provider")
    throw new RegistryError(
      "invalid-input",
      "Only providers have keys. Write NAMESPACE/NAME, and the host after --from.",
    );
  const { fetchServedKeys, addKey } = await loadKeys();
  const { keys, steps } = await fetchServedKeys(address, flags);
  output.steps(steps);
  // For this provider alone: the other registry has said nothing about the rest of the namespace.
  const scope = { namespace: address.namespace, provider: address.name };
  if (keys.length === 0) process.exitCode = 1;
  else report(await addKey(scope, encodeText(keys.map(({ armor }) => armor).join("\n")), flags));
}

function describeKey({ namespace, key_id, provider, state, expires, user_ids, reason, path }: OwnedKey): string {
  const scope = formatScope({ owner: namespace, provider: provider as Name | undefined });
  const facts = [key_id ? user_ids[0] : path, expires && `expiry ${expires.slice(0, 10)}`, reason].filter(Boolean);
  return `${(key_id ?? "").padEnd(16)}  ${state.padEnd(10)} ${scope.padEnd(30)} ${facts.join(", ")}`;
}

async function list({ namespace, provider, ...flags }: LocalOptions & Partial<ScopeFlags>): Promise<void> {
  if (namespace === undefined && provider !== undefined)
    throw new RegistryError("invalid-input", "--provider needs --namespace.");
  const only = namespace === undefined ? undefined : parseScope({ namespace, provider });
  const keys = await (await loadKeys()).registeredKeys(only, flags);
  output.list(keys, describeKey, "No key is registered. `key add` registers one.");
}

async function decide(
  status: KeyDecision["status"],
  key: string,
  flags: KeyOptions & ScopeFlags & { reason: string },
): Promise<void> {
  const request = { ...parseScope(flags), key, status, reason: flags.reason };
  output.steps((await (await loadKeys()).setKeyStatus(request, flags)).steps);
}

function scoped(command: Command): Command {
  return command
    .requiredOption("--namespace <namespace>", "whose key it is")
    .option("--provider <name>", "the one provider that this is for (default: all in the namespace)");
}

export function keyCommand(program: Command): void {
  const key = program.command("key").description("manage authors' signing keys");
  scoped(localCommand(key, "add <file>", "check a public key, and register or update it; - reads standard input"))
    .option("--dry-run", "only report")
    .option("--keep-archives", "store the files of the releases that the key lets in")
    .action(add);
  localCommand(key, "import <address>", "show and register the keys that another registry serves for a provider")
    .requiredOption("--from <host[=url]>", "that registry, such as registry.opentofu.org", parseUpstream)
    .option("--version <version>", "the version whose keys to take (default: the latest)", parseVersion)
    .addOption(settingOption("upstreamOrigin"))
    .option("--dry-run", "only show them")
    .action(importKeys);
  localCommand(key, "list", "show the registered keys and their states")
    .option("--namespace <namespace>", "only this namespace's")
    .option("--provider <name>", "only those that apply to this provider")
    .action(list);
  scoped(localCommand(key, "retire <key>", "let a key sign nothing new; what it signed stays"))
    .addOption(reasonOption())
    .action((id, flags) => decide("retired", id, flags));
  scoped(localCommand(key, "revoke <key>", "distrust a key, and withdraw the versions that it signed"))
    .addOption(reasonOption())
    .action((id, flags) => decide("revoked", id, flags));
}
