import type { Child } from "hono/jsx";
import { isListed } from "../../catalog/describe-package.ts";
import type { Page } from "../../http/route.ts";
import { originFacts } from "../../status/describe-origin.ts";
import { KeyTable } from "../../status/key-table.tsx";
import { statusIn } from "../../status/routes.ts";
import { TrustBadge } from "../../status/trust-badge.tsx";
import { namespaceUrl, packageUrl } from "../../web/links.ts";
import { paginate } from "../../web/pager.tsx";
import { Facts, formatNumber, lines, Table, Time } from "../../web/parts.tsx";
import { crawlFailure, Failure } from "../problems.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { VERSIONS_PER_PAGE } from "./versions-page.tsx";

export async function statusPage(request: PackageRequest): Promise<Page> {
  const { partition, name, address, query } = request;
  const status = await statusIn(partition, address);
  const unlisted = status.versions.filter((entry) => !isListed(entry));
  const noted = status.versions.filter(({ state, notes }) => state === "listed" && notes.length > 0);
  const { items, pager } = paginate(query, [...unlisted, ...noted], VERSIONS_PER_PAGE);
  const when = (time: string | null): Child => (time ? <Time at={time} exact /> : "Never");
  return packagePage(
    request,
    { tab: "Status" },
    <>
      {status.crawl_problems.map(crawlFailure)}
      {status.problem && (
        <Failure tone="failed" heading="Its checks are failing" since={status.failing_since} problem={status.problem} />
      )}
      <Facts
        tiles
        facts={{
          Listed: formatNumber(status.versions.length - unlisted.length),
          "Not listed": formatNumber(unlisted.length),
          "Last checked": when(status.last_checked),
          "Last audited": when(status.last_audited),
        }}
      />
      <Facts facts={originFacts(status)} />
      <h2>{noted.length > 0 ? "Tags that are not listed, or have notes" : "Tags that are not listed"}</h2>
      {items.length === 0 ? (
        <p class="muted">
          {status.problem
            ? "None is known, but the last check may have missed some."
            : status.last_checked
              ? "Every tag that was seen at the last check is listed."
              : "None is known. The repository has not been checked from here."}
        </p>
      ) : (
        <Table
          head={["Tag", "State", "Why"]}
          rows={items.map((entry) => [
            <span class="version">{entry.tag ?? entry.version}</span>,
            <TrustBadge verdict={entry} />,
            <>
              {lines([entry.reason, ...entry.notes])}
              {entry.next_attempt && (
                <p class="hint">
                  It is tried again after <Time at={entry.next_attempt} exact />, or when its files or the keys change.
                </p>
              )}
            </>,
          ])}
        />
      )}
      {pager}
      {status.kind === "provider" && (
        <>
          <h2>Keys that apply</h2>
          <KeyTable keys={status.keys} />
          <p class="small">
            <a href={`${namespaceUrl(address.namespace)}#keys`}>All keys of {address.namespace}</a>
          </p>
        </>
      )}
      <p class="small">
        <a href={`/api/v1${packageUrl(name, "status")}`}>This status as JSON</a>
      </p>
    </>,
  );
}
