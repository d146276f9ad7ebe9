import { MIB } from "../registry/domain/limits.ts";
import { parseSettings, type SettingsOf, type SettingsTable } from "../registry/domain/settings.ts";
import { BOOLEAN, DURATION, SIZE, wholeNumber } from "../registry/domain/value-types.ts";
import type { Partition } from "../registry/ports/partition.ts";

const BUDGET = { type: wholeNumber(0, 10 ** 7, "MiB"), default: "5000" };

export const CRAWL_SETTINGS = {
  keepArchives: {
    type: BOOLEAN,
    help: "store what the gate downloads and what clients ask for, and serve it from here",
    default: "true",
  },
  keepSize: { type: SIZE, help: "the most that the crawler's copies of public packages may take", default: "100GiB" },
  keepBudget: {
    ...BUDGET,
    help: "what copying the versions that clients ask for may download a day",
    default: "20000",
  },
  poll: { type: DURATION, help: "crawl in the background, at most this often" },
  targetDuration: { type: DURATION, help: "cut each sweep short after this long", nodeOnly: true },
  auditBudget: { ...BUDGET, help: "what the background audit may download a day; 0 turns it off" },
  docsBudget: { ...BUDGET, help: "what fetching the website's docs may download a day; 0 turns it off" },
  docsWait: { type: DURATION, help: "how long a page waits for docs that are being fetched", default: "5s" },
} satisfies SettingsTable;

type KeepSettings = Pick<SettingsOf<typeof CRAWL_SETTINGS>, "keepArchives" | "keepSize" | "keepBudget">;
export type KeepOptions = Partial<KeepSettings>;

/** These options alone, with the default of each that is not given. */
export function keepSettingsOf(options: KeepOptions): KeepSettings {
  const { keepArchives, keepSize, keepBudget } = parseSettings(CRAWL_SETTINGS, {}, options);
  return { keepArchives, keepSize, keepBudget };
}

/** Only such a server fetches copies, and docs that nobody has asked for. */
export function isCrawling({ poll, webhookSecret }: { poll?: number; webhookSecret?: string }): boolean {
  return Boolean(poll || webhookSecret);
}

export function docsFetchingOf(
  settings: Parameters<typeof isCrawling>[0] & { docsBudget: number; docsWait: number },
): Pick<Partition, "docsBudget" | "fetchesLatestDocs" | "docsWait"> {
  const { docsBudget, docsWait } = settings;
  return { docsBudget: docsBudget * MIB, fetchesLatestDocs: docsBudget > 0 && isCrawling(settings), docsWait };
}
