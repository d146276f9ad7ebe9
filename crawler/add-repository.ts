import { type Address, formatAddress } from "../registry/domain/address.ts";
import { aliasTarget } from "../registry/domain/aliases.ts";
import { quoted, RegistryError } from "../registry/domain/errors.ts";
import { versionTags } from "../registry/domain/monorepo.ts";
import type { PackageFile } from "../registry/domain/package-file.ts";
import type { PackageHeader } from "../registry/domain/package-schema.ts";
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
import { compareVersions, distinctVersions } from "../registry/domain/version.ts";
import type { FoundRepository, WatchOptions } from "../registry/ports/code-host.ts";
import { editPackage } from "../registry/tree/edit-tree.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { knownRepositoryId } from "../registry/tree/request-crawl.ts";
import { allTags } from "./all-tags.ts";
import { identityOf, originOf, sessionOn } from "./locate.ts";
import { actorOf, mayList, type Run } from "./run.ts";
import { requireReleases } from "./sources/assets.ts";
import { unlessTurnedAway } from "./sources/errors.ts";
import type { Repository, RepositoryRef } from "./sources/model.ts";
import type { SourceSession } from "./sources/session.ts";
import { type Source, sourceHost, urlOf } from "./sources/source.ts";

type Layout = Pick<WatchOptions, "directory" | "tagPrefix">;

function headerOf(
  run: Run,
  source: Source,
  address: Address,
  file: PackageHeader,
  repository: Repository,
  { directory, tagPrefix }: Layout,
): PackageHeader {
  return {
    ...identityOf(run, source, address, file, repository),
    // Only the default source's accounts own namespaces.
    owner_id: source === run.sources[0] ? repository.ownerId : undefined,
    directory: (directory ?? file.directory) || undefined,
    tag_prefix: (tagPrefix ?? file.tag_prefix) || undefined,
  };
}

export async function createPackage(
  run: Run,
  source: Source,
  address: Address,
  repository: Repository,
  options: WatchOptions = {},
): Promise<void> {
  await editPackage(run.ports, address, { actor: actorOf(run), create: true }, (edit) => {
    for (const change of edit.changes) change.detail = withReason(change.detail, options.reason);
    // Another process may have created it first, from another repository.
    if (edit.json.repository_id === undefined && edit.json.repository_host === undefined)
      edit.setHeader(headerOf(run, source, address, {}, repository, options));
  });
}

/** An alias answers for another address, so nothing can be listed under it. */
export function requireNoAlias(run: Run, address: Address): Address {
  const target = address.kind === "provider" ? aliasTarget(address, run.settings.aliases) : address;
  if (target === address) return address;
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} is an alias of ${formatAddress(target)}. Add that one's repository.`,
  );
}

/** A host where everyone must sign in calls repositories public that only the registry's token reads. */
async function isOpenToAnyone({ source, client }: SourceSession, repository: Repository): Promise<boolean> {
  if (!source.hasCredentials) return true;
  const look = await client.git.look(repository, { anonymously: true }).catch(unlessTurnedAway);
  return Array.isArray(look?.tags);
}

async function findRepository(
  run: Run,
  session: SourceSession,
  name: RepositoryName,
  { mayKnowOf, address }: WatchOptions,
): Promise<Repository> {
  const { source, client } = session;
  const repository = await client.repository(name);
  if (mayList(run, repository)) {
    // Without an address of the caller's choice, the package goes into its owner's namespace.
    if ((!repository.isPrivate && !address) || ((await mayKnowOf?.(repository)) ?? true)) return repository;
    if (!repository.isPrivate && (await isOpenToAnyone(session, repository))) return repository;
  }
  const needsToken = source.hasCredentials
    ? ""
    : ` For a private one, give the registry a token for ${sourceHost(source)}.`;
  throw new RegistryError(
    "not-found",
    run.ports.isPrivate
      ? `${source.label} shows this registry no repository ${formatRepository(name)}. Check its name, and that the registry's token or app may read it.`
      : `${source.label} has no public repository ${formatRepository(name)}. Check its name and visibility.${needsToken}`,
  );
}

/** A repository on its host, with the address that it is to have. */
export interface Candidate {
  session: SourceSession;
  /** As it was asked for, which may be an earlier name. */
  name: RepositoryName;
  repository: Repository;
  address: Address;
}

function describeLayout({ directory, tag_prefix }: PackageHeader): string {
  const tags = tag_prefix ? `the tag prefix ${quoted(tag_prefix)}` : "no tag prefix";
  return `${directory ? `the directory ${quoted(directory)}` : "the repository's root"} and ${tags}`;
}

/** What watching would change in a package's file. Throws if that would take the package over unasked. */
export async function changeFor(
  run: Run,
  { session, name, repository, address }: Candidate,
  file: PackageFile,
  options: WatchOptions = {},
): Promise<"none" | "layout" | "repository" | "host"> {
  requireCrawled(address, file);
  const current = originOf(run, address, file);
  const knownId = await knownRepositoryId(run.ports, address, file);
  const isSameHost = current?.session === session;
  const isSameName = current && (sameRepository(current.name, name) || sameRepository(current.name, repository));
  if (isSameHost && (knownId === undefined ? isSameName && !file.replaced_by : knownId === repository.id)) {
    const [before, after] = [file, headerOf(run, session.source, address, file, repository, options)].map(
      describeLayout,
    );
    // A visit would judge these by their history, which the operator may overrule.
    const isMoved = session !== run.sessions[0] && !sameRepository(current.name, repository);
    const isInDoubt = address.kind === "module" && (repository.id === undefined || isMoved);
    if (before === after) return isInDoubt && options.acceptReplacement ? "repository" : "none";
    if (options.acceptReplacement || file.versions.length === 0) return "layout";
    throw new RegistryError(
      "conflict",
      `${formatAddress(address)} has ${before}. For another module, give another --address. If this one has moved, add --accept-replacement: its listed versions stay as they are.`,
    );
  }
  if (options.acceptReplacement || (knownId === undefined && !file.repository_host && file.versions.length === 0))
    return isSameHost ? "repository" : "host";
  const recorded = current?.name ?? repositoryNameOf(file.repository ?? "") ?? name;
  const host = current ? sourceHost(current.session.source) : otherHostOf(file, run.sources[0].url);
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} comes from another repository (${formatRepository(recorded)}${isSameHost ? "" : ` on ${host}`}${knownId ? `, id ${knownId}` : ""}). If this one is its rightful successor, the operator can add it with --accept-replacement.`,
  );
}

async function candidateOf(run: Run, name: RepositoryRef, options: WatchOptions): Promise<Candidate> {
  const session = sessionOn(run, name.host);
  const asked = requireNoAlias(run, options.address ?? installableAddressOf(name));
  if (asked.kind === "provider") requireReleases(session.source, session.client);
  const repository = await findRepository(run, session, name, options);
  // A repository that has moved is added under its present name, unless the old address is in use.
  const stays = options.address || sameRepository(name, repository) || (await readPackage(run.ports.tree, asked));
  const address = stays ? asked : requireNoAlias(run, installableAddressOf(repository));
  if (!stays) await options.requireMayMove?.(address);
  return { session, name, repository, address };
}

/** Checks a repository and watches it. Nothing is written for one that cannot be listed. */
export async function watchRepository(
  run: Run,
  name: RepositoryRef,
  options: WatchOptions = {},
): Promise<{ address: Address; isNew: boolean }> {
  const candidate = await candidateOf(run, name, options);
  const { session, repository, address } = candidate;
  const file = await readPackage(run.ports.tree, address);
  if (!file) {
    await createPackage(run, session.source, address, repository, options);
    return { address, isNew: true };
  }
  const change = await changeFor(run, candidate, file, options);
  if (change === "none") return { address, isNew: false };
  const header = headerOf(run, session.source, address, file, repository, options);
  const facts = [
    formatRepository(repository) + (header.repository_host ? ` on ${header.repository_host}` : ""),
    repository.id !== undefined && `id ${repository.id}`,
    describeLayout(header) !== describeLayout(file) && `with ${describeLayout(header)}`,
  ];
  await editPackage(run.ports, address, { actor: actorOf(run) }, (edit) => {
    edit.setHeader(change === "layout" ? header : { ...header, repository_commit: undefined });
    edit.record({
      action: "repository-accepted",
      detail: withReason(facts.filter(Boolean).join(", "), options.reason),
    });
  });
  // The old repository's id would otherwise be used if the new source has no ids.
  if (change === "host" || (change === "repository" && repository.id === undefined))
    await run.ports.crawlStore.forget([formatAddress(address)]);
  return { address, isNew: false };
}

/** Makes the checks of `watchRepository`, and lists the versions that a crawl would put through the gate. */
export async function previewRepository(
  run: Run,
  name: RepositoryRef,
  options: WatchOptions,
): Promise<FoundRepository> {
  const candidate = await candidateOf(run, name, options);
  const { session, repository, address } = candidate;
  const file = await readPackage(run.ports.tree, address);
  const isWatched = file && (await changeFor(run, candidate, file, options)) === "none";
  const tags = versionTags(await allTags(session, repository), options.tagPrefix ?? file?.tag_prefix);
  const versions = [...distinctVersions(tags.map(({ name }) => ({ version: name }))).keys()];
  return {
    url: urlOf(session.source, repository),
    repository,
    address,
    state: isWatched ? "watched" : "new",
    versions: versions.sort(compareVersions).reverse(),
  };
}
