import type { Page } from "../../http/route.ts";
import { pageOf } from "../../search/page-request.ts";
import { KeyTable } from "../../status/key-table.tsx";
import { packageStatus } from "../../status/package-status.ts";
import { TrustBadge } from "../../status/trust-badge.tsx";
import { Notice } from "../../web/layout.tsx";
import { namespaceUrl, packageUrl } from "../../web/links.ts";
import { Facts, formatNumber, Pager, Table, Time } from "../../web/parts.tsx";
import { Problems, Since } from "../problems.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { VERSIONS_PER_PAGE } from "./versions-page.tsx";

export async function statusPage(request: PackageRequest): Promise<Page> {
  const { partition, subject, query } = request;
  const { index, policy } = await partition.catalog();
  const status = await packageStatus({ ...partition.ports, index, policy }, subject.address);
  const unlisted = status.versions.filter(({ state }) => state !== "listed");
  const noted = status.versions.filter(({ state, notes }) => state === "listed" && notes.length > 0);
  const { items, ...position } = pageOf(query, [...unlisted, ...noted], VERSIONS_PER_PAGE);
  const when = (time: string | null) => (time ? <Time at={time} exact /> : "Never");
  return packagePage(
    request,
    { tab: "Status" },
    <>
      <Problems problems={status.crawl_problems} />
      {status.problem && (
        <Notice tone="failed">
          <strong>
            Its checks are failing
            <Since time={status.failing_since} />
          </strong>{" "}
          {status.problem}
        </Notice>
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
            <span class="version">{entry.version}</span>,
            <TrustBadge verdict={entry} />,
            <>
              {[entry.reason, ...entry.notes].map((text) => text && <div>{text}</div>)}
              {entry.next_attempt && (
                <p class="hint">
                  It is tried again after <Time at={entry.next_attempt} exact />, or when its files or the keys change.
                </p>
              )}
            </>,
          ])}
        />
      )}
      <Pager query={query} {...position} />
      {status.kind === "provider" && (
        <>
          <h2>Keys that apply</h2>
          <KeyTable keys={status.keys} />
          <p class="small">
            <a href={`${namespaceUrl(subject.address.namespace)}#keys`}>All keys of {subject.address.namespace}</a>
          </p>
        </>
      )}
      <p class="small">
        <a href={`/api/v1${packageUrl(subject.name, "status")}`}>This status as JSON</a>
      </p>
    </>,
  );
}
