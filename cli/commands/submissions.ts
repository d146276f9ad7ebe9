import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { GitHubOptions, LocalOptions } from "../../node/workspace.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import type { SubmissionView } from "../../registry/submissions/submission-view.ts";
import { gitHubCommand, localCommand, reasonOption } from "../options.ts";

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
  const { listSubmissions } = await import("../../node/submissions.ts");
  output.list(await listSubmissions(flags), describeSubmission, "No submission is waiting.");
}

async function approve(text: string, flags: GitHubOptions): Promise<void> {
  const { approveAndCrawl } = await import("../../node/submissions.ts");
  const { unfinished, ...fields } = await approveAndCrawl(parseId(text), flags);
  output.info(`${fields.package} is approved: ${fields.listed} versions listed, ${fields.refused} refused.`, fields);
  if (unfinished) throw new RegistryError("upstream-unavailable", `${unfinished} The next crawl finishes it.`);
}

async function reject(text: string, flags: LocalOptions & { reason: string }): Promise<void> {
  const { rejectWithReason } = await import("../../node/submissions.ts");
  const { id, repository } = await rejectWithReason(parseId(text), flags);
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
