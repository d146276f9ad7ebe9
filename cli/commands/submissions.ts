import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { placementOf } from "../../node/private-workspace.ts";
import { commandActor, type GitHubOptions, type LocalOptions, openWorkspace } from "../../node/workspace.ts";
import type { Placement } from "../../registry/auth/partitions.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { createSqlAuthorStores } from "../../registry/storage/sql/sql-author-stores.ts";
import { type SubmissionView, submissionView } from "../../registry/submissions/submission-view.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { gitHubCommand, localCommand, reasonOption } from "../options.ts";

const MOST_LISTED = 10_000;

function parseId(text: string): number {
  if (/^#?\d{1,15}$/.test(text)) return Number(text.replace("#", ""));
  throw new RegistryError(
    "invalid-input",
    `${quoted(text)} is not a submission's number. \`submissions list\` shows it.`,
  );
}

function describeSubmission({ id, state, submitted, repository, submitter, reason }: SubmissionView): string {
  const line = `${String(id).padStart(5)}  ${state.padEnd(8)}  ${submitted.slice(0, 10)}  ${repository}  by ${submitter}`;
  return reason ? `${line}: ${reason}` : line;
}

async function list(flags: LocalOptions & { all?: boolean }): Promise<void> {
  using workspace = await openWorkspace(flags);
  const { submissions } = createSqlAuthorStores(workspace.database);
  const found = await submissions.find(flags.all ? {} : { state: "pending" }, MOST_LISTED);
  output.list(found.toReversed().map(submissionView), describeSubmission, "No submission is waiting.");
}

async function approve(text: string, flags: GitHubOptions): Promise<void> {
  const id = parseId(text);
  const { openCodeHost } = await import("../../node/crawling.ts");
  const { approveSubmission } = await import("../../registry/submissions/review-submission.ts");
  using workspace = await openWorkspace(flags);
  const { ports, database } = workspace;
  const [host, placement] = [openCodeHost(ports, flags), (): Promise<Placement> => placementOf(workspace)];
  const wired = { ...ports, ...createSqlAuthorStores(database), host, placement };
  const { address, unfinished } = await approveSubmission(wired, id, commandActor());
  const file = await readPackage(ports.tree, address);
  const [name, listed, refused] = [formatAddress(address), file?.versions.length, file?.versions_errors.length];
  output.info(`${name} is approved: ${listed} versions listed, ${refused} refused.`, {
    package: name,
    listed,
    refused,
  });
  if (unfinished) throw new RegistryError("upstream-unavailable", `${unfinished} The next crawl finishes it.`);
}

async function reject(text: string, flags: LocalOptions & { reason: string }): Promise<void> {
  const id = parseId(text);
  const { rejectSubmission } = await import("../../registry/submissions/review-submission.ts");
  using workspace = await openWorkspace(flags);
  const ports = { ...workspace.ports, ...createSqlAuthorStores(workspace.database) };
  const { repository } = await rejectSubmission(ports, id, { actor: commandActor(), reason: flags.reason });
  output.info(`${repository} is rejected. Its submitter sees the reason.`, { id, repository });
}

export function submissionsCommand(program: Command): void {
  const submissions = program.command("submissions").description("review the repositories that authors have submitted");
  localCommand(submissions, "list", "show the submissions that wait, oldest first")
    .option("--all", "also show those that were accepted or rejected")
    .action(list);
  gitHubCommand(submissions, "approve <id>", "list a submitted repository, and crawl it now").action(approve);
  localCommand(submissions, "reject <id>", "turn a submission down").addOption(reasonOption()).action(reject);
}
