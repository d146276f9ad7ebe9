import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { DescribedVersion } from "../../catalog/describe-package.ts";
import { groupBy } from "../../domain/lists.ts";
import type { Page } from "../../http/route.ts";
import { DeprecatedBadge, Explanation, TrustBadge } from "../../status/trust-badge.tsx";
import { packageUrl } from "../../web/links.ts";
import { paginate } from "../../web/pager.tsx";
import { counted, Empty, Facts, Table, Time } from "../../web/parts.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";

export const VERSIONS_PER_PAGE = 100;

export function Platforms({ platforms = [] }: { platforms?: string[] }): JSX.Element {
  const bySystem = groupBy(platforms.toSorted(), (platform) => platform.split("_")[0]);
  const facts = [...bySystem].map(([system, all]) => [system, all.map((one) => one.split("_")[1]).join(", ")]);
  return <Facts facts={Object.fromEntries(facts)} />;
}

export function VersionTable({
  name,
  address,
  versions,
  latest,
  brief,
}: PackageRequest & { brief?: boolean }): JSX.Element {
  const columns: Record<string, (entry: DescribedVersion) => Child> = {
    Version: (entry) => (
      <>
        <a class="version" href={packageUrl(name, entry.version)}>
          {entry.version}
        </a>{" "}
        {entry === latest && <span class="badge latest">latest</span>}
      </>
    ),
    Trust: (entry) => (
      <>
        <TrustBadge verdict={entry} /> {entry.deprecated && <DeprecatedBadge />}
        {entry.deprecated && <p class="hint">{entry.deprecated}</p>}
        {(entry.reason || (!brief && (entry.trust === "signed" || entry.commit))) && (
          <p class="hint">
            <Explanation verdict={entry} namespace={address.namespace} />
          </p>
        )}
      </>
    ),
  };
  // Imported versions have no dates.
  if (versions.some(({ discovered }) => discovered)) columns.Listed = ({ discovered }) => <Time at={discovered} />;
  if (address.kind === "provider") {
    columns.Protocols = ({ protocols }) => protocols?.join(", ");
    columns.Platforms = ({ platforms = [] }) => (
      <details>
        <summary>{counted(platforms.length, "platform")}</summary>
        <Platforms platforms={platforms} />
      </details>
    );
  }
  const rows = versions.map((entry) => Object.values(columns).map((cell) => cell(entry)));
  return <Table title={brief ? "Recent versions" : undefined} head={Object.keys(columns)} rows={rows} />;
}

export function versionsPage(request: PackageRequest): Page {
  const { name, versions } = request;
  const { items, pager } = paginate(request.query, versions, VERSIONS_PER_PAGE);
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
        <VersionTable {...request} versions={items} />
        {pager}
        <div class="muted small">{hint}</div>
      </>
    ),
  );
}
