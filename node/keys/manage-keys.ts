import type { Name, ProviderAddress } from "../../registry/domain/address.ts";
import { tokenFor, tokenVariable, type UpstreamAddress } from "../../registry/domain/host.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { decideKey } from "../../registry/keys/decide-key.ts";
import { type KeyScope, keyScopeOf, type NamedScope } from "../../registry/keys/key-scope.ts";
import { type KeyReport, registerKey } from "../../registry/keys/register-key.ts";
import { servedKeys } from "../../registry/mirror/served-keys.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import type { CodeHost } from "../../registry/ports/code-host.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import { type ListedKey, listKeys } from "../../registry/status/list-keys.ts";
import { readOwnerKeys, readSettings } from "../../registry/tree/read-tree.ts";
import { openCodeHost } from "../crawling.ts";
import { GuardedOutbound } from "../net/guarded-outbound.ts";
import { inWorkspaceOf, inWorkspacesOf } from "../private-workspace.ts";
import { commandActor, type GitHubOptions, type LocalOptions } from "../workspace.ts";

/** These commands also work offline, so they should find out soon that they are. */
const GITHUB_TIMEOUT = 5 * SECOND;

export type KeyOptions = GitHubOptions & { dryRun?: boolean };

export interface ImportKeyOptions extends KeyOptions {
  from: UpstreamAddress;
  upstreamOrigin?: string[];
  version?: string;
}

function withHost(ports: Ports, options: GitHubOptions): Ports & { host: CodeHost } {
  return { ...ports, host: openCodeHost(ports, { ...options, githubTimeout: GITHUB_TIMEOUT }) };
}

export function addKey(scope: NamedScope, bytes: Uint8Array, options: KeyOptions): Promise<KeyReport> {
  return inWorkspaceOf({ ...options, create: true }, scope.namespace, ({ ports }) =>
    registerKey(withHost(ports, options), { ...scope, bytes, actor: commandActor(), dryRun: options.dryRun }),
  );
}

export function fetchServedKeys(address: ProviderAddress, options: ImportKeyOptions): ReturnType<typeof servedKeys> {
  const { host, url } = options.from;
  const outbound = new GuardedOutbound();
  const client = new RegistryClient({
    url,
    outbound: outbound.send,
    trustedOrigins: [new URL(url).origin, ...(options.upstreamOrigin ?? [])],
    token: tokenFor(host, process.env),
    tokenVariable: tokenVariable(host),
  });
  return servedKeys(client, address, options.version).finally(() => outbound.close());
}

export function setKeyStatus(
  request: Omit<Parameters<typeof decideKey>[1], "actor">,
  options: KeyOptions,
): ReturnType<typeof decideKey> {
  return inWorkspaceOf(options, request.namespace, ({ ports }) =>
    decideKey(withHost(ports, options), { ...request, actor: commandActor() }),
  );
}

async function scopesIn(tree: Tree, only: NamedScope | undefined): Promise<KeyScope[]> {
  if (only) return [keyScopeOf(only.namespace, only.provider, (await readSettings(tree)).aliases)];
  const files = (await listAll(tree, "keys/")).map(({ path }) => treeFileAt(path));
  return [...new Set(files.flatMap((file) => (file?.kind === "key" ? [file.owner] : [])))].map((owner) => ({ owner }));
}

export type OwnedKey = ListedKey & { namespace: Name };

export async function registeredKeys(only: NamedScope | undefined, options: LocalOptions): Promise<OwnedKey[]> {
  const keys: OwnedKey[] = [];
  await inWorkspacesOf(options, only?.namespace, async ({ ports: { tree, clock } }) => {
    for (const scope of await scopesIn(tree, only)) {
      const listed = listKeys(await readOwnerKeys(tree, scope.owner), scope, clock.now());
      keys.push(...listed.map((key) => ({ namespace: scope.owner, ...key })));
    }
  });
  return keys;
}
