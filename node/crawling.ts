import type { Crawler, CrawlOptions } from "../crawler/run.ts";
import { GitHub } from "../crawler/sources/github/github.ts";
import { gitHubSettingsFrom } from "../crawler/sources/github/settings.ts";
import type { Ports } from "../registry/ports/ports.ts";

// Commands import this file on demand, so that the others start without loading the crawler.

export { watchRepository } from "../crawler/add-repository.ts";
export { crawlPackage } from "../crawler/crawl-package.ts";
export { watchOwner } from "../crawler/discover.ts";
export { reportOutcome } from "../crawler/report.ts";
export { startRun } from "../crawler/run.ts";
export { poll, serveRequests } from "../crawler/schedule/poller.ts";
export { sweep } from "../crawler/schedule/sweep.ts";
export { visitEach } from "../crawler/visit-each.ts";

export function createCrawler(ports: Ports, options: CrawlOptions & { githubTimeout?: number }): Crawler {
  const settings = gitHubSettingsFrom(process.env, options.githubTimeout || undefined);
  return { ports, options, github: new GitHub(settings, ports.log) };
}
