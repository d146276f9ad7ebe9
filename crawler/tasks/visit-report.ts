import { uniqBy } from "es-toolkit";
import { stateOf } from "../../registry/catalog/version-state.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { bannedVersions } from "../../registry/domain/blacklist.ts";
import { distinctVersions } from "../../registry/domain/version.ts";
import type { PartialVisit, VisitReport } from "../../registry/ports/crawl-tasks.ts";
import type { LogFields } from "../../registry/ports/runtime.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import { reportOutcome } from "../report.ts";
import type { Run } from "../run.ts";

/** A report is one row of a database. The newest are kept, since the last one has any failure. */
const MOST_MESSAGES = 200;

/** Logs an outcome, and adds it to what the earlier attempts found. */
export function withOutcome({ ports }: Run, earlier: PartialVisit | undefined, outcome: PackageOutcome): PartialVisit {
  const { messages = [], drift = [], rechecked = [] } = earlier ?? {};
  const say = (level: "info" | "warn" | "error") => (text: string, fields?: LogFields) => {
    ports.log[level](text, fields);
    messages.push({ level, text, fields });
  };
  reportOutcome({ info: say("info"), warn: say("warn"), error: say("error") }, outcome);
  return {
    messages: messages.slice(-MOST_MESSAGES),
    drift: uniqBy([...drift, ...outcome.drift], ({ version, reason }) => `${version} ${reason}`),
    rechecked: [...rechecked, ...(outcome.rechecked ?? [])],
  };
}

/** What a visit found, with how the package stands now. */
export async function visitReport(
  { ports, settings }: Run,
  { address, foreign, lost }: PackageOutcome,
  { messages, drift }: PartialVisit,
  error: string | undefined,
): Promise<VisitReport> {
  const name = formatAddress(address);
  const { versions = [], versions_errors = [] } = (await readPackage(ports.tree, address).catch(() => undefined)) ?? {};
  const bans = bannedVersions(settings.blacklist, address);
  const states = Array.from(
    distinctVersions(versions),
    ([version, entry]) => stateOf({ ...entry, version }, bans).kind,
  );
  const count = (kind: string): number => states.filter((state) => state === kind).length;
  const waiting = (await ports.crawlStore.get([name])).get(name)?.memory?.backlog?.length ?? 0;
  const counts = { listed: count("listed"), pending: count("pending"), refused: versions_errors.length, waiting };
  return { package: name, ...counts, messages, drift, foreign, error, lost };
}
