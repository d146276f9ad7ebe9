import { sumBy } from "es-toolkit";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { describeBytes } from "../domain/limits.ts";
import { formatDuration } from "../domain/time.ts";
import type { Page } from "../http/route.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import type { PageRequest } from "../search/page-request.ts";
import { combinedProblems, combinedSweep } from "../status/combined-figures.ts";
import { combinedHosts } from "../status/host-status.ts";
import { KeyTable } from "../status/key-table.tsx";
import type { ProblemStatus } from "../status/status-schema.ts";
import { renderPage } from "../web/layout.tsx";
import { packageUrl } from "../web/links.ts";
import { NextSteps } from "../web/next-steps.tsx";
import { counted, Empty, Facts, formatMinute, formatNumber, Notice, Table, Time } from "../web/parts.tsx";
import { Chart, type ChartProps } from "./chart.tsx";
import { HostTable } from "./host-table.tsx";
import { crawlFailure } from "./problems.tsx";
import { healthOfViews, ROWS_SHOWN, SWEEPS_CHARTED, type ViewHealth } from "./view-health.ts";

const SWEEPS_IN_TABLE = 10;
const SWEEP_COLUMNS = ["Started", "Took", "Packages", "Listed", "Refused", "Withdrawn", "Failed", "Requests", "Lag"];
const FAILURE_COLUMNS = ["Package", "Since", "Problem"];

function sweepRow(sweep: SweepSummary): Child[] {
  const { packages, skipped, added, refused, withdrawn, failed, requests } = sweep;
  return [
    <>
      <Time at={sweep.startedAt} exact />{" "}
      {sweep.problem && (
        <span class="badge failed" title={sweep.problem}>
          failed
        </span>
      )}
    </>,
    formatDuration(sweep.milliseconds),
    ...[packages - skipped, added, refused, withdrawn, failed, requests].map(formatNumber),
    sweep.lagMilliseconds === undefined ? "–" : formatDuration(sweep.lagMilliseconds),
  ];
}

function failureRow({ address = "", since, problem }: Partial<ProblemStatus>): Child[] {
  return [<a href={packageUrl(address, "status")}>{address}</a>, <Time at={since} exact />, problem];
}

interface SweepChartProps extends Pick<ChartProps, "title" | "tone"> {
  /** Newest first. */
  sweeps: SweepSummary[];
  field: "milliseconds" | "lagMilliseconds" | "added" | "refused";
}

/** One bar for each sweep, with the oldest on the left. */
function SweepChart({ sweeps, field, ...chart }: SweepChartProps): JSX.Element {
  const format = field === "added" || field === "refused" ? formatNumber : formatDuration;
  const bars = sweeps.toReversed().map(({ startedAt, [field]: value }) => ({
    value,
    label: `${formatMinute(startedAt)}: ${value === undefined ? "none" : format(value)}`,
  }));
  const values = bars.flatMap(({ value }) => value ?? []);
  const summary =
    values.length > 0 ? `Last ${format(values.at(-1) ?? 0)}, at most ${format(Math.max(...values))}` : "None measured";
  const first = formatMinute(sweeps.at(-1)?.startedAt ?? 0);
  return <Chart {...chart} summary={summary} bars={bars} axis={[first, counted(bars.length, "sweep")]} />;
}

function Sweeps({ sweeps }: { sweeps: SweepSummary[] }): JSX.Element {
  return (
    <>
      <h2>Recent sweeps</h2>
      {sweeps.length > 0 ? (
        <div class="cards pair">
          <SweepChart title="Sweep time" tone="info" sweeps={sweeps} field="milliseconds" />
          <SweepChart title="Lag from release to listing" tone="info" sweeps={sweeps} field="lagMilliseconds" />
          <SweepChart title="Versions listed" tone="passed" sweeps={sweeps} field="added" />
          <SweepChart title="Refusals" tone="failed" sweeps={sweeps} field="refused" />
        </div>
      ) : (
        <Empty title="No sweep has run yet">
          <p>
            A sweep checks every repository for new releases. Run <code>crawl</code>, or serve with <code>--poll</code>.
          </p>
          <NextSteps steps={[{ to: "crawl" }]} />
        </Empty>
      )}
      <Table head={SWEEP_COLUMNS} rows={sweeps.slice(0, SWEEPS_IN_TABLE).map(sweepRow)} />
    </>
  );
}

export async function healthPage({ views }: PageRequest): Promise<Page> {
  const parts = await healthOfViews(views);
  const wholes = parts.flatMap(({ whole }) => whole ?? []);
  const count = (name: keyof ViewHealth["counts"]): number => sumBy(parts, ({ counts }) => counts[name]);
  const all = <T,>(list: (part: ViewHealth) => T[]): T[] => parts.flatMap(list).slice(0, ROWS_SHOWN);
  // The public partition repeats the private one's problems.
  const problems = combinedProblems(parts.map(({ crawl_problems }) => crawl_problems));
  const [missing, keys] = [parts.flatMap((part) => part.missing), parts.flatMap((part) => part.keys)];
  const sweeps = wholes.flatMap((whole) => whole.sweeps).sort((a, b) => b.startedAt - a.startedAt);
  const lastSweep = combinedSweep(wholes.map(({ last_sweep }) => last_sweep).reverse())?.startedAt;
  const checks = parts.flatMap(({ oldestCheckAt }) => oldestCheckAt ?? []);
  const warnings = [
    count("failing") > 0 && `${counted(count("failing"), "package")} could not be checked.`,
    count("failingDocs") > 0 && `Reading the docs is failing for ${counted(count("failingDocs"), "package")}.`,
    count("invalidFiles") > 0 &&
      `${counted(count("invalidFiles"), "file")} in the data tree could not be read in full.`,
    count("damagedVersions") > 0 &&
      `Stored files are damaged or missing for ${counted(count("damagedVersions"), "version")}.`,
    missing.length > 0 && "The data tree has lost something that this registry wrote there.",
  ].filter(Boolean);
  const hasWhole = wholes.length > 0;

  return renderPage(
    { title: "Health" },
    <>
      <h1>Health</h1>
      {!hasWhole && (
        <p class="muted">
          This covers only <a href="/account">what you may read</a>.
        </p>
      )}
      {problems.map(crawlFailure)}
      {warnings.length > 0 && <Notice tone="warning">{warnings.join(" ")}</Notice>}
      {warnings.length + problems.length === 0 && (
        <Notice tone="passed">Every file in the data tree is valid, and no package's last check failed.</Notice>
      )}
      <Facts
        tiles
        facts={{
          Packages: formatNumber(count("packages")),
          "Last sweep": hasWhole && (lastSweep ? <Time at={lastSweep} exact /> : "Never"),
          "Oldest check": checks.length > 0 ? <Time at={Math.min(...checks)} exact /> : "None",
          "Waiting for a check": hasWhole && formatNumber(sumBy(wholes, ({ queued }) => queued)),
          "Kept copies": hasWhole && describeBytes(sumBy(wholes, ({ kept }) => kept.bytes)),
          "Waiting for a copy": hasWhole && formatNumber(sumBy(wholes, ({ kept }) => kept.wishes)),
        }}
      />
      <HostTable hosts={combinedHosts(wholes.flatMap(({ hosts }) => hosts))} />
      {hasWhole && <Sweeps sweeps={sweeps.slice(0, SWEEPS_CHARTED)} />}
      <Table
        title="Packages that could not be checked"
        head={FAILURE_COLUMNS}
        rows={all(({ failing }) => failing).map(failureRow)}
      />
      <Table
        title="Docs that could not be read"
        head={FAILURE_COLUMNS}
        rows={all(({ failing_docs }) => failing_docs).map(failureRow)}
      />
      <Table
        title="Damaged or missing files"
        head={["Version", "Since", "Problem"]}
        rows={all(({ damage }) => damage).map((one) => [
          `${one.address} ${one.version}`,
          <Time at={one.since} exact />,
          one.problem,
        ])}
      />
      <Table
        title="Invalid files"
        head={["File", "Problem"]}
        rows={all(({ invalid_files }) => invalid_files).map(({ path, problem }) => [<code>{path}</code>, problem])}
      />
      <Table
        title="Missing from the data tree"
        head={["Package or file", "Problem"]}
        rows={missing.map(({ address, problem }) => [address, problem])}
      />
      {keys.length > 0 && (
        <>
          <h2>Keys that have expired, or soon will</h2>
          <KeyTable keys={keys} />
        </>
      )}
    </>,
  );
}
