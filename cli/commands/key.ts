import type { Command } from "commander";
import { openCodeHost } from "../../node/code-host.ts";
import { output } from "../../node/output.ts";
import { inWorkspaceOf, inWorkspacesOf } from "../../node/private-workspace.ts";
import { readInput } from "../../node/read-input.ts";
import type { GitHubOptions, LocalOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import type { Name } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import type { KeyDecision } from "../../registry/domain/namespace-file.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { formatScope, type KeyScope, keyScopeOf, parseScope } from "../../registry/keys/key-scope.ts";
import type { CodeHost } from "../../registry/ports/code-host.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import { type ListedKey, listKeys } from "../../registry/status/list-keys.ts";
import { readOwnerKeys, readSettings } from "../../registry/tree/read-tree.ts";
import { localCommand, reasonOption } from "../options.ts";

type ScopeFlags = { namespace: string; provider?: string };

/** These commands also work offline, so they should find out soon that they are. */
const GITHUB_TIMEOUT = 5 * SECOND;

async function withHost(ports: Ports, flags: GitHubOptions): Promise<Ports & { host: CodeHost }> {
  return { ...ports, host: await openCodeHost(ports, { ...flags, githubTimeout: GITHUB_TIMEOUT }) };
}

async function add(file: string, flags: GitHubOptions & ScopeFlags & { dryRun?: boolean }): Promise<void> {
  const scope = parseScope(flags);
  const bytes = await readInput(file, LIMITS.keyBytes, "The key file");
  const { registerKey } = await import("../../registry/keys/register-key.ts");
  const report = await inWorkspaceOf({ ...flags, create: true }, scope.namespace, async ({ ports }) =>
    registerKey(await withHost(ports, flags), { ...scope, bytes, actor: commandActor(), dryRun: flags.dryRun }),
  );
  output.steps(report.steps);
  if (report.outcome === "refused") process.exitCode = 1;
}

async function scopesToList(tree: Tree, { namespace, provider }: Partial<ScopeFlags>): Promise<KeyScope[]> {
  if (namespace !== undefined) {
    const named = parseScope({ namespace, provider });
    return [keyScopeOf(named.namespace, named.provider, (await readSettings(tree)).aliases)];
  }
  if (provider !== undefined) throw new RegistryError("invalid-input", "--provider needs --namespace.");
  const files = (await listAll(tree, "keys/")).map(({ path }) => treeFileAt(path));
  return [...new Set(files.flatMap((file) => (file?.kind === "key" ? [file.owner] : [])))].map((owner) => ({ owner }));
}

function describeKey(owner: Name, { key_id, provider, state, expires, user_ids, reason, path }: ListedKey): string {
  const scope = formatScope({ owner, provider: provider as Name | undefined });
  const facts = [key_id ? user_ids[0] : path, expires && `expiry ${expires.slice(0, 10)}`, reason].filter(Boolean);
  return `${(key_id ?? "").padEnd(16)}  ${state.padEnd(10)} ${scope.padEnd(30)} ${facts.join(", ")}`;
}

async function list(flags: LocalOptions & Partial<ScopeFlags>): Promise<void> {
  const namespace = flags.namespace === undefined ? undefined : parseScope({ namespace: flags.namespace }).namespace;
  let count = 0;
  await inWorkspacesOf(flags, namespace, async ({ ports: { tree, clock } }) => {
    for (const scope of await scopesToList(tree, flags)) {
      for (const key of listKeys(await readOwnerKeys(tree, scope.owner), scope, clock.now())) {
        output.result({ namespace: scope.owner, ...key }, () => describeKey(scope.owner, key));
        count++;
      }
    }
  });
  if (count === 0 && output.isTerminal) output.info("No key is registered. `key add` registers one.");
}

async function decide(
  status: KeyDecision["status"],
  key: string,
  flags: LocalOptions & ScopeFlags & { reason: string },
): Promise<void> {
  const request = { ...parseScope(flags), key, status, reason: flags.reason, actor: commandActor() };
  const { decideKey } = await import("../../registry/keys/decide-key.ts");
  const report = await inWorkspaceOf(flags, request.namespace, async ({ ports }) =>
    decideKey(await withHost(ports, flags), request),
  );
  output.steps(report.steps);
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
