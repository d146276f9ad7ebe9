import * as z from "zod";
import { permits } from "../../auth/permissions.ts";
import { crawlSchema } from "../../crawls/ask-crawl.ts";
import { addressOf } from "../../domain/address.ts";
import { reasonSchema, WHY } from "../../domain/reason.ts";
import type { Submission } from "../../ports/author-stores.ts";
import { acceptAllListed, MOST_SUBMISSIONS } from "../../submissions/accept-listed.ts";
import { approveSubmission, noSuchSubmission, rejectSubmission } from "../../submissions/review-submission.ts";
import { submissionSchema, submissionView } from "../../submissions/submission-view.ts";
import { requestCrawl } from "../../tree/request-crawl.ts";
import { crawlStarter, visitOf, WAIT } from "../crawling.ts";
import { type AdminContext, flagSchema, operation } from "../operation.ts";

const decision = z.object({
  id: z.coerce.number().int(),
  report: z.boolean().optional().describe("Answers with what was done, and not with 204."),
});

function administers({ principal }: AdminContext, { address }: Submission): boolean {
  const namespace = addressOf(address)?.namespace;
  return namespace !== undefined && permits(principal, "admin", namespace);
}

/** Another namespace's submission is as one that does not exist. */
async function submissionFor(context: AdminContext, id: number): Promise<Submission> {
  const [submission] = await context.submissions.find({ id }, 1);
  if (submission && administers(context, submission)) return submission;
  throw noSuchSubmission(id);
}

/** What `submissions` does. An approval lists nothing that its namespace's admin could not `add`. */
export const SUBMISSION_OPERATIONS = {
  waitingSubmissions: operation({
    request: "GET /admin/submissions",
    summary: "The submissions that wait for approval in the caller's namespaces, oldest first",
    right: "admin",
    input: z.object({ decided: flagSchema.optional().describe("Also those that were accepted or rejected.") }),
    output: ["As `submissions list` prints them.", z.object({ submissions: z.array(submissionSchema) })],
    async run(context, { decided }) {
      await acceptAllListed(context.partitions.public, context.submissions);
      const found = await context.submissions.find(decided ? {} : { state: "pending" }, MOST_SUBMISSIONS);
      const shown = found.filter((submission) => administers(context, submission));
      return { submissions: shown.toReversed().map(submissionView) };
    },
  }),
  approveSubmission: operation({
    request: "POST /admin/submissions/:id/approve",
    summary: "List a submitted repository, and crawl it",
    right: "admin",
    input: decision.extend({ ...WHY, ...WAIT }),
    output: [
      "With `report`. Follow the crawl if it has a `next`.",
      z.object({ submission: submissionSchema, crawl: crawlSchema }).optional(),
    ],
    async run(context, { id, reason, report, wait }) {
      const { partitions, submissions, principal } = context;
      const { ports } = partitions.public;
      await submissionFor(context, id);
      const start = await crawlStarter(context, wait);
      const host = await context.codeHost(ports);
      const wired = { ...ports, submissions, host, placement: () => partitions.placement() };
      const address = await approveSubmission(wired, id, principal.actor, reason);
      const crawl = await start(partitions.public, visitOf(address));
      if (crawl.reports.some(({ error }) => error !== undefined)) await requestCrawl(ports, address);
      return report ? { submission: submissionView(await submissionFor(context, id)), crawl } : undefined;
    },
  }),
  rejectSubmission: operation({
    request: "POST /admin/submissions/:id/reject",
    summary: "Turn a submission down",
    right: "admin",
    input: decision.extend({ reason: reasonSchema }),
    output: ["With `report`.", z.object({ submission: submissionSchema }).optional()],
    async run(context, { id, reason, report }) {
      const { partitions, submissions, principal } = context;
      await submissionFor(context, id);
      await rejectSubmission({ ...partitions.public.ports, submissions }, id, { actor: principal.actor, reason });
      return report ? { submission: submissionView(await submissionFor(context, id)) } : undefined;
    },
  }),
};
