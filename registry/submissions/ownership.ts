import { type Address, formatAddress, type Name } from "../domain/address.ts";
import type { Aliases } from "../domain/aliases.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import type { PackageFile } from "../domain/package-file.ts";
import type { PackageHeader } from "../domain/package-schema.ts";
import { requireCrawled } from "../domain/publication.ts";
import {
  defaultRepository,
  formatRepository,
  otherHostOf,
  type RepositoryName,
  repositoryNameOf,
} from "../domain/repository.ts";
import { keyFolder, packageFolder, registrationTimeOf } from "../domain/tree-paths.ts";
import { providersIn } from "../keys/key-scope.ts";
import type { HostedRepository } from "../ports/code-host.ts";
import { listAll, type Tree } from "../ports/tree.ts";
import { editNamespace } from "../tree/edit-tree.ts";
import { listPackages, readNamespace, readPackage } from "../tree/read-tree.ts";
import { knownRepositoryId } from "../tree/request-crawl.ts";
import type { HostPorts } from "./author.ts";
import type { Claim } from "./permissions.ts";

/** Stated in docs/operating/submissions.md. */
const REPOSITORIES_ASKED = 10;

function repositoryNameFor(address: Address, file: PackageHeader | undefined, aliases: Aliases): RepositoryName {
  return (file?.repository && repositoryNameOf(file.repository)) || defaultRepository(address, aliases);
}

/** When the namespace's oldest key was registered, going by the files' names. */
async function firstRegistrationTime(tree: Tree, namespace: Name): Promise<number> {
  const files = await listAll(tree, keyFolder(namespace));
  return Math.min(...files.map(({ path }) => registrationTimeOf(path) ?? Infinity));
}

/**
 * An imported file holds no id, and a crawl records whichever repository has the name. Only dates tell a successor:
 * it is younger than a version, or for a version without a date, than the namespace's first key.
 */
function isSuccessor({ createdAt = 0 }: HostedRepository, file: PackageFile | undefined, firstKey: number): boolean {
  return file?.versions.some(({ discovered = "" }) => (Date.parse(discovered) || firstKey) < createdAt) ?? false;
}

/** Whether one of the packages comes from a repository of the account's. Undefined if they are all still empty. */
async function isSourceOfAny(
  ports: HostPorts,
  packages: readonly Address[],
  { namespace, accountId }: Claim,
  aliases: Aliases,
): Promise<boolean | undefined> {
  const firstKey = await firstRegistrationTime(ports.tree, namespace);
  let [asked, isInUse] = [0, false];
  for (const address of packages) {
    const file = await readPackage(ports.tree, address).catch(() => undefined);
    const id = await knownRepositoryId(ports, address, file);
    // An upload, or a repository on another host, has nothing to do with whoever has its name or id on GitHub.
    const isElsewhere = file?.published === true || otherHostOf(file, ports.host.serverUrl) !== undefined;
    const isAnothers = !file || isElsewhere || (file.owner_id ?? accountId) !== accountId;
    isInUse ||= isAnothers || id !== undefined || file.versions.length > 0;
    if (isAnothers) continue;
    if (++asked > REPOSITORIES_ASKED) return false;
    const repository = await ports.host.repository(id ?? repositoryNameFor(address, file, aliases));
    if (repository?.ownerId === accountId && !isSuccessor(repository, file, firstKey)) return true;
  }
  return isInUse ? false : undefined;
}

/** What is known about an account's right to a namespace, and to `address` if one is at stake. */
export async function claimOf(
  ports: HostPorts,
  { namespace, accountId, address }: Pick<Claim, "namespace" | "accountId"> & { address?: Address },
  aliases: Aliases,
): Promise<Claim> {
  const [{ tree }, { privateTree, privateNamespaces }] = [ports, await ports.placement()];
  const claim: Claim = { namespace, accountId };
  if (privateNamespaces.has(namespace)) return { ...claim, reservation: "private-namespace" };
  const isAtStake = (other: Address): boolean => !!address && formatAddress(other) === formatAddress(address);
  const folders = [packageFolder("provider", namespace), packageFolder("module", namespace)];
  const privatePackages = privateTree ? await listPackages(privateTree, ...folders) : [];
  if (privatePackages.some(isAtStake)) claim.reservation = "private-package";

  const { owner_id } = await readNamespace(tree, namespace);
  if (owner_id !== undefined) return { ...claim, recordedIds: [owner_id] };
  const packages = [
    ...(await providersIn(tree, { owner: namespace }, aliases)),
    ...(await listPackages(tree, packageFolder("module", namespace))),
  ].sort((a, b) => Number(isAtStake(b)) - Number(isAtStake(a)));
  const isSource = await isSourceOfAny(ports, packages, claim, aliases);
  if (isSource !== undefined) return { ...claim, recordedIds: isSource ? [accountId] : [] };
  const isInUse = privatePackages.length > 0 || (await listAll(tree, keyFolder(namespace))).length > 0;
  return isInUse ? { reservation: "no-owner", ...claim } : claim;
}

/** A namespace's key applies to all its providers, so an admin's choice of another's repository for one closes it. */
export async function requireOwnProviders(
  ports: HostPorts,
  providers: readonly Address[],
  { namespace, accountId }: Claim,
): Promise<void> {
  for (const address of providers) {
    const file = await readPackage(ports.tree, address).catch(() => undefined);
    if (!file || file.published) continue;
    const host = otherHostOf(file, ports.host.serverUrl);
    if (host === undefined && (file.owner_id ?? accountId) === accountId) continue;
    throw new RegistryError(
      "forbidden",
      `${formatAddress(address)} comes from ${host ? quoted(host) : "another account's repository"}, and a key for all of ${namespace} would apply to it too. Name a provider of yours, or ask the operator.`,
    );
  }
}

/** Records a claim that was found rightful, so that whoever takes the name later inherits nothing. */
export async function bindNamespace(ports: HostPorts, claim: Claim | undefined, actor: string): Promise<void> {
  if (!claim) return;
  const logged = { actor, action: "namespace-bound", detail: `GitHub account ${claim.accountId}` };
  await editNamespace(ports, claim.namespace, logged, (file) => {
    file.owner_id ??= claim.accountId;
  });
}

export interface Source {
  repository: HostedRepository;
  isListed: boolean;
  /** Set when no id shows that this is the package's own repository. */
  claim?: Claim;
}

/** The repository that a package comes from, or would. Once its id is known, the id decides. */
export async function sourceOf(ports: HostPorts, address: Address, aliases: Aliases): Promise<Source> {
  const file = await readPackage(ports.tree, address);
  requireCrawled(address, file);
  const host = otherHostOf(file, ports.host.serverUrl);
  if (host !== undefined) {
    throw new RegistryError(
      "forbidden",
      `${formatAddress(address)} comes from ${quoted(host)}, so no repository on GitHub speaks for it. Ask the operator.`,
    );
  }
  const id = await knownRepositoryId(ports, address, file);
  const usual = defaultRepository(address, aliases);
  const name = repositoryNameFor(address, file, aliases);
  const repository = await ports.host.repository(id ?? name);
  const isMoved = repository?.owner.toLowerCase() !== name.owner.toLowerCase();
  if (!repository || (isMoved && !file)) {
    throw id === undefined
      ? new RegistryError(
          "not-found",
          `GitHub has no public repository ${formatRepository(name)}. Check the name, and submit the repository first.`,
          { next: [{ to: "submit" }] },
        )
      : new RegistryError(
          "forbidden",
          `${formatAddress(address)} comes from the repository with id ${id}, which is gone or private, and a name alone inherits nothing. Ask the operator.`,
        );
  }
  const namespace = usual.owner as Name;
  const isOwners = repository.owner.toLowerCase() === namespace;
  const firstKey = isOwners ? await firstRegistrationTime(ports.tree, namespace) : Infinity;
  const restsOnName = (isOwners && id === undefined) || isSuccessor(repository, file, firstKey);
  const claim =
    restsOnName || (await ports.placement()).privateNamespaces.has(namespace)
      ? await claimOf(ports, { namespace, accountId: repository.ownerId, address }, aliases)
      : undefined;
  return { repository, isListed: file !== undefined, claim };
}
