import { stateOf } from "../registry/catalog/version-state.ts";
import type { Address } from "../registry/domain/address.ts";
import { bannedVersions } from "../registry/domain/blacklist.ts";
import { canonicalVersion } from "../registry/domain/version.ts";
import type { Ports } from "../registry/ports/ports.ts";
import type { Settings } from "../registry/ports/tree-index.ts";
import { readSettings } from "../registry/tree/read-tree.ts";
import { KeepBudget } from "./keeping/keep-budget.ts";
import type { KeepOptions } from "./settings.ts";
import type { Repository, RepositoryLookup } from "./sources/model.ts";
import { openSessions, type SessionOptions, type Sessions } from "./sources/session.ts";
import type { Sources } from "./sources/source.ts";

export interface CrawlOptions extends KeepOptions {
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
  sources: Sources;
  options: CrawlOptions;
}

/** One piece of crawling: a sweep, or a visit to one package. */
export interface Run extends Crawler {
  sessions: Sessions;
  settings: Settings;
  signal: AbortSignal;
  keepBudget: KeepBudget;
}

export async function startRun(
  crawler: Crawler,
  signal: AbortSignal = new AbortController().signal,
  quotaUse: SessionOptions = {},
): Promise<Run> {
  const { ports, sources, options } = crawler;
  return {
    ports,
    sources,
    options,
    keepBudget: new KeepBudget(ports, options),
    signal,
    sessions: openSessions(sources, signal, { ...quotaUse, readsPrivate: ports.isPrivate }),
    settings: await readSettings(ports.tree),
  };
}

/** Whether its signal has aborted, or every source has had an outage. */
export function hasStopped({ sessions }: Run): boolean {
  return sessions.every(({ signal }) => signal.aborted);
}

/** A public package is downloaded without credentials, so to it a private repository is a missing one. */
export function mayList({ ports }: Pick<Run, "ports">, repository: RepositoryLookup): repository is Repository {
  return repository !== "missing" && (!repository.isPrivate || ports.isPrivate === true);
}

export function actorOf(run: Run): string {
  return run.options.actor ?? "crawler";
}

export function isBanned({ settings }: Run, address: Address, tag: string): boolean {
  const bans = bannedVersions(settings.blacklist, address);
  return stateOf({ version: canonicalVersion(tag) ?? "" }, bans).kind === "blacklisted";
}

export function digestOf(run: Run, value: unknown): string {
  return run.ports.hasher.sha256(JSON.stringify(value)).slice(0, 16);
}
