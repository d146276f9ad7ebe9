import * as z from "zod";
import { RegistryError } from "../domain/errors.ts";
import { DAY, SECOND, sleep } from "../domain/time.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import { type CrawlTask, type CrawlTasks, sweepReportSchema, visitReportSchema } from "../ports/crawl-tasks.ts";
import type { Ports } from "../ports/ports.ts";

/** Stated in docs/reference/limits.md. */
const OPEN_PER_ACTOR = 100;
const KEPT_FOR = 7 * DAY;
const REPORTS_PER_PAGE = 50;
const LOOK_AGAIN = { first: 50, longest: SECOND };

export const crawlSchema = z.object({
  id: z.string().optional().describe("For following it. Absent where a command has done it all by itself."),
  private: z.boolean().describe("Whether it is about private packages."),
  state: z.enum(["queued", "running", "done"]),
  done: z.number().describe("How many packages are done."),
  total: z.number().describe("How many there are, once that is known."),
  reports: z.array(visitReportSchema).describe("One for each package that is done. A sweep has none."),
  next: z.number().optional().describe("While there is more to come: what to give as `after`."),
  sweep: sweepReportSchema.optional(),
  error: z.string().optional().describe("What went wrong, other than with one package."),
});
export type Crawl = z.infer<typeof crawlSchema>;

/** Does a task to its end, where nothing runs in the background. Returns the store that has its results. */
export type CrawlHere = (ports: Ports, task: CrawlTask) => Promise<CrawlTasks>;

export interface CrawlAsked extends Pick<CrawlTask, "actor" | "targets" | "work"> {
  events?: readonly AuditEvent[];
}

async function crawlIn(ports: Ports, tasks: CrawlTasks, id: string, after: number, limit: number): Promise<Crawl> {
  // The task is read first, so that one that is done has all its reports.
  const { state, done, total, sweep, error } = (await tasks.get(id)) as CrawlTask;
  const reports = await tasks.reports(id, after, limit);
  const seen = after + reports.length;
  const next = state !== "done" || reports.length === limit ? seen : undefined;
  return { private: ports.isPrivate === true, state, done: Math.max(done, seen), total, reports, next, sweep, error };
}

/** How a server's crawl stands once it is done or has a page of reports, or else at the given time. */
export async function awaitCrawl(ports: Ports, id: string, until: number, after = 0): Promise<Crawl> {
  for (let pause = LOOK_AGAIN.first; ; pause = Math.min(1.5 * pause, LOOK_AGAIN.longest)) {
    const crawl = await crawlIn(ports, ports.crawlStore.tasks, id, after, REPORTS_PER_PAGE);
    const isFull = crawl.reports.length === REPORTS_PER_PAGE;
    if (crawl.state === "done" || isFull || ports.clock.now() + pause > until) return { id, ...crawl };
    await sleep(pause);
  }
}

/** Call it before a change that needs a crawl, too. */
export async function requireRoomToCrawl({ crawlStore }: Ports, actor: string): Promise<void> {
  if ((await crawlStore.tasks.open()).filter((task) => task.actor === actor).length < OPEN_PER_ACTOR) return;
  throw new RegistryError("rate-limited", `${OPEN_PER_ACTOR} crawls of ${actor} are not done yet. Wait for those.`);
}

/** A command does the crawl at once. A server stores it for its background work, and waits for it until the given time. */
export async function askCrawl(
  ports: Ports,
  { events = [], ...asked }: CrawlAsked,
  { here, until }: { here?: CrawlHere; until: number },
): Promise<Crawl> {
  const [id, askedAt] = [crypto.randomUUID(), ports.clock.now()];
  const task: CrawlTask = { ...asked, id, askedAt, state: "queued", done: 0, total: 0, stalls: 0 };
  if (here) {
    await ports.auditLog.append(events);
    return { ...(await crawlIn(ports, await here(ports, task), id, 0, Number.MAX_SAFE_INTEGER)), next: undefined };
  }
  await ports.crawlStore.tasks.forget(askedAt - KEPT_FOR);
  await ports.crawlStore.tasks.add(task, events);
  return awaitCrawl(ports, id, until);
}
