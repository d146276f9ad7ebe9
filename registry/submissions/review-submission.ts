import type { Decision } from "../catalog/operator-decisions.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { withReason } from "../domain/reason.ts";
import { parseRepositoryName, sameRepository } from "../domain/repository.ts";
import type { AuthorStores, Submission } from "../ports/author-stores.ts";
import type { Ports } from "../ports/ports.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import { eventOf } from "../tree/logged-change.ts";
import { acceptListed } from "./accept-listed.ts";
import type { HostPorts } from "./author.ts";
import { requireApprovable } from "./permissions.ts";
import { admitRepository, examineRepository } from "./submit-repository.ts";

type Queue = Pick<AuthorStores, "submissions">;

export function noSuchSubmission(id: number): RegistryError {
  return new RegistryError("not-found", `There is no submission ${id}. \`submissions list\` shows those that wait.`);
}

async function pendingSubmission({ submissions }: Queue, id: number): Promise<Submission> {
  const [submission] = await submissions.find({ id }, 1);
  if (submission?.state === "pending") return submission;
  throw submission
    ? new RegistryError("conflict", `Submission ${id} was already ${submission.state}.`)
    : noSuchSubmission(id);
}

/** Watches the very repository that was submitted, and not whatever has its name by now. */
export async function approveSubmission(
  ports: HostPorts & Queue,
  id: number,
  actor: string,
  reason?: string,
): Promise<Address> {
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
  const detail = withReason(`submission ${id}, by ${submission.submitter}`, reason);
  const event = eventOf(ports.clock, actor, submission.address, { action: "submission-approved", detail });
  // The registry may just have noticed the new package, or another admin decided. Who approved it is logged all the same.
  if (!(await ports.submissions.accept(id, formatAddress(address), event))) await ports.auditLog.append([event]);
  return address;
}

export async function rejectSubmission(
  ports: EditPorts & Pick<Ports, "crawlStore"> & Queue,
  id: number,
  { actor, reason }: Decision,
): Promise<void> {
  await acceptListed(ports, await ports.submissions.find({ id }, 1));
  const submission = await pendingSubmission(ports, id);
  const change = { action: "submission-rejected", detail: `submission ${id}: ${reason}` };
  const event = eventOf(ports.clock, actor, submission.address, change);
  if (!(await ports.submissions.reject(id, reason, event))) await pendingSubmission(ports, id);
}
