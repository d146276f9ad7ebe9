import { uniqBy } from "es-toolkit";
import { type Address, formatAddress, type Name, whyUnaddressable } from "../registry/domain/address.ts";
import { messageOf, quoted, RegistryError, unlessThrown } from "../registry/domain/errors.ts";
import type { NamespaceFile, WatchedGroup } from "../registry/domain/namespace-file.ts";
import { withReason } from "../registry/domain/reason.ts";
import { wasUploaded } from "../registry/domain/remembered.ts";
import { addressOfRepository } from "../registry/domain/repository.ts";
import { packagePath } from "../registry/domain/tree-paths.ts";
import type { FoundRepository } from "../registry/ports/code-host.ts";
import { editNamespace } from "../registry/tree/edit-tree.ts";
import { readNamespace, readPackage } from "../registry/tree/read-tree.ts";
import { changeFor, createPackage, requireNoAlias } from "./add-repository.ts";
import { sessionOn } from "./locate.ts";
import { actorOf, mayList, type Run } from "./run.ts";
import { isInFilter, type SweepFilter } from "./schedule/sweep-plan.ts";
import type { Account, Repository } from "./sources/model.ts";
import type { SourceSession } from "./sources/session.ts";
import { urlOf } from "./sources/source.ts";

/** Whose repositories go into a namespace. Without `group`, the account of that name on the default source. */
export interface Owner {
  namespace: Name;
  group?: WatchedGroup;
}

function sessionOf(run: Run, { group }: Owner): SourceSession {
  return group ? sessionOn(run, group.host) : run.sessions[0];
}

function recordedGroup(file: NamespaceFile, { host, path }: WatchedGroup): WatchedGroup | undefined {
  return file.watched_groups?.find((other) => other.host === host && other.path.toLowerCase() === path.toLowerCase());
}

/** Once an account's id is recorded, a recycled name is refused. */
async function accountOf(run: Run, owner: Owner): Promise<Account> {
  const [{ namespace, group }, { source, client }] = [owner, sessionOf(run, owner)];
  const login = group?.path ?? namespace;
  const account = await client.accounts?.account(login);
  if (!account) {
    const what = source.hasNestedGroups ? "user or group" : "user or organisation";
    throw new RegistryError(
      "not-found",
      `${source.label} has no ${what} ${group ? quoted(login) : login}. Check the name.`,
    );
  }
  const file = await readNamespace(run.ports.tree, namespace);
  const recordedId = group ? recordedGroup(file, group)?.id : file.owner_id;
  if ((recordedId ?? account.id) === account.id) return account;
  throw new RegistryError(
    "conflict",
    `${login} now names another ${source.label} account (id ${account.id}), and nothing is taken from it. To accept it, change ${group ? "its id in watched_groups" : "owner_id"} in the namespace's file.`,
  );
}

/** Oldest first, so that of two namesakes in nested groups the same one gets the address every time. */
async function repositoriesOf(run: Run, owner: Owner): Promise<Repository[]> {
  const repositories = await sessionOf(run, owner).client.accounts?.repositoriesOf(await accountOf(run, owner));
  return (repositories ?? []).toSorted((a, b) => (a.id ?? 0) - (b.id ?? 0));
}

function addressIn({ namespace }: Owner, { name }: Repository): Address | undefined {
  return addressOfRepository({ owner: namespace, name });
}

function requireListable(run: Run, address: Address): Address {
  const problem = whyUnaddressable(address);
  if (!problem) return requireNoAlias(run, address);
  throw new RegistryError("invalid-input", `It cannot be listed: ${problem}. Add it by its URL, with --address.`);
}

/** One that cannot be read counts too. */
async function hasFile({ ports }: Run, address: Address): Promise<boolean> {
  return Boolean(await ports.tree.read(packagePath(address)).catch(() => true));
}

async function isLostUpload({ ports }: Run, address: Address): Promise<boolean> {
  return wasUploaded(await ports.remembered.of([packagePath(address)]));
}

/** Throws if the address belongs to something else. */
async function stateOf(run: Run, owner: Owner, repository: Repository, address: Address): Promise<"new" | "watched"> {
  const file = await readPackage(run.ports.tree, requireListable(run, address));
  if (file) await changeFor(run, { session: sessionOf(run, owner), name: repository, repository, address }, file);
  else if (await isLostUpload(run, address))
    throw new RegistryError("conflict", `${formatAddress(address)} is published by upload.`);
  return file ? "watched" : "new";
}

/** Each of an owner's repositories, with what watching the owner would do about it. */
export async function surveyOwner(run: Run, owner: Owner): Promise<(FoundRepository & { repository: Repository })[]> {
  const found: (FoundRepository & { repository: Repository })[] = [];
  const taken = new Map<string, string>();
  for (const repository of await repositoriesOf(run, owner)) {
    const address = addressIn(owner, repository);
    const one = { url: urlOf(sessionOf(run, owner).source, repository), repository, address };
    try {
      if (!address) throw new Error("Its name gives no address. If it has modules, add it by its URL, with --address.");
      if (!mayList(run, repository)) throw new Error("It is private. Add it by its URL.");
      const state = await stateOf(run, owner, repository, address);
      const namesake = taken.get(formatAddress(address));
      if (namesake) throw new Error(`${namesake} has that address. Add it by its URL, with --address.`);
      taken.set(formatAddress(address), one.url);
      found.push({ ...one, state });
    } catch (error) {
      found.push({ ...one, state: "skipped", reason: messageOf(error) });
    }
  }
  return found;
}

async function watchNew(run: Run, owner: Owner, repository: Repository, address: Address): Promise<void> {
  // Creating packages makes no request, so nothing else would stop it.
  run.signal.throwIfAborted();
  await createPackage(run, sessionOf(run, owner).source, address, repository);
  run.ports.log.info(`Watching ${formatAddress(address)}`, { package: formatAddress(address) });
}

/** Records that an owner's provider and module repositories are watched, those there now and later ones. */
export async function watchOwner(run: Run, owner: Owner, reason?: string): Promise<void> {
  const { namespace, group } = owner;
  const { id } = await accountOf(run, owner);
  const detail = withReason(group && `${group.path} on ${group.host}`, reason);
  await editNamespace(run.ports, namespace, { actor: actorOf(run), action: "owner-watched", detail }, (file) => {
    if (!group) return void Object.assign(file, { owner_id: id, watch_all: true });
    const recorded = recordedGroup(file, group);
    if (recorded) recorded.id = id;
    else file.watched_groups = [...(file.watched_groups ?? []), { ...group, id }];
  });
}

/** Watches each of an owner's repositories, or those with `only` these addresses, and returns their packages. */
export async function packagesOfOwner(
  run: Run,
  owner: Owner & { only?: string[] },
  onNew: () => void,
): Promise<Address[]> {
  const addresses: Address[] = [];
  for (const { address, repository, state } of await surveyOwner(run, owner)) {
    if (!address || owner.only?.includes(formatAddress(address)) === false) continue;
    // `add` shows no survey of the default source's owners, so a visit must say what is wrong with a package.
    const needsReport =
      state === "skipped" && !owner.group && mayList(run, repository) && (await hasFile(run, address));
    if (state !== "skipped" || needsReport) addresses.push(address);
    if (state !== "new") continue;
    await watchNew(run, owner, repository, address);
    onNew();
  }
  return uniqBy(addresses, formatAddress);
}

/** Unlike a survey, it parses no package's file, since every sweep does it. */
async function discoverOwner(run: Run, owner: Owner, filter: SweepFilter, found: Address[]): Promise<void> {
  for (const repository of await repositoriesOf(run, owner)) {
    const named = addressIn(owner, repository);
    const address = named && unlessThrown(() => requireListable(run, named));
    if (!address || !mayList(run, repository) || !isInFilter(address, filter)) continue;
    if ((await hasFile(run, address)) || (await isLostUpload(run, address))) continue;
    await watchNew(run, owner, repository, address);
    found.push(address);
  }
}

/** Watches the new repositories of a namespace's watched owners. They are in `found` even if one then fails. */
export async function discover(
  run: Run,
  namespace: Name,
  filter: SweepFilter = {},
  found: Address[] = [],
): Promise<void> {
  const { watch_all, watched_groups = [] } = await readNamespace(run.ports.tree, namespace);
  const errors: unknown[] = [];
  for (const group of [...(watch_all ? [undefined] : []), ...watched_groups]) {
    const session = unlessThrown(() => sessionOf(run, { namespace, group }));
    await discoverOwner(run, { namespace, group }, filter, found).catch((error: unknown) => {
      session?.noteError(error);
      errors.push(error);
    });
  }
  if (errors.length > 0) throw errors[0];
}
