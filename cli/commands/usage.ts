import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { Usage } from "../../registry/usage/package-usage.ts";
import { MOST_USAGE_DAYS, USUAL_USAGE_DAYS } from "../../registry/usage/settings.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, integerFrom } from "../options.ts";

type Row = readonly (string | number)[];

/** After an empty line. Numbers are set to the right. */
function table(head: Row, rows: readonly Row[]): string[] {
  if (rows.length === 0) return [];
  const all = [head, ...rows];
  const widths = head.map((_, at) => Math.max(...all.map((row) => String(row[at]).length)));
  const pad = (cell: string | number, at: number): string =>
    String(cell)[typeof rows[0]?.[at] === "number" ? "padStart" : "padEnd"](widths[at] ?? 0);
  return ["", ...all.map((row) => row.map(pad).join("  ").trimEnd())];
}

const minuteOf = (time: string): string => time.slice(0, 16).replace("T", " ");
const withCounts = (versions: [string, number][]): string =>
  versions.map(([version, downloads]) => `${version} (${downloads})`).join(", ");

function describeUsage(usage: Usage): string[] {
  const { downloads, anonymous, callers, from, to } = usage;
  const subject = `${usage.package}${usage.range ? ` ${usage.range}` : ""}`;
  if (!usage.counting) return [`${subject}: downloads are not counted, since the server runs with --usage-days 0.`];
  const total = `${downloads || "no"} download${downloads === 1 ? "" : "s"} from ${from} to ${to} (UTC)`;
  const unshown = usage.caller_count - callers.length;
  return [
    `${subject}: ${total}${anonymous > 0 ? `, ${anonymous} without a token` : ""}.`,
    ...table(
      ["Version", "Downloads", "Without a token", "Last"],
      usage.versions.map((one) => [one.version, one.downloads, one.anonymous, minuteOf(one.last)]),
    ),
    ...table(
      ["Caller", "Downloads", "Last", "Versions"],
      callers.map(({ caller, downloads, last, versions }) => {
        return [caller, downloads, minuteOf(last), withCounts(versions.map((one) => [one.version, one.downloads]))];
      }),
    ),
    ...(unshown > 0 ? [`And ${unshown} more, which downloaded earlier. Name fewer versions to see them.`] : []),
    ...table(
      ["Day", "Downloads", "Versions"],
      usage.days
        .filter((day) => day.downloads > 0)
        .reverse()
        .map((one) => [one.day, one.downloads, withCounts(Object.entries(one.versions))]),
    ),
  ];
}

export function usageCommand(program: Command): void {
  adminCommand(program, "usage", "show a package's downloads by version, caller and day")
    .argument("<address>", "the package")
    .argument("[version]", 'only this version, or those of a constraint such as 1.x or "< 2.0"')
    .option("--days <n>", "how many days to go back", integerFrom(1, MOST_USAGE_DAYS), USUAL_USAGE_DAYS)
    .action(async (address: string, version: string | undefined, flags: AdminFlags & { days: number }) => {
      const usage = await administer(flags, (admin) => admin.usage({ address, version, days: flags.days }));
      output.result(usage, () => describeUsage(usage));
    });
}
