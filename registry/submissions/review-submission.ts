import type { Decision } from "../catalog/operator-decisions.ts";
import { RegistryError } from "../domain/errors.ts";
import { parseRepositoryName, sameRepository } from "../domain/repository.ts";
import type { AuthorStores, Submission } from "../ports/author-stores.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import { eventOf } from "../tree/logged-change.ts";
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
  const change = { action: "submission-approved", detail: `submission ${id}, by ${submission.submitter}` };
  await ports.submissions.decide(id, "accepted", undefined, eventOf(ports.clock, actor, submission.address, change));
  return crawlNow(ports, address, actor);
}

export async function rejectSubmission(
  ports: EditPorts & Queue,
  id: number,
  { actor, reason }: Decision,
): Promise<Submission> {
  const submission = await pendingSubmission(ports, id);
  const change = { action: "submission-rejected", detail: `submission ${id}: ${reason}` };
  const event = eventOf(ports.clock, actor, submission.address, change);
  return (await ports.submissions.decide(id, "rejected", reason, event)) ? submission : pendingSubmission(ports, id);
}
