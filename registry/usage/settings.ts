import type { SettingsTable } from "../domain/settings.ts";
import { text, wholeNumber } from "../domain/value-types.ts";

export const MOST_USAGE_DAYS = 400;
export const USUAL_USAGE_DAYS = 90;

export const STANDARD_OUTPUT = "-";

export const ACCESS_LOG_SETTINGS = {
  accessLog: {
    type: text("file"),
    help: "append a JSON line for each request to this file; `-` is standard output, or on a Worker its log",
  },
} satisfies SettingsTable;

export const USAGE_SETTINGS = {
  ...ACCESS_LOG_SETTINGS,
  usageDays: {
    type: wholeNumber(0, MOST_USAGE_DAYS, "days"),
    help: "how many days of download counts to keep; 0 counts nothing, and removes what was counted",
    default: String(USUAL_USAGE_DAYS),
  },
} satisfies SettingsTable;
