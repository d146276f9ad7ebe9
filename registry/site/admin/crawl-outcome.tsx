import type { Child } from "hono/jsx";
import type { OutputOf } from "../../admin/administration.ts";
import { lines, Notice } from "../../web/parts.tsx";
import { ManagedLink } from "./frame.tsx";

export function crawlOutcome({ state, reports, sweep, error }: OutputOf<"followCrawl">): Child {
  const failures = [
    error,
    sweep?.problem,
    ...reports.map((report) => report.error && `${report.package}: ${report.error}`),
  ].filter(Boolean);
  const results = reports.map(({ package: address, listed, pending, refused }) => (
    <>
      <ManagedLink address={address} />: {listed} versions listed, {pending} waiting for approval, {refused} refused.
    </>
  ));
  const summary = state === "done" ? "The crawl is done." : "The crawl goes on in the background.";
  return <Notice tone={failures.length > 0 ? "warning" : "passed"}>{lines([summary, ...failures, ...results])}</Notice>;
}
