import { filterAsync } from "es-toolkit";
import { isRegistryAdmin } from "../auth/admin/admins.ts";
import { belongsInPrivate } from "../auth/partitions.ts";
import { requireScope } from "../auth/permissions.ts";
import type { Principal } from "../domain/access/grants.ts";
import { formatAddress, type Name, nameOf } from "../domain/address.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { formatRepository } from "../domain/repository.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Named } from "../ports/code-host.ts";
import { type Adder, asPrivate, mayKnowOf } from "./add-repository.ts";
import { describeFound, type Found } from "./add-request.ts";

/** Watching an owner takes all that the registry's token can read of it, so the owner must be the caller's own. */
export function requireOwnOwner(principal: Principal, owner: Named): void {
  if (isRegistryAdmin(principal)) return;
  const [outermost = ""] = formatRepository(owner).split("/");
  const namespace = nameOf(outermost);
  if (namespace) return void requireScope(principal, "admin", namespace);
  throw new RegistryError("forbidden", `${quoted(outermost)} is none of your namespaces. Ask the registry's admin.`);
}

/** An owner's repositories that the caller may know of, with what adding the owner does about each. */
export async function surveyOwner(
  { partitions, principal, codeHost }: Adder,
  owner: Named,
  namespace: Name,
): Promise<Found[]> {
  const isPrivateNamespace = await belongsInPrivate(await partitions.placement(), namespace);
  const privatePorts = await asPrivate(partitions);
  const ports = isPrivateNamespace ? privatePorts : partitions.public.ports;
  const isKnowable = mayKnowOf(principal, ports, owner);
  const all = await (await codeHost(ports)).repositoriesOf(owner, namespace);
  const found = await filterAsync(all, async ({ repository }) => !repository.isPrivate || isKnowable(repository));
  // On the default host, an owner's private repositories are taken only into a private namespace.
  const hidden = found.filter(({ repository, address }) => repository.isPrivate && address);
  if (isPrivateNamespace || owner.isOnDefaultHost || hidden.length === 0)
    return found.map((one) => describeFound(one, isPrivateNamespace || one.repository.isPrivate));

  const inPrivate = await (await codeHost(privatePorts)).repositoriesOf(owner, namespace);
  const byUrl = new Map(inPrivate.map((one) => [one.url, one]));
  const publicAddresses = new Set(
    found.flatMap(({ address, state }) => (address && state !== "skipped" ? formatAddress(address) : [])),
  );
  const described: Found[] = [];
  for (const one of found) {
    const { address, repository, url } = one;
    const isPublic =
      address &&
      repository.isPrivate &&
      (publicAddresses.has(formatAddress(address)) || (await ports.tree.read(packagePath(address))));
    const taken = { ...one, reason: "A public package has that address. Add it by its URL, with --address." };
    described.push(
      describeFound(isPublic ? taken : (repository.isPrivate && byUrl.get(url)) || one, repository.isPrivate),
    );
  }
  return described;
}
