import type { Child } from "hono/jsx";
import { isListed } from "../../catalog/describe-package.ts";
import type { Page } from "../../http/route.ts";
import { originFacts } from "../../status/describe-origin.ts";
import { KeyTable } from "../../status/key-table.tsx";
import { crawlSteps, keySteps, stepsFor } from "../../status/remedies.ts";
import type { PackageStatus } from "../../status/status-schema.ts";
import { TrustBadge } from "../../status/trust-badge.tsx";
import { namespaceUrl, packageUrl } from "../../web/links.ts";
import { NextSteps } from "../../web/next-steps.tsx";
import { paginate } from "../../web/pager.tsx";
import { Facts, formatNumber, lines, Table, Time } from "../../web/parts.tsx";
import { ConditionNotice, crawlFailure } from "../problems.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { NextAttempt } from "./unknown-version.tsx";
import { VERSIONS_PER_PAGE } from "./versions-page.tsx";

function whyNone({ upstream, problem, uploaded, last_checked, versions }: PackageStatus): string {
  if (upstream) return `None is on record. ${upstream} is not asked again about a stored version.`;
  if (problem) return "None is known, but the last check may have missed some.";
  if (uploaded) return "None. Its versions are uploaded, and not read from tags.";
  if (!last_checked) return "None is known. The repository has not been checked from here.";
  return versions.length > 0 ? "Every tag that was seen at the last check is listed." : "None.";
}

export async function statusPage(request: PackageRequest): Promise<Page> {
  const { partition, name, address, query, mirrored } = request;
  const status = await request.readStatus();
  const { isPrivate } = partition.ports;
  const unlisted = status.versions.filter((entry) => !isListed(entry));
  const noted = status.versions.filter(({ state, notes }) => state === "listed" && notes.length > 0);
  const { items, pager } = paginate(query, [...unlisted, ...noted], VERSIONS_PER_PAGE);
  const when = (time: string | null): Child => (time ? <Time at={time} exact /> : "Never");
  return packagePage(
    request,
    { tab: "Status" },
    <>
      <ConditionNotice status={status} steps={crawlSteps(status, isPrivate)} />
      {status.crawl_problems.map(crawlFailure)}
      <Facts
        tiles
        facts={{
          Listed: formatNumber(status.versions.length - unlisted.length),
          "Not listed": formatNumber(unlisted.length),
          "Last checked": !mirrored && when(status.last_checked),
          "Last audited": !mirrored && when(status.last_audited),
        }}
      />
      <Facts facts={originFacts(status)} />
      <h2>{noted.length > 0 ? "Tags that are not listed, or have notes" : "Tags that are not listed"}</h2>
      {unlisted.length + noted.length === 0 ? (
        <p class="muted">{whyNone(status)}</p>
      ) : (
        <Table
          head={["Tag", "State", "Why"]}
          rows={items.map((entry) => [
            <span class="version">{entry.tag ?? entry.version}</span>,
            <TrustBadge verdict={entry} />,
            <>
              {lines([entry.reason, ...entry.notes])}
              <NextAttempt {...entry} kind={status.kind} />
              <NextSteps steps={stepsFor(status, entry, isPrivate)} />
            </>,
          ])}
        />
      )}
      {pager}
      {status.kind === "provider" && !mirrored && (
        <>
          <h2>Keys that apply</h2>
          <KeyTable keys={status.keys} />
          <p class="small">
            <a href={`${namespaceUrl(address.namespace)}#keys`}>All keys of {address.namespace}</a>
          </p>
          <NextSteps steps={keySteps(status, isPrivate)} />
        </>
      )}
      {!mirrored && (
        <p class="small">
          <a href={`/api/v1${packageUrl(name, "status")}`}>This status as JSON</a>
        </p>
      )}
    </>,
  );
}
