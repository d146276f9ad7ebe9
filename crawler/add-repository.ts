import { type Address, formatAddress } from "../registry/domain/address.ts";
import { aliasTarget } from "../registry/domain/aliases.ts";
import { quoted, RegistryError } from "../registry/domain/errors.ts";
import { requireCrawled } from "../registry/domain/publication.ts";
import { withReason } from "../registry/domain/reason.ts";
import {
  formatRepository,
  installableAddressOf,
  otherHostOf,
  type RepositoryName,
  repositoryNameOf,
  sameRepository,
} from "../registry/domain/repository.ts";
import type { WatchOptions } from "../registry/ports/code-host.ts";
import { editPackage } from "../registry/tree/edit-tree.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { knownRepositoryId } from "../registry/tree/request-crawl.ts";
import { identityOf, originOf } from "./locate.ts";
import { actorOf, mayList, type Run } from "./run.ts";
import { requireReleases } from "./sources/assets.ts";
import type { Repository, RepositoryRef } from "./sources/model.ts";
import type { SourceSession } from "./sources/session.ts";
import { type Source, sourceHost } from "./sources/source.ts";

export interface Watched {
  address: Address;
  isNew: boolean;
}

export async function createPackage(
  run: Run,
  source: Source,
  address: Address,
  repository: Repository,
  reason?: string,
): Promise<void> {
  await editPackage(run.ports, address, { actor: actorOf(run), create: true }, (edit) => {
    for (const change of edit.changes) change.detail = withReason(change.detail, reason);
    // Another process may have created it first, from another repository.
    if (edit.json.repository_id === undefined && edit.json.repository_host === undefined)
      edit.setHeader({ ...identityOf(run, source, address, {}, repository), owner_id: repository.ownerId });
  });
}

/** The address that a repository would be listed under. An alias answers for another, so it cannot be one. */
function listableAddressOf(run: Run, name: RepositoryName): Address {
  const address = installableAddressOf(name);
  const target = address.kind === "provider" ? aliasTarget(address, run.settings.aliases) : address;
  if (target === address) return address;
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} is an alias of ${formatAddress(target)}. Add that one's repository.`,
  );
}

async function findRepository(
  run: Run,
  { source, client }: SourceSession,
  name: RepositoryName,
  mayKnowOf: WatchOptions["mayKnowOf"],
): Promise<Repository> {
  const repository = await client.repository(name);
  if (mayList(run, repository) && (!repository.isPrivate || ((await mayKnowOf?.(repository)) ?? true)))
    return repository;
  throw new RegistryError(
    "not-found",
    run.ports.isPrivate
      ? `${source.label} shows this registry no repository ${formatRepository(name)}. Check its name, and that the registry's token or app may read it.`
      : `${source.label} has no public repository ${formatRepository(name)}. Check its name and visibility.`,
  );
}

/** Checks a repository and watches it. Nothing is written for one that cannot be listed. */
export async function watchRepository(
  run: Run,
  name: RepositoryRef,
  { acceptReplacement, reason, mayKnowOf, requireMayMove }: WatchOptions = {},
): Promise<Watched> {
  const session = run.sessions.find(({ source }) => sourceHost(source) === name.host);
  if (!session)
    throw new RegistryError("invalid-input", `${quoted(name.host)} is not crawled. Upload with \`publish\`.`);
  const { source } = session;
  const asked = listableAddressOf(run, name);
  if (asked.kind === "provider") requireReleases(source, session.client);
  const repository = await findRepository(run, session, name, mayKnowOf);
  // A repository that has moved is added under its present name, unless the old address is in use.
  const isInUse = sameRepository(name, repository) || (await readPackage(run.ports.tree, asked)) !== undefined;
  const address = isInUse ? asked : listableAddressOf(run, repository);
  if (!isInUse) await requireMayMove?.(address);
  const file = await readPackage(run.ports.tree, address);
  if (!file) {
    await createPackage(run, source, address, repository, reason);
    return { address, isNew: true };
  }

  requireCrawled(address, file);
  const current = originOf(run, address, file);
  const knownId = await knownRepositoryId(run.ports, address, file);
  const isSameHost = current?.session === session;
  const isSameName = current && (sameRepository(current.name, name) || sameRepository(current.name, repository));
  if (isSameHost && (knownId === undefined ? isSameName : knownId === repository.id)) return { address, isNew: false };
  if (!acceptReplacement && (knownId !== undefined || file.repository_host || file.versions.length > 0)) {
    const recorded = current?.name ?? repositoryNameOf(file.repository ?? "") ?? name;
    const host = current ? sourceHost(current.session.source) : otherHostOf(file, run.sources[0].url);
    throw new RegistryError(
      "conflict",
      `${formatAddress(address)} comes from another repository (${formatRepository(recorded)}${isSameHost ? "" : ` on ${host}`}${knownId ? `, id ${knownId}` : ""}). If this one is its rightful successor, the operator can add it with --accept-replacement.`,
    );
  }
  await editPackage(run.ports, address, { actor: actorOf(run) }, (edit) => {
    edit.setHeader({ ...identityOf(run, source, address, file, repository), owner_id: repository.ownerId });
    const id = repository.id === undefined ? "" : `, id ${repository.id}`;
    edit.record({ action: "repository-accepted", detail: withReason(`${formatRepository(repository)}${id}`, reason) });
  });
  // The old repository's id would otherwise be used if the new source has no ids.
  if (!isSameHost) await run.ports.crawlStore.forget([formatAddress(address)]);
  return { address, isNew: false };
}
