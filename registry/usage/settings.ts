import type { SettingsTable } from "../domain/settings.ts";
import { wholeNumber } from "../domain/value-types.ts";

export const MOST_USAGE_DAYS = 400;
export const USUAL_USAGE_DAYS = 90;

export const USAGE_SETTINGS = {
  usageDays: {
    type: wholeNumber(0, MOST_USAGE_DAYS, "days"),
    help: "how many days of download counts to keep; 0 counts nothing, and removes what was counted",
    default: String(USUAL_USAGE_DAYS),
  },
} satisfies SettingsTable;
