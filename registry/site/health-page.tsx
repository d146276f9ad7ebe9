import type { JSX } from "hono/jsx/jsx-runtime";
import { formatDuration } from "../domain/time.ts";
import type { Page } from "../http/route.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import type { PageRequest } from "../search/page-request.ts";
import { KeyTable } from "../status/key-table.tsx";
import { registryStatus } from "../status/registry-status.ts";
import { Notice, renderPage } from "../web/layout.tsx";
import { packageUrl } from "../web/links.ts";
import { counted, Empty, Facts, formatNumber, Table, Time } from "../web/parts.tsx";
import { BARS, Chart, type ChartProps } from "./chart.tsx";
import { Problems } from "./problems.tsx";

const SWEEPS_IN_TABLE = 10;
const FILES_SHOWN = 100;

function Sweeps({ sweeps }: { sweeps: SweepSummary[] }): JSX.Element {
  const points = (field: "milliseconds" | "lagMilliseconds" | "added" | "refused"): ChartProps["points"] =>
    sweeps.toReversed().map((sweep) => ({ time: sweep.startedAt, value: sweep[field] }));
  return (
    <>
      <div class="cards pair">
        <Chart title="Sweep time" tone="info" points={points("milliseconds")} format={formatDuration} />
        <Chart
          title="Lag from release to listing"
          tone="info"
          points={points("lagMilliseconds")}
          format={formatDuration}
        />
        <Chart title="Versions listed" tone="passed" points={points("added")} format={formatNumber} />
        <Chart title="Refusals" tone="failed" points={points("refused")} format={formatNumber} />
      </div>
      <Table
        head={["Started", "Took", "Packages", "Listed", "Refused", "Withdrawn", "Failed", "Requests", "Lag"]}
        rows={sweeps.slice(0, SWEEPS_IN_TABLE).map((sweep) => [
          <>
            <Time at={sweep.startedAt} exact />{" "}
            {sweep.problem && (
              <span class="badge failed" title={sweep.problem}>
                failed
              </span>
            )}
          </>,
          formatDuration(sweep.milliseconds),
          ...[
            sweep.packages - sweep.skipped,
            sweep.added,
            sweep.refused,
            sweep.withdrawn,
            sweep.failed,
            sweep.requests,
          ].map(formatNumber),
          sweep.lagMilliseconds === undefined ? "–" : formatDuration(sweep.lagMilliseconds),
        ])}
      />
    </>
  );
}

function Failing({
  title,
  rows,
}: {
  title: string;
  rows: { address?: string; problem: string; since?: string | null }[];
}): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <>
      <h2>{title}</h2>
      <Table
        head={["Package", "Since", "Problem"]}
        rows={rows.map(({ address = "", problem, since }) => [
          <a href={packageUrl(address, "status")}>{address}</a>,
          <Time at={since} exact />,
          problem,
        ])}
      />
    </>
  );
}

export async function healthPage({ partition }: PageRequest): Promise<Page> {
  const [index, { crawlStore }] = [await partition.index(), partition.ports];
  const { totals, last_sweep, crawl_problems, failing, failing_docs, invalid_files, keys } = await registryStatus({
    ...partition.ports,
    index,
  });
  const [sweeps, health] = [await crawlStore.recentSweeps(BARS), await crawlStore.health()];
  const troubles = [
    health.failing > 0 && `${counted(health.failing, "package")} could not be checked.`,
    health.failingDocs > 0 && `Reading the docs is failing for ${counted(health.failingDocs, "package")}.`,
    totals.invalidFiles > 0 && `${counted(totals.invalidFiles, "file")} in the data tree could not be read in full.`,
  ].filter(Boolean);
  return renderPage(
    { title: "Health" },
    <>
      <h1>Health</h1>
      <Problems problems={crawl_problems} />
      {troubles.length > 0 && <Notice tone="warning">{troubles.join(" ")}</Notice>}
      {troubles.length + crawl_problems.length === 0 && (
        <Notice tone="passed">Every file in the data tree is valid, and no package's last check failed.</Notice>
      )}
      <Facts
        tiles
        facts={{
          Packages: formatNumber(totals.providers + totals.modules),
          "Last sweep": last_sweep ? <Time at={last_sweep.startedAt} exact /> : "Never",
          "Oldest check": health.oldestCheckAt ? <Time at={health.oldestCheckAt} exact /> : "None",
          "Waiting for a check": formatNumber(health.queued),
        }}
      />
      <h2>Recent sweeps</h2>
      {sweeps.length > 0 ? (
        <Sweeps sweeps={sweeps} />
      ) : (
        <Empty title="No sweep has run yet">
          <p>
            A sweep checks every repository for new releases. Run <code>crawl</code>, or serve with <code>--poll</code>.
          </p>
        </Empty>
      )}
      <Failing title="Packages that could not be checked" rows={failing} />
      <Failing title="Docs that could not be read" rows={failing_docs} />
      {invalid_files.length > 0 && (
        <>
          <h2>Invalid files</h2>
          <Table
            head={["File", "Problem"]}
            rows={invalid_files.slice(0, FILES_SHOWN).map(({ path, problem }) => [<code>{path}</code>, problem])}
          />
        </>
      )}
      {keys.length > 0 && (
        <>
          <h2>Keys that have expired, or soon will</h2>
          <KeyTable keys={keys} />
        </>
      )}
    </>,
  );
}
