import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import type { SubmissionView } from "../../registry/submissions/submission-view.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { type CrawlingFlags, crawling, printCounts, withCrawlFlags } from "../follow-crawls.ts";
import { adminCommand, changeCommand, decisionCommand } from "../options.ts";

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

async function list(flags: AdminFlags & { all?: boolean }): Promise<void> {
  const { submissions } = await administer(flags, (admin) => admin.waitingSubmissions({ decided: flags.all }));
  output.list(submissions, describeSubmission, "No submission is waiting.");
}

async function approve(text: string, flags: CrawlingFlags): Promise<void> {
  const asked = { id: parseId(text), reason: flags.reason, wait: flags.wait, report: true };
  const { name, crawl } = await crawling("Crawling", flags, async (admin) => {
    const approved = await admin.approveSubmission(asked);
    return { name: approved?.submission.address, crawl: approved?.crawl };
  });
  const [report] = crawl?.reports ?? [];
  if (!report) return output.info(`${name} is approved.`, { package: name });
  printCounts(`${name} is approved`, report);
  if (report.error) throw new RegistryError("upstream-unavailable", `${report.error} The next crawl finishes it.`);
}

async function reject(text: string, flags: AdminFlags & { reason: string }): Promise<void> {
  const id = parseId(text);
  const done = await administer(flags, (admin) => admin.rejectSubmission({ id, reason: flags.reason, report: true }));
  const repository = done?.submission.repository;
  output.info(`${repository} is rejected. Its submitter sees the reason.`, { id, repository });
}

export function submissionsCommand(program: Command): void {
  const submissions = program.command("submissions").description("review the repositories that authors have submitted");
  adminCommand(submissions, "list", "show the submissions that wait, oldest first")
    .option("--all", "also show those that were accepted or rejected")
    .action(list);
  withCrawlFlags(changeCommand(submissions, "approve <id>", "list a submitted repository, and crawl it now")).action(
    approve,
  );
  decisionCommand(submissions, "reject <id>", "turn a submission down").action(reject);
}
