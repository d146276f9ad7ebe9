import { unknownPackage } from "../catalog/catalog.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { type Aliases, aliasTarget, ownerOf } from "../domain/aliases.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { versionInTag } from "../domain/monorepo.ts";
import {
  formatRepository,
  installableAddressOf,
  otherHostOf,
  type RepositoryName,
  repositoryNameOf,
  sameRepository,
} from "../domain/repository.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Submission } from "../ports/author-stores.ts";
import type { HostedRepository } from "../ports/code-host.ts";
import { eventOf } from "../tree/logged-change.ts";
import { readPackage, readSettings } from "../tree/read-tree.ts";
import { knownRepositoryId, requestCrawl } from "../tree/request-crawl.ts";
import { acceptListed, MOST_SUBMISSIONS } from "./accept-listed.ts";
import { type Author, type AuthorPorts, countChange, type HostPorts, notChecked } from "./author.ts";
import { bindNamespace, claimOf, sourceOf } from "./ownership.ts";
import { authorize, type Claim } from "./permissions.ts";

/** Stated in docs/reference/limits.md. */
const PENDING_PER_SUBMITTER = 20;

export interface Crawled {
  address: Address;
  /** Why the crawl is not complete. It is then queued. */
  unfinished?: string;
}

/** What a submitted name turns out to be. */
export interface Candidate {
  address: Address;
  /** The name to watch it by, which is a former one if the package already has that address. */
  name: RepositoryName;
  repository: HostedRepository;
  claim?: Claim;
  isListed: boolean;
}

function submittableAddress(name: RepositoryName, aliases: Aliases): Address {
  const address = installableAddressOf(name);
  if (address.kind === "module") return address;
  const target = aliasTarget(address, aliases);
  const owner = ownerOf(target.namespace, aliases);
  if (target === address && owner === address.namespace) return address;
  const repository = `${owner}/terraform-provider-${target.name}`;
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} is an alias, which cannot be submitted. It is served from ${repository}: submit that.`,
    { next: [{ to: "submit", repository }] },
  );
}

export async function examineRepository(ports: HostPorts, asked: RepositoryName): Promise<Candidate> {
  const { aliases } = await readSettings(ports.tree);
  const isInUse = (await readPackage(ports.tree, submittableAddress(asked, aliases))) !== undefined;
  const repository = await ports.host.repository(asked);
  if (!repository) {
    const name = formatRepository(asked);
    throw new RegistryError("not-found", `GitHub has no public repository ${name}. Check its name and visibility.`);
  }
  const name = isInUse ? asked : repository;
  const address = submittableAddress(name, aliases);
  const file = await readPackage(ports.tree, address);
  const isPinned =
    otherHostOf(file, ports.host.serverUrl) === undefined &&
    (await knownRepositoryId(ports, address, file)) === repository.id;
  const { namespace } = address;
  const restsOnName = !isPinned && repository.owner.toLowerCase() === namespace;
  const claim =
    restsOnName || (await ports.placement()).privateNamespaces.has(namespace)
      ? await claimOf(ports, { namespace, accountId: repository.ownerId, address }, aliases)
      : undefined;
  return { address, name, repository, claim, isListed: file !== undefined };
}

async function crawlNow(ports: HostPorts, address: Address, actor: string, tag?: string): Promise<Crawled> {
  const unfinished = await ports.host.crawl(address, actor);
  const { versions = [], tag_prefix } = (await readPackage(ports.tree, address)) ?? {};
  const awaited = tag === undefined ? undefined : canonicalVersion(versionInTag(tag, tag_prefix) ?? tag);
  const isAwaited = awaited !== undefined && !versions.some(({ version }) => canonicalVersion(version) === awaited);
  if (unfinished !== undefined || isAwaited) await requestCrawl(ports, address, tag);
  return { address, unfinished };
}

/** `add` may point a package that is still empty at another repository. A submission may not undo an admin's choice. */
async function requireNotPointedElsewhere(ports: HostPorts, { address, name, repository }: Candidate): Promise<void> {
  const file = await readPackage(ports.tree, address);
  if (!file?.repository || file.published || (await knownRepositoryId(ports, address, file)) !== undefined) return;
  const named = otherHostOf(file, ports.host.serverUrl) ? undefined : repositoryNameOf(file.repository);
  if (named && (sameRepository(named, name) || sameRepository(named, repository))) return;
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} comes from another repository, ${quoted(file.repository)}. Ask the operator.`,
  );
}

export async function admitRepository(ports: HostPorts, candidate: Candidate, actor: string): Promise<Address> {
  const { name, claim } = candidate;
  await requireNotPointedElsewhere(ports, candidate);
  const address = await ports.host.watch(name, actor);
  await bindNamespace(ports, claim, actor);
  return address;
}

async function addSubmission(ports: AuthorPorts, entry: Omit<Submission, "id">, action: string): Promise<void> {
  await ports.submissions.add(entry, (id) => {
    const detail = `${entry.repository}, as submission ${id}`;
    return eventOf(ports.clock, entry.submitter, entry.address, { action, detail });
  });
}

async function queueForApproval(ports: AuthorPorts, entry: Omit<Submission, "id" | "state">): Promise<void> {
  const { submissions } = ports;
  const pending = await submissions.find({ submitterId: entry.submitterId, state: "pending" }, PENDING_PER_SUBMITTER);
  if (pending.some(({ repositoryId }) => repositoryId === entry.repositoryId)) return;
  if (pending.length >= PENDING_PER_SUBMITTER) {
    throw new RegistryError(
      "rate-limited",
      `${pending.length} of your submissions await the operator. Wait for those.`,
    );
  }
  await addSubmission(ports, { ...entry, state: "pending" }, "submission-held");
}

/** Checks a repository, and either lists and crawls it or queues it for the operator. */
export async function submitRepository(
  ports: AuthorPorts,
  author: Author,
  asked: RepositoryName,
): Promise<Crawled & { state: "accepted" | "pending" }> {
  await countChange(ports, author);
  const candidate = await examineRepository(ports, asked).catch(notChecked("The repository"));
  const { repository, claim, isListed } = candidate;
  const { actor } = author;
  const entry = {
    repository: formatRepository(repository),
    repositoryId: repository.id,
    ownerId: repository.ownerId,
    address: formatAddress(candidate.address),
    submitter: actor,
    submitterId: author.key,
    submittedAt: ports.clock.now(),
  };
  if (authorize(author, { kind: "submit", repository, claim, isListed }, ports.policy) === "pending") {
    await queueForApproval(ports, entry);
    return { state: "pending", address: candidate.address };
  }
  const address = await admitRepository(ports, candidate, actor).catch(notChecked("The repository"));
  if (!isListed) await addSubmission(ports, { ...entry, state: "accepted" }, "submission-accepted");
  await acceptListed(ports, await ports.submissions.find({ repositoryId: repository.id }, MOST_SUBMISSIONS));
  return { state: "accepted", ...(await crawlNow(ports, address, actor)) };
}

/** Crawls a listed package now. With a tag that is not listed by then, the crawler keeps looking for it. */
export async function submitCrawl(ports: AuthorPorts, author: Author, asked: Address, tag?: string): Promise<Crawled> {
  await countChange(ports, author);
  const { aliases } = await readSettings(ports.tree);
  const address = asked.kind === "provider" ? aliasTarget(asked, aliases) : asked;
  const isListed =
    !(await ports.placement()).privateNamespaces.has(address.namespace) && (await readPackage(ports.tree, address));
  if (!isListed) throw unknownPackage(asked);
  const source = await sourceOf(ports, address, aliases).catch(notChecked("The repository"));
  authorize(author, { kind: "crawl", ...source }, ports.policy);
  return crawlNow(ports, address, author.actor, tag);
}
