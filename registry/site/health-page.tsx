import type { Child } from "hono/jsx";
import { describeBytes } from "../domain/limits.ts";
import { formatDuration } from "../domain/time.ts";
import type { Page } from "../http/route.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import type { PageRequest } from "../search/page-request.ts";
import { KeyTable } from "../status/key-table.tsx";
import { registryStatus } from "../status/registry-status.ts";
import type { ProblemStatus } from "../status/status-schema.ts";
import { renderPage } from "../web/layout.tsx";
import { packageUrl } from "../web/links.ts";
import { counted, Empty, Facts, formatNumber, Notice, Table, Time } from "../web/parts.tsx";
import { BARS, Chart } from "./chart.tsx";
import { crawlFailure } from "./problems.tsx";

const SWEEPS_IN_TABLE = 10;
const FILES_SHOWN = 100;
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

export async function healthPage({ partition }: PageRequest): Promise<Page> {
  const { crawlStore } = partition.ports;
  const status = await registryStatus(partition.ports, await partition.index());
  const { totals, last_sweep, crawl_problems, failing, failing_docs, invalid_files, keys } = status;
  const [sweeps, health] = [await crawlStore.recentSweeps(BARS), await crawlStore.health()];
  const warnings = [
    health.failing > 0 && `${counted(health.failing, "package")} could not be checked.`,
    health.failingDocs > 0 && `Reading the docs is failing for ${counted(health.failingDocs, "package")}.`,
    totals.invalidFiles > 0 && `${counted(totals.invalidFiles, "file")} in the data tree could not be read in full.`,
    status.damaged_versions > 0 &&
      `Stored files are damaged or missing for ${counted(status.damaged_versions, "version")}.`,
    status.missing.length > 0 && "The data tree has lost something that this registry wrote there.",
  ].filter(Boolean);
  return renderPage(
    { title: "Health" },
    <>
      <h1>Health</h1>
      {crawl_problems.map(crawlFailure)}
      {warnings.length > 0 && <Notice tone="warning">{warnings.join(" ")}</Notice>}
      {warnings.length + crawl_problems.length === 0 && (
        <Notice tone="passed">Every file in the data tree is valid, and no package's last check failed.</Notice>
      )}
      <Facts
        tiles
        facts={{
          Packages: formatNumber(totals.providers + totals.modules),
          "Last sweep": last_sweep ? <Time at={last_sweep.startedAt} exact /> : "Never",
          "Oldest check": health.oldestCheckAt ? <Time at={health.oldestCheckAt} exact /> : "None",
          "Waiting for a check": formatNumber(health.queued),
          "Kept copies": describeBytes(status.kept.bytes),
          "Waiting for a copy": formatNumber(status.kept.wishes),
        }}
      />
      <h2>Recent sweeps</h2>
      {sweeps.length > 0 ? (
        <div class="cards pair">
          <Chart title="Sweep time" tone="info" sweeps={sweeps} field="milliseconds" />
          <Chart title="Lag from release to listing" tone="info" sweeps={sweeps} field="lagMilliseconds" />
          <Chart title="Versions listed" tone="passed" sweeps={sweeps} field="added" />
          <Chart title="Refusals" tone="failed" sweeps={sweeps} field="refused" />
        </div>
      ) : (
        <Empty title="No sweep has run yet">
          <p>
            A sweep checks every repository for new releases. Run <code>crawl</code>, or serve with <code>--poll</code>.
          </p>
        </Empty>
      )}
      <Table head={SWEEP_COLUMNS} rows={sweeps.slice(0, SWEEPS_IN_TABLE).map(sweepRow)} />
      <Table title="Packages that could not be checked" head={FAILURE_COLUMNS} rows={failing.map(failureRow)} />
      <Table title="Docs that could not be read" head={FAILURE_COLUMNS} rows={failing_docs.map(failureRow)} />
      <Table
        title="Damaged or missing files"
        head={["Version", "Since", "Problem"]}
        rows={status.damage.map((one) => [`${one.address} ${one.version}`, <Time at={one.since} exact />, one.problem])}
      />
      <Table
        title="Invalid files"
        head={["File", "Problem"]}
        rows={invalid_files.slice(0, FILES_SHOWN).map(({ path, problem }) => [<code>{path}</code>, problem])}
      />
      <Table
        title="Missing from the data tree"
        head={["Package or file", "Problem"]}
        rows={status.missing.map(({ address, problem }) => [address, problem])}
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
