import { MIB } from "../registry/domain/limits.ts";
import type { SettingsTable } from "../registry/domain/settings.ts";
import { BOOLEAN, DURATION, wholeNumber } from "../registry/domain/value-types.ts";

const BUDGET = { type: wholeNumber(0, 10 ** 7, "MiB"), default: "5000" };

export const CRAWL_SETTINGS = {
  keepArchives: {
    type: BOOLEAN,
    help: "store zips, checksums, signatures and module sources, and serve them from here",
  },
  poll: { type: DURATION, help: "crawl in the background, at most this often" },
  targetDuration: { type: DURATION, help: "cut each sweep short after this long", nodeOnly: true },
  auditBudget: { ...BUDGET, help: "what the background audit may download a day; 0 turns it off" },
  docsBudget: { ...BUDGET, help: "what fetching the website's docs may download a day; 0 turns it off" },
} satisfies SettingsTable;

/** In bytes a day. Only a server that crawls fetches docs. */
export function docsBudgetOf({
  poll,
  webhookSecret,
  docsBudget,
}: {
  poll?: number;
  webhookSecret?: string;
  docsBudget: number;
}): number {
  return poll || webhookSecret ? docsBudget * MIB : 0;
}
