import { groupBy } from "../../registry/domain/lists.ts";
import { nameVersions, newestFirst } from "../../registry/domain/version.ts";
import { output } from "../output.ts";

/** What became of a version, as the report words it, and in a dry run. */
const OUTCOMES = {
  imported: ["came", "would come"],
  present: ["already there"],
  skipped: ["skipped"],
  conflict: ["there with other content"],
  refused: ["refused", "would be refused"],
  failed: ["failed"],
} as const;

export type Outcome = keyof typeof OUTCOMES;

const UNSUCCESSFUL: readonly Outcome[] = ["conflict", "refused", "failed"];

export interface Verdict {
  outcome: Outcome;
  reason?: string;
  /** The date that it was given. */
  released?: string;
  /** Whether it waits for approval. */
  pending?: boolean;
  /** For one that is there already: whether its content is known to be the same. */
  compared?: boolean;
  notes?: string[];
}

export interface KeyReport {
  fingerprint: string;
  user_ids: string[];
  outcome: "taken" | "known" | "not-taken";
  /** Those that it signed. */
  versions: string[];
}

export interface PackageReport {
  /** Or a namespace that could not be listed. */
  address: string;
  from: string;
  private?: boolean;
  /** What went wrong with the package as a whole. */
  problem?: string;
  notes: string[];
  keys: KeyReport[];
  versions: (Verdict & { version: string })[];
}

type Totals = Record<Outcome, number>;

function totalsOf(versions: readonly Verdict[]): Totals {
  const count = (outcome: string): number => versions.filter((verdict) => verdict.outcome === outcome).length;
  return Object.fromEntries(Object.keys(OUTCOMES).map((outcome) => [outcome, count(outcome)])) as Totals;
}

const wordFor = (outcome: Outcome, dryRun: boolean): string => OUTCOMES[outcome].at(dryRun ? -1 : 0) ?? outcome;

function describeTotals(totals: Totals, dryRun: boolean): string {
  const shown = (Object.keys(totals) as Outcome[]).filter((outcome) => totals[outcome] > 0 || outcome === "imported");
  return shown.map((outcome) => `${totals[outcome]} ${wordFor(outcome, dryRun)}`).join(", ");
}

/** Texts that differ only in naming their version make one line. */
function alike(items: { version: string; text: string }[]): { versions: string[]; text: string }[] {
  const groups = groupBy(items, ({ version, text }) => text.replaceAll(version, "VERSION"));
  return Array.from(groups, ([pattern, group]) => ({
    versions: group.map(({ version }) => version),
    text: group.every(({ text }) => text === group[0]?.text) ? (group[0]?.text ?? "") : pattern,
  }));
}

function describeKey({ fingerprint, user_ids: [owner], outcome, versions }: KeyReport, dryRun: boolean): string {
  const said = { taken: dryRun ? "would be taken" : "was taken", known: "is registered", "not-taken": "was not taken" };
  return `key ${fingerprint} (${owner}) ${said[outcome]}. It signed ${nameVersions(versions)}.`;
}

function describePackage(report: PackageReport, dryRun: boolean): string[] {
  const { address, from, problem, versions } = report;
  const visibility = report.private === undefined ? "" : report.private ? " (private)" : " (public)";
  const counts = versions.length > 0 ? `: ${describeTotals(totalsOf(versions), dryRun)}` : "";
  const byOutcome = (Object.keys(OUTCOMES) as Outcome[]).flatMap((outcome) => {
    const some = versions.filter((verdict) => verdict.outcome === outcome);
    return alike(some.map(({ version, reason = "" }) => ({ version, text: reason }))).map(({ versions, text }) => {
      const named = UNSUCCESSFUL.includes(outcome) ? versions.join(", ") : nameVersions(versions);
      return `${wordFor(outcome, dryRun)}: ${named}${text && `. ${text}`}`;
    });
  });
  const notes = alike(versions.flatMap(({ version, notes = [] }) => notes.map((text) => ({ version, text }))));
  const pending = versions.filter((verdict) => verdict.pending).map(({ version }) => version);
  const details = [
    ...(problem ? [`problem: ${problem}`] : []),
    ...byOutcome,
    ...report.keys.map((key) => describeKey(key, dryRun)),
    ...(pending.length > 0 ? [`waiting for approval: ${nameVersions(pending)}. --approve REASON lists them.`] : []),
    ...notes.map((note) => `note on ${nameVersions(note.versions)}: ${note.text}`),
    ...report.notes.map((note) => `note: ${note}`),
  ];
  return [`${address}${visibility}, from ${from}${counts}`, ...details.map((line) => `  ${line}`)];
}

/** Prints the report that `import` and `publish module --all-tags` end with. Returns whether nothing is amiss. */
export function printReport(packages: PackageReport[], dryRun = false): boolean {
  for (const { versions } of packages) versions.sort(newestFirst);
  const totals = totalsOf(packages.flatMap(({ versions }) => versions));
  const problems = packages.filter(({ problem }) => problem).length;
  const ok = problems === 0 && UNSUCCESSFUL.every((outcome) => totals[outcome] === 0);
  const summary = [
    `In all: ${describeTotals(totals, dryRun)}.`,
    problems > 0 && `Packages with a problem: ${problems}.`,
    dryRun ? "This was a dry run, and nothing was changed." : totals.failed > 0 && "Run it again for what failed.",
  ];
  output.report({ ok, dry_run: dryRun, totals: { ...totals, problems }, packages }, () => [
    ...packages.flatMap((report) => describePackage(report, dryRun)),
    summary.filter(Boolean).join(" "),
  ]);
  return ok;
}
