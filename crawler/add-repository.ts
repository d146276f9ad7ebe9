import { type Address, formatAddress } from "../registry/domain/address.ts";
import { aliasTarget } from "../registry/domain/aliases.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { requireCrawled } from "../registry/domain/publication.ts";
import {
  formatRepository,
  installableAddressOf,
  type RepositoryName,
  sameRepository,
} from "../registry/domain/repository.ts";
import { editPackage } from "../registry/tree/edit-tree.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { identityOf, otherHostFor, repositoryNameFor } from "./locate.ts";
import { actorOf, mayList, type Run } from "./run.ts";
import type { FullRepository, Repository } from "./sources/github/model.ts";

export interface Watched {
  address: Address;
  repository: Repository;
  isNew: boolean;
}

export async function createPackage(run: Run, address: Address, repository: FullRepository): Promise<void> {
  await editPackage(run.ports, address, { actor: actorOf(run), create: true }, (edit) => {
    // Another process may have created it first, from another repository.
    if (edit.json.repository_id === undefined)
      edit.setHeader({ ...identityOf(run, address, {}, repository), owner_id: repository.ownerId });
  });
}

/** The address that a repository would be listed under. An alias answers for another, so it cannot be one. */
export function listableAddressOf(run: Run, name: RepositoryName): Address {
  const address = installableAddressOf(name);
  const target = address.kind === "provider" ? aliasTarget(address, run.settings.aliases) : address;
  if (target === address) return address;
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} is an alias of ${formatAddress(target)}. Add that one's repository.`,
  );
}

async function findRepository(run: Run, name: RepositoryName): Promise<FullRepository> {
  const repository = await run.github.rest.repository(name);
  if (mayList(run, repository)) return repository;
  throw new RegistryError(
    "not-found",
    run.ports.isPrivate
      ? `GitHub shows this registry no repository ${formatRepository(name)}. Check its name, and that GH_TOKEN or the app may read it.`
      : `GitHub has no public repository ${formatRepository(name)}. Check its name and visibility.`,
  );
}

/** Checks a repository and watches it. Nothing is written for one that cannot be listed. */
export async function watchRepository(
  run: Run,
  name: RepositoryName,
  { acceptReplacement = false } = {},
): Promise<Watched> {
  const asked = listableAddressOf(run, name);
  const repository = await findRepository(run, name);
  // A repository that has moved is added under its present name, unless the old address is in use.
  const isInUse = sameRepository(name, repository) || (await readPackage(run.ports.tree, asked)) !== undefined;
  const address = isInUse ? asked : listableAddressOf(run, repository);
  const file = await readPackage(run.ports.tree, address);
  if (!file) {
    await createPackage(run, address, repository);
    return { address, repository, isNew: true };
  }

  requireCrawled(address, file);
  const current = repositoryNameFor(run, address, file);
  const key = formatAddress(address);
  const knownId = file.repository_id ?? (await run.ports.crawlStore.get([key])).get(key)?.repositoryId;
  const otherHost = otherHostFor(run, file);
  const hasSameName = !otherHost && (sameRepository(current, name) || sameRepository(current, repository));
  if (knownId === undefined ? hasSameName : knownId === repository.id) return { address, repository, isNew: false };
  if (!acceptReplacement && (knownId !== undefined || file.versions.length > 0)) {
    throw new RegistryError(
      "conflict",
      `${key} comes from another repository (${formatRepository(current)}${otherHost ? ` on ${otherHost}` : ""}${knownId ? `, id ${knownId}` : ""}). If this one is its rightful successor, the operator can add it with --accept-replacement.`,
    );
  }
  await editPackage(run.ports, address, { actor: actorOf(run) }, (edit) => {
    edit.setHeader({ ...identityOf(run, address, file, repository), owner_id: repository.ownerId });
    edit.record({ action: "repository-accepted", detail: `${formatRepository(repository)}, id ${repository.id}` });
  });
  return { address, repository, isNew: false };
}
