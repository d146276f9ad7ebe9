import { stateOf } from "../catalog/version-state.ts";
import { type Address, addressOf, formatAddress } from "../domain/address.ts";
import { groupBy } from "../domain/lists.ts";
import type { PackageFile } from "../domain/package-file.ts";
import { formatRepository, repositoryNameOf } from "../domain/repository.ts";
import { SECOND } from "../domain/time.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { AuthorStores, Submission, SubmissionStore } from "../ports/author-stores.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
import { eventOf } from "../tree/logged-change.ts";
import { readPackage } from "../tree/read-tree.ts";

// Only the public tree is read here, so a submission's state says nothing of a private package.

export const MOST_SUBMISSIONS = 10_000;
/** What one call may do, for a Worker's limits. The next call goes on. */
const MOST = { read: 500, accepted: 50 };
const LOOK_EVERY = { change: SECOND, anyway: 30 * SECOND };

type FollowPorts = Pick<Ports, "tree" | "crawlStore" | "clock"> & Pick<AuthorStores, "submissions">;

/** Whether a package is the one that was submitted. Only the very repository overturns a rejection. */
function isPackageOf(submission: Submission, file: PackageFile, knownId: number | undefined): boolean {
  if (file.repository_host !== undefined) return false;
  if (knownId !== undefined && !file.published) return knownId === submission.repositoryId;
  if (submission.state !== "pending") return false;
  if (file.published) return file.versions.some((entry) => stateOf(entry, undefined).kind === "listed");
  const named = file.repository && repositoryNameOf(file.repository);
  return !named || formatRepository(named).toLowerCase() === submission.repository.toLowerCase();
}

/** Accepts those of these submissions whose package has been listed by another route. Returns how many. */
export async function acceptListed(
  ports: FollowPorts,
  submissions: readonly Submission[],
  absent?: (paths: string[]) => Promise<string[]>,
): Promise<number> {
  const open = submissions.filter(({ state }) => state !== "accepted");
  if (open.length === 0) return 0;
  // A repository that was renamed meanwhile is listed under another address.
  const crawled = await ports.crawlStore.ofRepositories(open.map(({ repositoryId }) => repositoryId));
  const byRepository = groupBy(crawled, ({ repositoryId }) => repositoryId);
  const all = open.flatMap((submission) => {
    const names = [submission, ...(byRepository.get(submission.repositoryId) ?? [])].map(({ address }) => address);
    const addresses = [...new Set(names)].flatMap((name): Address[] => [addressOf(name) ?? []].flat());
    return addresses.map((address) => ({ submission, address, path: packagePath(address) }));
  });
  const missing = new Set(await absent?.(all.map(({ path }) => path)));
  const candidates = all.filter(({ path }) => !missing.has(path)).slice(0, MOST.read);
  if (candidates.length === 0) return 0;
  const records = await ports.crawlStore.get(candidates.map(({ address }) => formatAddress(address)));

  let accepted = 0;
  for (const { submission, address } of candidates) {
    const [name, file] = [formatAddress(address), await readPackage(ports.tree, address).catch(() => undefined)];
    if (!file || !isPackageOf(submission, file, file.repository_id ?? records.get(name)?.repositoryId)) continue;
    const detail = `submission ${submission.id}, by ${submission.submitter}: its package is listed`;
    const event = eventOf(ports.clock, "registry", name, { action: "submission-approved", detail });
    if ((await ports.submissions.accept(submission.id, name, event)) && ++accepted === MOST.accepted) break;
  }
  return accepted;
}

/** The same for all submissions. `partition` is the public one. */
export async function acceptAllListed(partition: Partition, submissions: SubmissionStore): Promise<number> {
  const open = [
    ...(await submissions.find({ state: "pending" }, MOST_SUBMISSIONS)),
    ...(await submissions.find({ state: "rejected" }, MOST_SUBMISSIONS)),
  ];
  const absent = async (paths: string[]): Promise<string[]> =>
    partition.isReady() ? (await partition.index()).absent(paths) : [];
  return acceptListed({ ...partition.ports, submissions }, open, absent);
}

/** Logs each acceptance soon after the tree has changed, though nobody looks at the submissions. */
export function acceptListedJob(partition: Partition, submissions: SubmissionStore): BackgroundJob {
  let last = { revision: -1, at: 0 };
  return {
    failure: "The submissions could not be compared with the tree",
    restAfterFailure: LOOK_EVERY.anyway,
    async step() {
      const now = { revision: partition.revision(), at: partition.ports.clock.now() };
      const isDue = now.revision !== last.revision || now.at - last.at >= LOOK_EVERY.anyway;
      if (isDue && (await acceptAllListed(partition, submissions)) === 0) last = now;
      return LOOK_EVERY.change;
    },
  };
}
