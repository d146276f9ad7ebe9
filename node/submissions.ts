import type { Placement } from "../registry/auth/partitions.ts";
import { formatAddress } from "../registry/domain/address.ts";
import type { Submission } from "../registry/ports/author-stores.ts";
import { createSqlAuthorStores } from "../registry/storage/sql/sql-author-stores.ts";
import { approveSubmission, rejectSubmission } from "../registry/submissions/review-submission.ts";
import { type SubmissionView, submissionView } from "../registry/submissions/submission-view.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { openCodeHost } from "./crawling.ts";
import { placementOf } from "./private-workspace.ts";
import { commandActor, type GitHubOptions, type LocalOptions, openWorkspace } from "./workspace.ts";

const MOST_LISTED = 10_000;

/** Oldest first. */
export async function listSubmissions(options: LocalOptions & { all?: boolean }): Promise<SubmissionView[]> {
  using workspace = await openWorkspace(options);
  const { submissions } = createSqlAuthorStores(workspace.database);
  const found = await submissions.find(options.all ? {} : { state: "pending" }, MOST_LISTED);
  return found.toReversed().map(submissionView);
}

/** `unfinished` says why the crawl stopped early, if it did. */
export async function approveAndCrawl(
  id: number,
  options: GitHubOptions,
): Promise<{ package: string; listed?: number; refused?: number; unfinished?: string }> {
  using workspace = await openWorkspace(options);
  const { ports, database } = workspace;
  const [host, placement] = [openCodeHost(ports, options), (): Promise<Placement> => placementOf(workspace)];
  const wired = { ...ports, ...createSqlAuthorStores(database), host, placement };
  const { address, unfinished } = await approveSubmission(wired, id, commandActor());
  const file = await readPackage(ports.tree, address);
  const [listed, refused] = [file?.versions.length, file?.versions_errors.length];
  return { package: formatAddress(address), listed, refused, unfinished };
}

export async function rejectWithReason(id: number, options: LocalOptions & { reason: string }): Promise<Submission> {
  const decision = { actor: commandActor(), reason: options.reason };
  using workspace = await openWorkspace(options);
  return await rejectSubmission({ ...workspace.ports, ...createSqlAuthorStores(workspace.database) }, id, decision);
}
