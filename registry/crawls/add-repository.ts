import { isRegistryAdmin } from "../auth/admin/admins.ts";
import { belongsInPrivate, type Partitions } from "../auth/partitions.ts";
import { permits, requireScope } from "../auth/permissions.ts";
import type { Principal } from "../domain/access/grants.ts";
import { type Address, formatAddress, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { installableAddressOf } from "../domain/repository.ts";
import type { CodeHost, NamedRepository, WatchOptions } from "../ports/code-host.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
import { readNamespace } from "../tree/read-tree.ts";

interface Adder {
  partitions: Partitions;
  principal: Principal;
  codeHost(ports: Ports): Promise<CodeHost>;
}

/** The registry's token may read more than a namespace's admin may know of. To them, another's private repository is missing. */
function mayKnowOf(principal: Principal, { tree }: Ports): WatchOptions["mayKnowOf"] {
  return async ({ owner, ownerId }) => {
    if (isRegistryAdmin(principal)) return true;
    const namespace = nameOf(owner);
    if (!namespace || !permits(principal, "admin", namespace)) return false;
    return ((await readNamespace(tree, namespace)).owner_id ?? ownerId) === ownerId;
  };
}

/** Watches a repository. A private one is added in private, whatever its namespace. */
export async function addRepository(
  { partitions, principal, codeHost }: Adder,
  name: NamedRepository,
  options: Pick<WatchOptions, "acceptReplacement" | "reason">,
): Promise<{ partition: Partition; address: Address }> {
  const asked = installableAddressOf(name);
  const { actor } = requireScope(principal, "admin", asked.namespace);
  const placement = await partitions.placement();

  async function watchIn(partition: Partition): Promise<{ partition: Partition; address: Address }> {
    const { ports } = partition;
    async function requireMayMove(address: Address): Promise<void> {
      requireScope(principal, "admin", address.namespace);
      if (ports.isPrivate || !(await belongsInPrivate(placement, address))) return;
      const moved = `That repository has moved, and would be the private ${formatAddress(address)}.`;
      throw new RegistryError("conflict", `${moved} Add it by its present name.`);
    }
    const guards = { mayKnowOf: mayKnowOf(principal, ports), requireMayMove };
    return { partition, address: await (await codeHost(ports)).watch(name, actor, { ...options, ...guards }) };
  }

  if (await belongsInPrivate(placement, asked)) return watchIn(await partitions.requirePrivate());
  return watchIn(partitions.public).catch(async (error: unknown) => {
    const { ports } = partitions.public;
    const isUnseen = error instanceof RegistryError && error.code === "not-found";
    if (!isUnseen || !(await (await codeHost(ports)).isPrivate(name, mayKnowOf(principal, ports)))) throw error;
    return watchIn(await partitions.requirePrivate());
  });
}
