import type { Placement } from "../registry/auth/placement.ts";
import { formatAddress } from "../registry/domain/address.ts";
import type { Submission } from "../registry/ports/author-stores.ts";
import { createSqlAuthorStores } from "../registry/storage/sql/sql-author-stores.ts";
import { approveSubmission, rejectSubmission } from "../registry/submissions/review-submission.ts";
import { type SubmissionView, submissionView } from "../registry/submissions/submission-view.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { openCodeHost } from "./crawling.ts";
import { placementOf } from "./private-workspace.ts";
import { commandActor, type GitHubOptions, inWorkspace, type LocalOptions } from "./workspace.ts";

const MOST_LISTED = 10_000;

/** Oldest first. */
export async function listSubmissions(options: LocalOptions & { all?: boolean }): Promise<SubmissionView[]> {
  const found = await inWorkspace(options, ({ database }) =>
    createSqlAuthorStores(database).submissions.find(options.all ? {} : { state: "pending" }, MOST_LISTED),
  );
  return found.toReversed().map(submissionView);
}

/** `unfinished` says why the crawl stopped early, if it did. */
export function approveAndCrawl(
  id: number,
  options: GitHubOptions,
): Promise<{ package: string; listed?: number; refused?: number; unfinished?: string }> {
  return inWorkspace(options, async (workspace) => {
    const { ports, database } = workspace;
    const [host, placement] = [openCodeHost(ports, options), (): Promise<Placement> => placementOf(workspace)];
    const wired = { ...ports, ...createSqlAuthorStores(database), host, placement };
    const { address, unfinished } = await approveSubmission(wired, id, commandActor());
    const file = await readPackage(ports.tree, address);
    const [listed, refused] = [file?.versions.length, file?.versions_errors.length];
    return { package: formatAddress(address), listed, refused, unfinished };
  });
}

export function rejectWithReason(id: number, options: LocalOptions & { reason: string }): Promise<Submission> {
  const decision = { actor: commandActor(), reason: options.reason };
  return inWorkspace(options, ({ ports, database }) =>
    rejectSubmission({ ...ports, ...createSqlAuthorStores(database) }, id, decision),
  );
}
