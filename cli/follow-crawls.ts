import type { Command } from "commander";
import { sumBy } from "es-toolkit";
import { CODE_HOST_FLAGS } from "../crawler/sources/index.ts";
import { output } from "../node/output.ts";
import type { Administration } from "../registry/admin/administration.ts";
import type { Crawl } from "../registry/crawls/ask-crawl.ts";
import { messageOf, RegistryError } from "../registry/domain/errors.ts";
import type { VisitReport } from "../registry/ports/crawl-tasks.ts";
import type { Progress } from "../registry/ports/runtime.ts";
import { type AdminFlags, administer } from "./administer.ts";
import { KEEP_FLAGS, refuseFlags, withSettings } from "./options.ts";

export type CrawlingFlags = AdminFlags & { wait?: boolean };

const GOES_ON = "The registry goes on with it, and `status` and `log` show the result.";

/** Adds the flags of a command that crawls, on this machine or in a registry elsewhere. */
export function withCrawlFlags(command: Command): Command {
  const settings = [...KEEP_FLAGS, ...CODE_HOST_FLAGS] as const;
  return withSettings(command, ...settings)
    .option("--no-wait", "with --registry, end as soon as the crawl is queued")
    .hook("preAction", () => {
      if (!command.getOptionValue("registry")) refuseFlags(command, ["wait"], "needs --registry.");
      else refuseFlags(command, settings, "cannot be given with --registry, which has its own settings.");
    });
}

/** A server's messages come with its reports. On this machine they were printed as they arose. */
function printMessages({ id, reports }: Crawl): void {
  for (const { level, text, fields } of id ? reports.flatMap(({ messages }) => messages) : [])
    output[level](text, fields);
}

async function follow(admin: Administration, crawls: Crawl[], progress: Progress): Promise<void> {
  for (const crawl of crawls) {
    while (crawl.id && crawl.next !== undefined) {
      progress(
        sumBy(crawls, ({ done }) => done),
        sumBy(crawls, ({ total }) => total),
      );
      const later = await admin.followCrawl({ id: crawl.id, after: crawl.next }).catch((error: unknown) => {
        throw new RegistryError(
          "upstream-unavailable",
          `The crawl is no longer followed: ${messageOf(error)} ${GOES_ON}`,
        );
      });
      printMessages(later);
      Object.assign(crawl, later, { next: later.next, reports: [...crawl.reports, ...later.reports] });
    }
  }
}

/**
 * Asks for crawls, prints what they change, and updates them in place until they are done. With --no-wait it says what
 * is queued instead.
 */
export async function crawling<T extends { crawl?: Crawl; crawls?: Crawl[] }>(
  label: string,
  flags: CrawlingFlags,
  ask: (admin: Administration) => Promise<T>,
): Promise<T & { isQueued: boolean }> {
  const crawlsOf = ({ crawl, crawls }: T): Crawl[] => crawls ?? (crawl ? [crawl] : []);
  const result = await output.withProgress(label, (onProgress) =>
    administer({ ...flags, onProgress }, async (admin) => {
      const result = await ask(admin);
      const crawls = crawlsOf(result);
      for (const crawl of crawls) printMessages(crawl);
      if (flags.wait === false) return result;
      if (crawls.some(({ id, state }) => id && state !== "done"))
        output.hint("Waiting for the registry, which goes on even if this command is stopped.");
      await follow(admin, crawls, onProgress);
      return result;
    }),
  );
  const queued = crawlsOf(result).flatMap(({ id, next }) => (id && next !== undefined ? id : []));
  if (queued.length > 0) output.info(`The crawl is queued, and not done yet. ${GOES_ON}`, { queued });
  for (const { error } of crawlsOf(result)) {
    if (error === undefined) continue;
    output.error(error);
    process.exitCode = 1;
  }
  return { ...result, isQueued: queued.length > 0 };
}

/** Says how a package stands after its crawl, and fails the command if the crawl failed. */
export function printCounts(
  start: string,
  { package: name, listed, pending, refused, waiting, error }: VisitReport,
): void {
  const sentences = [
    `${start}: ${listed} versions listed, ${refused} refused.`,
    pending > 0 && `${pending} wait for approval.`,
    waiting > 0 && `${waiting} wait for their check, and the next crawls go on with them.`,
  ];
  output.info(sentences.filter(Boolean).join(" "), { package: name, listed, pending, refused, waiting });
  if (error !== undefined) process.exitCode = 1;
}
