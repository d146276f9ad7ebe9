import { isRegistryAdmin } from "../auth/admin/admins.ts";
import { belongsInPrivate, type Partitions } from "../auth/partitions.ts";
import { permits, requireScope } from "../auth/permissions.ts";
import type { Principal } from "../domain/access/grants.ts";
import { type Address, formatAddress, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { installableAddressOf } from "../domain/repository.ts";
import type { CodeHost, Named, WatchOptions } from "../ports/code-host.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
import { readNamespace, readPackage } from "../tree/read-tree.ts";
import { describeFound, type Found } from "./add-request.ts";

export interface Adder {
  partitions: Partitions;
  principal: Principal;
  codeHost(ports: Ports): Promise<CodeHost>;
}

export type AddOptions = Omit<WatchOptions, "mayKnowOf" | "requireMayMove">;

/** The registry's token may read more than a namespace's admin may know of. To them, another's private repository is missing. */
export function mayKnowOf(principal: Principal, { tree }: Ports, named: Named): NonNullable<WatchOptions["mayKnowOf"]> {
  return async ({ owner, ownerId }) => {
    if (isRegistryAdmin(principal)) return true;
    const namespace = nameOf(owner.split("/")[0]);
    if (!namespace || !permits(principal, "admin", namespace)) return false;
    return !named.isOnDefaultHost || ((await readNamespace(tree, namespace)).owner_id ?? ownerId) === ownerId;
  };
}

/** For reading alone. It makes no private partition where there is none. */
export async function asPrivate(partitions: Partitions): Promise<Ports> {
  return (await partitions.private())?.ports ?? { ...partitions.public.ports, isPrivate: true };
}

/** Does the work over the public ports, or over the private ones for a private namespace, package or repository. */
async function whereItBelongs<T>(
  { partitions, principal, codeHost }: Adder,
  name: Named,
  options: AddOptions,
  privatePorts: () => Promise<Ports>,
  work: (host: CodeHost, options: WatchOptions) => Promise<T>,
): Promise<{ result: T; isPrivate: boolean }> {
  const asked = options.address ?? installableAddressOf(name);
  requireScope(principal, "admin", asked.namespace);
  const placement = await partitions.placement();

  async function workIn(ports: Ports): Promise<{ result: T; isPrivate: boolean }> {
    async function requireMayMove(address: Address): Promise<void> {
      requireScope(principal, "admin", address.namespace);
      if (ports.isPrivate || !(await belongsInPrivate(placement, address))) return;
      const moved = `That repository has moved, and would be the private ${formatAddress(address)}.`;
      throw new RegistryError("conflict", `${moved} Add it by its present name.`);
    }
    const guards = { mayKnowOf: mayKnowOf(principal, ports, name), requireMayMove };
    return {
      result: await work(await codeHost(ports), { ...options, ...guards }),
      isPrivate: ports.isPrivate === true,
    };
  }

  if (await belongsInPrivate(placement, asked)) return workIn(await privatePorts());
  const { ports } = partitions.public;
  return workIn(ports).catch(async (error: unknown) => {
    const isUnseen = error instanceof RegistryError && error.code === "not-found";
    if (!isUnseen || !(await (await codeHost(ports)).isPrivate(name, mayKnowOf(principal, ports, name)))) throw error;
    // A private package hides a public one of its address. Only the same repository, made private, may do that.
    const file = await readPackage(ports.tree, asked);
    const isSame = name.isOnDefaultHost && !options.address && file?.repository_host === undefined;
    if (!file || isSame) return workIn(await privatePorts());
    throw new RegistryError(
      "conflict",
      `That repository is private, and ${formatAddress(asked)} is a public package. Give another --address, or first run: private add ${asked.namespace} --move`,
    );
  });
}

/** Watches a repository. A private one is added in private, whatever its namespace. */
export async function addRepository(
  adder: Adder,
  name: Named,
  options: AddOptions,
): Promise<{ partition: Partition; address: Address }> {
  const { partitions, principal } = adder;
  const { result: address, isPrivate } = await whereItBelongs(
    adder,
    name,
    options,
    async () => (await partitions.requirePrivate()).ports,
    (host, guarded) => host.watch(name, principal.actor, guarded),
  );
  return { partition: isPrivate ? await partitions.requirePrivate() : partitions.public, address };
}

/** What `addRepository` would do. */
export async function previewRepository(adder: Adder, name: Named, options: AddOptions): Promise<Found> {
  const { result, isPrivate } = await whereItBelongs(
    adder,
    name,
    options,
    () => asPrivate(adder.partitions),
    (host, guarded) => host.preview(name, guarded),
  );
  return describeFound(result, isPrivate);
}
