import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Page } from "../../http/route.ts";
import { pageOf } from "../../search/page-request.ts";
import { Explanation, TrustBadge } from "../../status/trust-badge.tsx";
import { packageUrl } from "../../web/links.ts";
import { counted, Empty, Facts, Pager, Table, Time } from "../../web/parts.tsx";
import type { DescribedVersion } from "../describe-package.ts";
import { type PackageRequest, packagePage } from "./frame.tsx";

export const VERSIONS_PER_PAGE = 100;

export function Platforms({ platforms = [] }: { platforms?: string[] }): JSX.Element {
  const bySystem = new Map<string, string[]>();
  for (const [system = "", architecture = ""] of platforms.toSorted().map((platform) => platform.split("_"))) {
    bySystem.set(system, [...(bySystem.get(system) ?? []), architecture]);
  }
  return <Facts facts={Object.fromEntries([...bySystem].map(([system, all]) => [system, all.join(", ")]))} />;
}

export function VersionTable({
  request: { subject },
  versions,
  brief,
}: {
  request: PackageRequest;
  versions: DescribedVersion[];
  brief?: boolean;
}): JSX.Element | null {
  if (versions.length === 0) return null;
  const columns: Record<string, (entry: DescribedVersion) => Child> = {
    Version: (entry) => (
      <>
        <a class="version" href={packageUrl(subject.name, entry.version)}>
          {entry.version}
        </a>{" "}
        {entry === subject.latest && <span class="badge latest">latest</span>}
      </>
    ),
    Trust: (entry) => (
      <>
        <TrustBadge verdict={entry} />
        {(entry.reason || (!brief && (entry.trust === "signed" || entry.commit))) && (
          <p class="hint">
            <Explanation verdict={entry} namespace={subject.address.namespace} />
          </p>
        )}
      </>
    ),
  };
  // Imported versions have no dates.
  if (versions.some(({ discovered }) => discovered)) columns.Listed = ({ discovered }) => <Time at={discovered} />;
  if (subject.address.kind === "provider") {
    columns.Protocols = ({ protocols }) => protocols?.join(", ");
    columns.Platforms = ({ platforms = [] }) => (
      <details>
        <summary>{counted(platforms.length, "platform")}</summary>
        <Platforms platforms={platforms} />
      </details>
    );
  }
  return (
    <>
      {brief && <h2>Recent versions</h2>}
      <Table
        head={Object.keys(columns)}
        rows={versions.map((entry) => Object.values(columns).map((cell) => cell(entry)))}
      />
      {brief && versions.length < subject.versions.length && (
        <p class="small">
          <a href={packageUrl(subject.name, "versions")}>All {counted(subject.versions.length, "version")}</a>
        </p>
      )}
    </>
  );
}

export function versionsPage(request: PackageRequest): Page {
  const { name, versions } = request.subject;
  const { items, ...position } = pageOf(request.query, versions, VERSIONS_PER_PAGE);
  const hint = (
    <p>
      Is a tag missing? <a href={packageUrl(name, "status")}>The status tab</a> says why.
    </p>
  );
  return packagePage(
    request,
    { tab: "Versions" },
    versions.length === 0 ? (
      <Empty title="No versions yet">{hint}</Empty>
    ) : (
      <>
        <VersionTable request={request} versions={items} />
        <Pager query={request.query} {...position} />
        <div class="muted small">{hint}</div>
      </>
    ),
  );
}
