import type { Decision } from "../catalog/operator-decisions.ts";
import { RegistryError } from "../domain/errors.ts";
import { parseRepositoryName, sameRepository } from "../domain/repository.ts";
import type { AuthorStores, Submission } from "../ports/author-stores.ts";
import { type EditPorts, recordChanges } from "../tree/edit-tree.ts";
import type { HostPorts } from "./author.ts";
import { requireApprovable } from "./permissions.ts";
import { admitRepository, type Crawled, crawlNow, examineRepository } from "./submit-repository.ts";

type Queue = Pick<AuthorStores, "submissions">;

async function pendingSubmission({ submissions }: Queue, id: number): Promise<Submission> {
  const [submission] = await submissions.find({ id }, 1);
  if (submission?.state === "pending") return submission;
  throw submission
    ? new RegistryError("conflict", `Submission ${id} was already ${submission.state}.`)
    : new RegistryError("not-found", `There is no submission ${id}. \`submissions list\` shows those that wait.`);
}

/** Lists the very repository that was submitted, and not whatever has its name by now. */
export async function approveSubmission(ports: HostPorts & Queue, id: number, actor: string): Promise<Crawled> {
  const submission = await pendingSubmission(ports, id);
  const name = parseRepositoryName(submission.repository, ports.host.serverUrl);
  const candidate = await examineRepository(ports, name);
  if (candidate.repository.id !== submission.repositoryId || !sameRepository(candidate.repository, name)) {
    throw new RegistryError(
      "conflict",
      `${submission.repository} was renamed or replaced after it was submitted. Reject this submission; its author can submit again.`,
    );
  }
  if (candidate.claim) requireApprovable(candidate.claim);
  const address = await admitRepository(ports, candidate, actor);
  if (await ports.submissions.decide(id, "accepted")) {
    const detail = `submission ${id}, by ${submission.submitter}`;
    await recordChanges(ports, actor, submission.address, [{ action: "submission-approved", detail }]);
  }
  return crawlNow(ports, address, actor);
}

export async function rejectSubmission(
  ports: EditPorts & Queue,
  id: number,
  { actor, reason }: Decision,
): Promise<Submission> {
  const submission = await pendingSubmission(ports, id);
  if (!(await ports.submissions.decide(id, "rejected", reason))) return pendingSubmission(ports, id);
  const detail = `submission ${id}: ${reason}`;
  await recordChanges(ports, actor, submission.address, [{ action: "submission-rejected", detail }]);
  return submission;
}
