import { uniq } from "es-toolkit";
import { isRegistryAdmin } from "../auth/admin/admins.ts";
import { permits, requireScope } from "../auth/permissions.ts";
import { EVERYTHING, type Principal } from "../domain/access/grants.ts";
import type { Name } from "../domain/address.ts";
import { type Aliases, namespacesOf } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import { SECOND } from "../domain/time.ts";
import { type KeyScope, keyScopeOf, type NamedScope } from "../keys/key-scope.ts";
import type { KeyPorts, KeyTree, Reach } from "../keys/reach.ts";
import { upstreamKeyPorts, upstreamKeyTree } from "../keys/upstream-key-tree.ts";
import type { CodeHost } from "../ports/code-host.ts";
import type { Partition } from "../ports/partition.ts";
import { partitionsShown } from "../status/combined-figures.ts";
import { readSettings } from "../tree/read-tree.ts";
import { partitionOf, upstreamAt } from "./managed-package.ts";
import type { AdminContext } from "./operation.ts";

/** Stated in docs/reference/limits.md. A server starts no more crawls for one key, and leaves the rest to its queue. */
const CRAWLS = { most: 5, milliseconds: 20 * SECOND };

/** Keys as an operator names them. With a host, they are those that this upstream has served. */
export interface KeysName extends NamedScope {
  host?: Host;
}

/** An owner's keys sign for every namespace that is an alias of it, so a change to them needs an admin of all. */
function managesKeysOf(principal: Principal, owner: Name, aliases: Aliases): boolean {
  return [owner, ...namespacesOf(owner, aliases)].every((namespace) => permits(principal, "admin", namespace));
}

export function requireKeysOf(principal: Principal, owner: Name, aliases: Aliases): void {
  if (managesKeysOf(principal, owner, aliases)) return;
  throw new RegistryError(
    "forbidden",
    `Through an alias, these keys also sign for a namespace that ${principal.actor} is no admin of. Ask an admin of both, or of the whole registry.`,
  );
}

/** Checks the right, and finds whose keys are meant and which tree has them. */
export async function findKeys(
  context: AdminContext,
  { host, namespace, provider }: KeysName,
  purpose: "read" | "change",
): Promise<{ scope: KeyScope; ports: KeyPorts; partition?: Partition }> {
  const { principal, partitions } = context;
  requireScope(principal, "admin", host ? EVERYTHING : namespace);
  const shared = partitions.public.ports;
  const upstream = host && upstreamKeyPorts(shared, (await upstreamAt(context, host)).store);
  const { aliases } = await readSettings((upstream ?? shared).tree);
  const scope = keyScopeOf(namespace, provider, aliases);
  if (upstream) return { scope, ports: upstream };
  if (purpose === "change" || !permits(principal, "admin", scope.owner)) requireKeysOf(principal, scope.owner, aliases);
  const partition = await partitionOf(context, scope.owner);
  return { scope, ports: partition.ports, partition };
}

function withFewCrawls(host: CodeHost): CodeHost {
  const until = Date.now() + CRAWLS.milliseconds;
  let crawls = 0;
  return {
    ...host,
    crawl: async (...request) =>
      ++crawls > CRAWLS.most || Date.now() > until ? "There is too much to crawl at once." : host.crawl(...request),
  };
}

async function keyTreeOf({ principal, codeHost, isCommand }: AdminContext, partition: Partition): Promise<KeyTree> {
  const host = await codeHost(partition.ports);
  const ports = { ...partition.ports, host: isCommand ? host : withFewCrawls(host) };
  return {
    ports,
    allKeys: async () => (await partition.index()).allKeys(),
    mayChange: async ({ owner }) => managesKeysOf(principal, owner, (await readSettings(ports.tree)).aliases),
    maySee: (name) => permits(principal, "admin", name.split("/")[0] as Name),
  };
}

/** Keys that the caller may change. A revocation reaches what they administer, which may be every tree. */
export async function openKeys(context: AdminContext, name: KeysName): Promise<{ ports: KeyPorts; reach: Reach }> {
  const { partitions, principal, mirror } = context;
  const found = await findKeys(context, name, "change");
  const shown = await partitionsShown(partitions, partitions.public);
  const trees = await Promise.all(shown.map((partition) => keyTreeOf(context, partition)));
  const reach: Reach = async (fingerprint) => {
    if (!isRegistryAdmin(principal)) return trees;
    // Also a former upstream's, which may be configured again.
    const { stores } = mirror();
    const hosts = await (stores.findHosts ?? stores.hosts)();
    const upstreams = uniq([...(name.host ? [name.host] : []), ...hosts]).map((host) =>
      host === name.host ? found.ports : upstreamKeyPorts(partitions.public.ports, stores.upstream(host)),
    );
    return [...trees, ...upstreams.map((ports) => upstreamKeyTree(ports, fingerprint))];
  };
  return { ports: trees.find((_, at) => shown[at] === found.partition)?.ports ?? found.ports, reach };
}
