import { mapValues, sum, sumBy } from "es-toolkit";
import { expiryState } from "../domain/keyring.ts";
import { SECOND } from "../domain/time.ts";
import { gauge, type Metric } from "../http/metrics.ts";
import type { Ports } from "../ports/ports.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { combinedProblems, combinedSweep } from "./combined-figures.ts";
import { crawlProblems, stopsTheCrawl } from "./crawl-problems.ts";
import { type HostStatus, hostStatuses } from "./host-status.ts";
import { missingVersions } from "./missing-versions.ts";
import { totalsOf } from "./registry-totals.ts";
import type { ProblemStatus } from "./status-schema.ts";

function gauges(name: string, help: string, label: string, values: Record<string, number>): Metric {
  const samples = Object.entries(values).map(([key, value]) => ({ labels: { [label]: key }, value }));
  return { name, help, type: "gauge", samples };
}

const seconds = (milliseconds: number | undefined): number | undefined =>
  milliseconds === undefined ? undefined : milliseconds / SECOND;

export async function indexMetrics(ports: Pick<Ports, "remembered" | "clock">, index: TreeIndex): Promise<Metric[]> {
  const [now, missing] = [ports.clock.now(), await missingVersions(ports, index)];
  const totals = await totalsOf(index);
  const inUse = (await index.allKeys()).flatMap(({ keys }) => keys).filter(({ revoked }) => !revoked);
  const count = (state: string): number => inUse.filter((key) => expiryState(key, now) === state).length;
  return [
    gauges("packages", "Packages in the index.", "kind", { provider: totals.providers, module: totals.modules }),
    gauges("versions", "Versions in the index.", "kind", {
      provider: totals.providerVersions,
      module: totals.moduleVersions,
    }),
    gauge("key_files", "Key files in the index.", totals.keyFiles),
    gauge("keys_expiring", "Keys that expire within 30 days.", count("expiring")),
    gauge("keys_expired", "Keys that have expired.", count("expired")),
    gauge("invalid_files", "Files of the tree that are invalid, in whole or in part.", totals.invalidFiles),
    gauge(
      "missing_versions",
      "Versions whose entry, pin or withdrawal the data tree has lost.",
      missing.flatMap(({ versions }) => versions).length,
    ),
    gauge(
      "missing_key_files",
      "Key files and namespaces' files that are gone or have lost a revocation or retirement.",
      missing.filter(({ versions }) => versions.length === 0).length,
    ),
  ];
}

function problemMetrics(problems: readonly ProblemStatus[]): Metric[] {
  const samples = (measure: (problem: ProblemStatus) => number): Metric["samples"] =>
    problems.map((one) => ({ labels: { task: one.task, cause: one.cause }, value: measure(one) }));
  const starts = samples(({ since }) => Date.parse(since ?? "") / SECOND).filter(({ value }) => !Number.isNaN(value));
  return [
    gauge("crawl_failing", "Whether new releases go unnoticed.", Number(problems.some(stopsTheCrawl))),
    { name: "crawl_problem", help: "What is wrong with the crawl.", type: "gauge", samples: samples(() => 1) },
    { name: "crawl_problem_start_time_seconds", help: "When it began.", type: "gauge", samples: starts },
  ];
}

function hostMetrics(hosts: readonly HostStatus[]): Metric[] {
  const ofHosts = (name: string, help: string, measure: (host: HostStatus) => number): Metric => {
    const samples = hosts.map((one) => ({ labels: { host: one.host, kind: one.kind }, value: measure(one) }));
    return { name, help, type: "gauge", samples };
  };
  const ofQuotas = (name: string, help: string, field: "limit" | "remaining"): Metric => {
    const samples = hosts.flatMap(({ host, kind, quota }) =>
      Object.entries(quota).map(([resource, state]) => ({ labels: { host, kind, resource }, value: state[field] })),
    );
    return { name, help, type: "gauge", samples };
  };
  return [
    ofHosts("code_host_failing", "Whether its part of the newest sweep failed.", ({ problem }) => Number(!!problem)),
    ofHosts("code_host_requests", "Requests to it in the newest sweep.", ({ requests }) => requests),
    ofQuotas("code_host_quota_remaining", "Its quota left after the newest sweep.", "remaining"),
    ofQuotas("code_host_quota_limit", "Its quota, for the period that it counts by.", "limit"),
  ];
}

export async function crawlMetrics(
  partitions: readonly Pick<Ports, "crawlStore" | "keepStore" | "tree">[],
  now: number,
): Promise<Metric[]> {
  const ofEach = <T>(read: (ports: (typeof partitions)[number]) => Promise<T>): Promise<T[]> =>
    Promise.all(partitions.map(read));
  const health = await ofEach(({ crawlStore }) => crawlStore.health());
  const count = (field: "failing" | "failingDocs" | "queued"): number => sumBy(health, (one) => one[field]);
  const checks = health.flatMap(({ oldestCheckAt }) => oldestCheckAt ?? []);
  const sweeps = await ofEach(({ crawlStore }) => crawlStore.recentSweeps(50));
  const recent = sweeps.flat().sort((a, b) => b.startedAt - a.startedAt);
  const sweep = combinedSweep(await ofEach(({ crawlStore }) => crawlStore.lastSweep()));
  const quotas = combinedSweep(sweeps.map(([newest]) => newest))?.quota ?? {};
  const quota = (field: "limit" | "remaining"): Record<string, number> => mapValues(quotas, (state) => state[field]);
  const lag = recent.find(({ lagMilliseconds }) => lagMilliseconds !== undefined)?.lagMilliseconds;
  const keptBytes = sum(await ofEach(async ({ keepStore }) => (await keepStore.usage(now)).keptBytes));
  const wishes = sum(await ofEach(({ keepStore }) => keepStore.countWishes()));
  return [
    ...problemMetrics(combinedProblems(await ofEach((ports) => crawlProblems(ports)))),
    gauge("crawl_failing_packages", "Packages whose last check failed.", count("failing")),
    gauge("docs_failing_packages", "Packages whose latest version's docs could not be read.", count("failingDocs")),
    gauge("crawl_queued_packages", "Packages with a visit waiting.", count("queued")),
    gauge("kept_bytes", "What the crawler has stored.", keptBytes),
    gauge("wishes", "Versions that clients asked for and that wait for a copy.", wishes),
    gauge(
      "crawl_lag_seconds",
      "The longest time since any package was checked.",
      seconds(checks.length > 0 ? now - Math.min(...checks) : undefined),
    ),
    gauge(
      "release_lag_seconds",
      "The longest time from upload to listing, in the last sweep that listed a release.",
      seconds(lag),
    ),
    gauge("sweep_start_time_seconds", "When the last sweep that did not fail started.", seconds(sweep?.startedAt)),
    gauge("sweep_duration_seconds", "How long the last sweep took.", seconds(sweep?.milliseconds)),
    gauge("sweep_requests", "Requests made by the last sweep.", sweep?.requests),
    gauge("sweep_points", "GraphQL points spent by the last sweep.", sweep?.points),
    gauge(
      "sweep_fallback_packages",
      "Packages that the last sweep asked git about, for lack of an answer from GraphQL.",
      sweep?.fallbacks,
    ),
    gauge("sweep_added_versions", "Versions listed by the last sweep.", sweep?.added),
    gauge("sweep_refused_versions", "Versions refused by the last sweep.", sweep?.refused),
    gauge("sweep_withdrawn_versions", "Versions withdrawn by the last sweep.", sweep?.withdrawn),
    gauges("github_quota_remaining", "GitHub quota left after the last sweep.", "resource", quota("remaining")),
    gauges("github_quota_limit", "GitHub quota per hour.", "resource", quota("limit")),
    ...hostMetrics(hostStatuses(sweeps.map(([newest]) => newest))),
  ];
}
