import type { Command } from "commander";
import type { KeyOrigin } from "../../node/keys/fetch-keys.ts";
import { output } from "../../node/output.ts";
import { inWorkspaceOf, inWorkspacesOf } from "../../node/private-workspace.ts";
import { readInput } from "../../node/read-input.ts";
import { commandActor, type GitHubOptions, type LocalOptions } from "../../node/workspace.ts";
import { type Name, parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseUpstream } from "../../registry/domain/host.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import type { KeyDecision } from "../../registry/domain/namespace-file.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { formatScope, type KeyScope, keyScopeOf, type NamedScope, parseScope } from "../../registry/keys/key-scope.ts";
import type { CodeHost } from "../../registry/ports/code-host.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import type { ListedKey } from "../../registry/status/list-keys.ts";
import { keysInForce } from "../../registry/tree/keys-in-force.ts";
import { readSettings } from "../../registry/tree/read-tree.ts";
import { KEEP_FLAGS, localCommand, reasonOption, settingOption, withSettings } from "../options.ts";

/** These commands also work offline, so they should find out soon that they are. */
const GITHUB_TIMEOUT = 5 * SECOND;

type KeyFlags = GitHubOptions & { dryRun?: boolean };
type ScopeFlags = { namespace: string; provider?: string };
type OwnedKey = ListedKey & { namespace: Name };

async function withHost(ports: Ports, flags: KeyFlags): Promise<Ports & { host: CodeHost }> {
  const { openCodeHost } = await import("../../node/crawling.ts");
  return { ...ports, host: openCodeHost(ports, { ...flags, githubTimeout: GITHUB_TIMEOUT }) };
}

async function register(scope: NamedScope, bytes: Uint8Array, flags: KeyFlags): Promise<void> {
  const { registerKey } = await import("../../registry/keys/register-key.ts");
  const { steps, outcome } = await inWorkspaceOf({ ...flags, create: true }, scope.namespace, async ({ ports }) =>
    registerKey(await withHost(ports, flags), { ...scope, bytes, actor: commandActor(), dryRun: flags.dryRun }),
  );
  output.steps(steps);
  if (outcome === "refused") process.exitCode = 1;
}

async function add(file: string, flags: KeyFlags & ScopeFlags): Promise<void> {
  await register(parseScope(flags), await readInput(file, LIMITS.keyBytes, "The key file"), flags);
}

async function importKeys(text: string, flags: KeyFlags & KeyOrigin): Promise<void> {
  const address = parseAddress(text);
  if (address.kind !== "provider")
    throw new RegistryError(
      "invalid-input",
      "Only providers have keys. Write NAMESPACE/NAME, and the host after --from.",
    );
  const { fetchServedKeys } = await import("../../node/keys/fetch-keys.ts");
  const { keys, steps } = await fetchServedKeys(address, flags);
  output.steps(steps);
  // For this provider alone: the other registry has said nothing about the rest of the namespace.
  const scope = { namespace: address.namespace, provider: address.name };
  if (keys.length === 0) process.exitCode = 1;
  else await register(scope, encodeText(keys.map(({ armor }) => armor).join("\n")), flags);
}

function describeKey({ namespace, key_id, provider, state, expires, user_ids, reason, path }: OwnedKey): string {
  const scope = formatScope({ owner: namespace, provider: provider as Name | undefined });
  const facts = [key_id ? user_ids[0] : path, expires && `expiry ${expires.slice(0, 10)}`, reason].filter(Boolean);
  return `${(key_id ?? "").padEnd(16)}  ${state.padEnd(10)} ${scope.padEnd(30)} ${facts.join(", ")}`;
}

async function scopesIn(tree: Tree, only: NamedScope | undefined): Promise<KeyScope[]> {
  if (only) return [keyScopeOf(only.namespace, only.provider, (await readSettings(tree)).aliases)];
  const files = (await listAll(tree, "keys/")).map(({ path }) => treeFileAt(path));
  return [...new Set(files.flatMap((file) => (file?.kind === "key" ? [file.owner] : [])))].map((owner) => ({ owner }));
}

async function list({ namespace, provider, ...flags }: LocalOptions & Partial<ScopeFlags>): Promise<void> {
  if (namespace === undefined && provider !== undefined)
    throw new RegistryError("invalid-input", "--provider needs --namespace.");
  const only = namespace === undefined ? undefined : parseScope({ namespace, provider });
  const { listKeys } = await import("../../registry/status/list-keys.ts");
  const keys: OwnedKey[] = [];
  await inWorkspacesOf(flags, only?.namespace, async ({ ports }) => {
    const { tree, clock } = ports;
    for (const scope of await scopesIn(tree, only)) {
      const listed = listKeys(await keysInForce(ports, scope.owner), scope, clock.now());
      keys.push(...listed.map((key) => ({ namespace: scope.owner, ...key })));
    }
  });
  output.list(keys, describeKey, "No key is registered. `key add` registers one.");
}

async function decide(
  status: KeyDecision["status"],
  key: string,
  flags: KeyFlags & ScopeFlags & { reason: string },
): Promise<void> {
  const request = { ...parseScope(flags), key, status, reason: flags.reason, actor: commandActor() };
  const { decideKey } = await import("../../registry/keys/decide-key.ts");
  const { steps } = await inWorkspaceOf(flags, request.namespace, async ({ ports }) =>
    decideKey(await withHost(ports, flags), request),
  );
  output.steps(steps);
}

function scoped(command: Command): Command {
  return command
    .requiredOption("--namespace <namespace>", "whose key it is")
    .option("--provider <name>", "the one provider that this is for (default: all in the namespace)");
}

export function keyCommand(program: Command): void {
  const key = program.command("key").description("manage authors' signing keys");
  const description = "check a public key, and register or update it; - reads standard input";
  withSettings(scoped(localCommand(key, "add <file>", description)), ...KEEP_FLAGS)
    .option("--dry-run", "only report")
    .action(add);
  withSettings(
    localCommand(key, "import <address>", "show and register the keys that another registry serves for a provider"),
    ...KEEP_FLAGS,
  )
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
