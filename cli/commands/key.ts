import { type Command, Option } from "commander";
import { canAsk, confirm } from "../../node/confirm.ts";
import type { KeyOrigin } from "../../node/keys/fetch-keys.ts";
import { output } from "../../node/output.ts";
import { inWorkspacesOf } from "../../node/private-workspace.ts";
import { readInput } from "../../node/read-input.ts";
import { commandActor, type GitHubOptions, type LocalOptions } from "../../node/workspace.ts";
import { type Name, parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseUpstream } from "../../registry/domain/host.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import type { KeyDecision } from "../../registry/domain/namespace-file.ts";
import { hasFailed, type Step } from "../../registry/domain/steps.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { type KeyScope, keyScopeOf, type NamedScope, parseScope } from "../../registry/keys/key-scope.ts";
import type { KeyPorts, Reach } from "../../registry/keys/reach.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import type { ListedKey } from "../../registry/status/list-keys.ts";
import { keysInForce } from "../../registry/tree/keys-in-force.ts";
import { readSettings } from "../../registry/tree/read-tree.ts";
import { KEEP_FLAGS, localCommand, reasonOption, settingOption, withSettings } from "../options.ts";

/** These commands also work offline, so they should find out soon that they are. */
const GITHUB_TIMEOUT = 5 * SECOND;

type KeyFlags = GitHubOptions & { dryRun?: boolean; yes?: boolean };
type ScopeFlags = { namespace: string; provider?: string };
type OwnedKey = ListedKey & { namespace: Name };

async function withKeys<T>(
  flags: KeyFlags & { create?: boolean },
  namespace: Name,
  work: (ports: KeyPorts, reach: Reach) => Promise<T>,
): Promise<T> {
  const { openCodeHost } = await import("../../node/crawling.ts");
  const { withOperatorReach } = await import("../../node/keys/operator-reach.ts");
  const hostOptions = { ...flags, githubTimeout: GITHUB_TIMEOUT };
  return withOperatorReach(flags, namespace, (ports) => ({ ...ports, host: openCodeHost(ports, hostOptions) }), work);
}

const asksFirst = ({ dryRun, yes }: KeyFlags): boolean => !dryRun && !yes && canAsk();

async function askToRevoke(preview: readonly Step[]): Promise<void> {
  output.steps(preview);
  if (!(await confirm("Revoking cannot be undone."))) throw new RegistryError("conflict", "Nothing was revoked.");
}

function finish(steps: readonly Step[], { dryRun }: KeyFlags): void {
  output.steps(steps);
  if (dryRun) output.hint("This was a dry run, and nothing was changed.");
  if (hasFailed(steps)) process.exitCode = 1;
}

async function register(scope: NamedScope, bytes: Uint8Array, flags: KeyFlags): Promise<void> {
  const { registerKey } = await import("../../registry/keys/register-key.ts");
  const { steps } = await withKeys({ ...flags, create: true }, scope.namespace, async (ports, reach) => {
    const request = { ...scope, bytes, reach, actor: commandActor(), dryRun: flags.dryRun };
    const report = await registerKey(ports, { ...request, asksBeforeRevoking: asksFirst(flags) });
    if (report.outcome !== "unconfirmed") return report;
    await askToRevoke(report.steps);
    return registerKey(ports, request);
  });
  finish(steps, flags);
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

function describeKey(key: OwnedKey, scope: string): string {
  const { key_id, state, expires, user_ids, reason, path } = key;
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
  const { describeScope, listKeys } = await import("../../registry/status/list-keys.ts");
  const keys: OwnedKey[] = [];
  await inWorkspacesOf(flags, only?.namespace, async ({ ports }) => {
    const { tree, clock } = ports;
    for (const scope of await scopesIn(tree, only)) {
      const listed = listKeys(await keysInForce(ports, scope.owner), scope, clock.now(), () => true);
      keys.push(...listed.map((key) => ({ namespace: scope.owner, ...key })));
    }
  });
  output.list(
    keys,
    (key) => describeKey(key, describeScope(key.namespace, key)),
    "No key is registered. `key add` registers one.",
  );
}

async function decide(
  status: KeyDecision["status"],
  key: string,
  flags: KeyFlags & ScopeFlags & { reason: string },
): Promise<void> {
  const request = { ...parseScope(flags), key, status, reason: flags.reason, actor: commandActor() };
  const { decideKey } = await import("../../registry/keys/decide-key.ts");
  const { steps } = await withKeys(flags, request.namespace, async (ports, reach) => {
    if (status === "revoked" && asksFirst(flags))
      await askToRevoke((await decideKey(ports, { ...request, reach, dryRun: true })).steps);
    return decideKey(ports, { ...request, reach, dryRun: flags.dryRun });
  });
  finish(steps, flags);
}

const yesOption = (): Option => new Option("--yes", "on a terminal, revoke without asking first");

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
    .addOption(yesOption())
    .action(add);
  withSettings(
    localCommand(key, "import <address>", "show and register the keys that another registry serves for a provider"),
    ...KEEP_FLAGS,
  )
    .requiredOption("--from <host[=url]>", "that registry, such as registry.opentofu.org", parseUpstream)
    .option("--version <version>", "the version whose keys to take (default: the latest)", parseVersion)
    .addOption(settingOption("upstreamOrigin"))
    .option("--dry-run", "only show them")
    .addOption(yesOption())
    .action(importKeys);
  localCommand(key, "list", "show the registered keys and their states")
    .option("--namespace <namespace>", "only this namespace's")
    .option("--provider <name>", "only those that apply to this provider")
    .action(list);
  scoped(localCommand(key, "retire <key>", "let a key sign nothing new; what it signed stays"))
    .addOption(reasonOption())
    .option("--dry-run", "only report")
    .action((id, flags) => decide("retired", id, flags));
  localCommand(key, "revoke <key>", "distrust a key in the whole registry, and withdraw the versions that it signed")
    .requiredOption("--namespace <namespace>", "a namespace that has registered it")
    .option("--provider <name>", "a provider that it signs; this does not limit the revocation")
    .addOption(reasonOption())
    .option("--dry-run", "only show what would be withdrawn")
    .addOption(yesOption())
    .action((id, flags) => decide("revoked", id, flags));
}
