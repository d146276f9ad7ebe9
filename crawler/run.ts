import type { Ports } from "../registry/ports/ports.ts";
import type { Settings } from "../registry/ports/tree-index.ts";
import { readSettings } from "../registry/tree/read-tree.ts";
import type { GitHub, GitHubSession } from "./sources/github/github.ts";
import type { Repository, RepositoryLookup } from "./sources/github/model.ts";
import type { QuotaUse } from "./sources/github/usage.ts";

export interface CrawlOptions {
  keepArchives?: boolean;
  /** As the public registry's tools do: listed versions and a file's other fields are left alone. */
  addOnly?: boolean;
  /** The tree comes without its keys, so new versions are recorded as unchecked. */
  withoutKeys?: boolean;
  /** Who the audit log names. */
  actor?: string;
}

/** What unattended work may use. The rest is left for webhooks, submissions and whatever else has the token. */
export const QUOTA_SHARE = 0.7;

export interface Crawler {
  ports: Ports;
  github: GitHub;
  options: CrawlOptions;
}

/** One piece of crawling: a sweep, or a look at one package. */
export interface Run {
  ports: Ports;
  github: GitHubSession;
  options: CrawlOptions;
  settings: Settings;
  signal: AbortSignal;
}

export async function startRun(
  crawler: Crawler,
  signal: AbortSignal = new AbortController().signal,
  quotaUse: QuotaUse = {},
): Promise<Run> {
  const { ports, options } = crawler;
  return {
    ports,
    // Those who may read a private package need not be able to read its repository.
    options: ports.isPrivate ? { ...options, keepArchives: true } : options,
    signal,
    github: crawler.github.session(signal, { ...quotaUse, readsPrivate: ports.isPrivate }),
    settings: await readSettings(ports.tree),
  };
}

/** A public package is downloaded without credentials, so to it a private repository is a missing one. */
export function mayList<R extends Repository>(
  { ports }: Pick<Run, "ports">,
  repository: RepositoryLookup<R>,
): repository is R {
  return repository !== "missing" && (!repository.isPrivate || ports.isPrivate === true);
}

export function actorOf(run: Run): string {
  return run.options.actor ?? "crawler";
}
