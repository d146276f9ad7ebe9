import { tableHead, tableLine } from "../testkit/tables.ts";

/** What the trial found for one repository. */
export interface Row {
  fullName: string;
  tag?: string;
  versions: number;
  pages: number;
  seconds: number;
  megabytes: number;
  problems: string[];
  /** Its page, while its registry is up. */
  url?: string;
}

const MOST_SECONDS = 60;
const MOST_MEGABYTES = 400;
const PROBLEMS_SHOWN = 10;

export function failuresOf({ seconds, megabytes, problems }: Row): string[] {
  return [
    ...(seconds <= MOST_SECONDS ? [] : [`It took over ${MOST_SECONDS} s.`]),
    ...(megabytes <= MOST_MEGABYTES ? [] : [`It took over ${MOST_MEGABYTES} MB.`]),
    ...problems,
  ];
}

export const TABLE_HEAD = tableHead(["Repository", "Tag", "Versions", "Pages", "Seconds", "MB", "Result"]);

export function tableRow(row: Row): string {
  const { fullName, tag = "", versions, pages, seconds, megabytes } = row;
  const result = failuresOf(row).length === 0 ? "passed" : "**failed**";
  return tableLine([fullName, tag, versions, pages, seconds.toFixed(1), Math.round(megabytes), result]);
}

/** Empty for a repository that passed. */
export function problemList(row: Row): string {
  const failures = failuresOf(row);
  const more = failures.length > PROBLEMS_SHOWN ? [`and ${failures.length - PROBLEMS_SHOWN} more`] : [];
  const lines = [...failures.slice(0, PROBLEMS_SHOWN), ...more].map((line) => `- ${line}\n`);
  return lines.length > 0 ? `\n${row.fullName}\n${lines.join("")}` : "";
}
