import { existsSync } from "node:fs";
import type { Command } from "commander";
import { parseNamed } from "../../crawler/naming.ts";
import { output } from "../../node/output.ts";
import { sourcesOf } from "../../node/sources.ts";
import type { Added } from "../../registry/admin/operations/add.ts";
import {
  type AddRequest,
  describeTags,
  type Found,
  namesPackage,
  packageOptionsOf,
} from "../../registry/crawls/add-request.ts";
import { quoted } from "../../registry/domain/errors.ts";
import { administer } from "../administer.ts";
import { type CrawlingFlags, crawling, printCounts, withCrawlFlags } from "../follow-crawls.ts";
import { changeCommand } from "../options.ts";

interface AddFlags extends CrawlingFlags {
  address?: string;
  directory?: string;
  tagPrefix?: string;
  acceptReplacement?: boolean;
  dryRun?: boolean;
}

/** A folder's page on GitHub, GitLab or Gitea, or a module's `source` with one. A dot suggests a file or a tag. */
const NAMES_FOLDER = /^[^?#]*(\/(tree|src\/(branch|tag|commit))\/[^/?#]+|[^:/?#]\/)(\/[^/.?#]+)+\/?([?#]|$)/;

function printSkipped(found: Found): void {
  output.warn(`${found.repository} is skipped. ${found.reason}`, found);
}

async function preview(request: AddRequest, flags: AddFlags): Promise<void> {
  // A dry run makes no data folder.
  const { openScratch } = await import("../../node/scratch.ts");
  using scratch = flags.registry || existsSync(flags.data) ? undefined : openScratch();
  const place = scratch && { data: scratch.folder, state: undefined };
  const { found = [] } = await administer({ ...flags, ...place }, (admin) => admin.add({ ...request, dry_run: true }));
  for (const one of found) {
    const verb = one.state === "new" ? "would be watched" : "is already watched";
    const where = `${one.private ? ", in private" : ""}, from ${one.repository}.`;
    if (one.state === "skipped") printSkipped(one);
    else output.info(`${one.package} ${verb}${where}${one.versions ? ` ${describeTags(one.versions)}` : ""}`, one);
  }
  const count = found.filter(({ state }) => state === "new").length;
  output.info(`${count} ${count === 1 ? "package" : "packages"} would be added. Nothing was written.`, { new: count });
}

function printOwner({ owner, found = [], crawl, private_crawl }: Added): void {
  for (const one of found) if (one.state === "skipped" && one.package) printSkipped(one);
  const unnamed = found.filter((one) => !one.package).length;
  if (unnamed > 0)
    output.info(`Repositories whose names give no address: ${unnamed}. --dry-run lists them.`, { unnamed });
  if (crawl) output.info(`New provider and module repositories of ${owner} will be watched as they appear.`);
  if (private_crawl || !crawl)
    output.warn(
      `For later private repositories, add it again. To have them found by themselves, first run: private add ${owner} --move`,
    );
}

async function add(repository: string, flags: AddFlags): Promise<void> {
  const { address, directory, tagPrefix: tag_prefix, acceptReplacement: accept_replacement, reason, wait } = flags;
  const request = { repository, address, directory, tag_prefix, accept_replacement };
  // No data folder is made for a name that cannot be listed.
  const named = flags.registry ? undefined : parseNamed(sourcesOf(flags), repository);
  if (named && namesPackage(named, request)) packageOptionsOf(named, request);
  // A branch's name may have slashes too, so the folder cannot be read from the URL.
  if (directory === undefined && NAMES_FOLDER.test(repository))
    output.warn("The folder in the URL is ignored. If the module is not at the repository's root, give --directory.");
  if (flags.dryRun) return preview(request, flags);

  const added = await crawling("Crawling", { ...flags, create: true }, async (admin) => {
    const answer = await admin.add({ ...request, reason, wait });
    return { ...answer, crawls: [answer.crawl, answer.private_crawl].filter((crawl) => crawl !== undefined) };
  });
  for (const crawl of added.crawls) {
    const watched = `is watched${crawl.private ? ", in private" : ""}`;
    if (!added.isQueued) for (const report of crawl.reports) printCounts(`${report.package} ${watched}`, report);
    else if (added.package) output.info(`${added.package} ${watched}.`, { package: added.package });
  }
  const [report] = added.crawl?.reports ?? [];
  if (tag_prefix && report && report.listed + report.pending + report.refused + report.waiting === 0 && !report.error)
    output.warn(
      `No tag is ${quoted(tag_prefix)} and a version. \`status ${report.package}\` shows the tags that there are.`,
    );
  if (added.owner) printOwner(added);
}

export function addCommand(program: Command): void {
  const description = "watch OWNER/REPO, a repository's URL, or all of an owner's or a group's, and crawl it now";
  withCrawlFlags(changeCommand(program, "add <repository>", description))
    .option("--address <address>", "the package's address, where the name does not give it; for a group, a namespace")
    .option("--directory <path>", "the module's folder in the repository")
    .option("--tag-prefix <text>", "what the module's tags have before the version, such as net- in net-v1.0.0")
    .option("--accept-replacement", "take releases from a repository or directory that has replaced the recorded one")
    .option("--dry-run", "show what would be watched, and write nothing")
    .action(add);
}
