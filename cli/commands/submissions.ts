import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { commandActor, type GitHubOptions, inWorkspace, type LocalOptions } from "../../node/workspace.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { createSqlAuthorStores } from "../../registry/storage/sql/sql-author-stores.ts";
import { submissionView } from "../../registry/submissions/submission-view.ts";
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

async function list(flags: LocalOptions & { all?: boolean }): Promise<void> {
  const found = await inWorkspace(flags, ({ database }) =>
    createSqlAuthorStores(database).submissions.find(flags.all ? {} : { state: "pending" }, MOST_LISTED),
  );
  for (const view of found.toReversed().map(submissionView)) {
    const { id, state, submitted, repository, submitter, reason } = view;
    const line = `${String(id).padStart(5)}  ${state.padEnd(8)}  ${submitted.slice(0, 10)}  ${repository}  by ${submitter}`;
    output.result(view, () => (reason ? `${line}: ${reason}` : line));
  }
  if (found.length === 0 && output.isTerminal) output.info("No submission is waiting.");
}

async function approve(text: string, flags: GitHubOptions): Promise<void> {
  const id = parseId(text);
  const { approveSubmission } = await import("../../registry/submissions/review-submission.ts");
  const { openCodeHost } = await import("../../node/crawling.ts");
  const { privateSideOf } = await import("../../node/private-side.ts");
  await inWorkspace(flags, async (workspace) => {
    const { ports, database } = workspace;
    const [host, privateSide] = [openCodeHost(ports, flags), privateSideOf(workspace)];
    const wired = { ...ports, ...createSqlAuthorStores(database), host, privateSide };
    const { address, unfinished } = await approveSubmission(wired, id, commandActor());
    const file = await readPackage(ports.tree, address);
    const fields = {
      package: formatAddress(address),
      listed: file?.versions.length,
      refused: file?.versions_errors.length,
    };
    output.info(`${fields.package} is approved: ${fields.listed} versions listed, ${fields.refused} refused.`, fields);
    if (unfinished) throw new RegistryError("upstream-unavailable", `${unfinished} The next crawl finishes it.`);
  });
}

async function reject(text: string, flags: LocalOptions & { reason: string }): Promise<void> {
  const id = parseId(text);
  const { rejectSubmission } = await import("../../registry/submissions/review-submission.ts");
  const { repository } = await inWorkspace(flags, ({ ports, database }) =>
    rejectSubmission({ ...ports, ...createSqlAuthorStores(database) }, id, {
      actor: commandActor(),
      reason: flags.reason,
    }),
  );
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
