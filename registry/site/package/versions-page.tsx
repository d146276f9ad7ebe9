import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { DescribedVersion } from "../../catalog/describe-package.ts";
import { groupBy } from "../../domain/lists.ts";
import type { Page } from "../../http/route.ts";
import { DeprecatedBadge, Explanation, TrustBadge } from "../../status/trust-badge.tsx";
import { type Place, packageUrl, placeUrl } from "../../web/links.ts";
import { paginate } from "../../web/pager.tsx";
import { counted, Empty, Facts, shortened, Table, Time } from "../../web/parts.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { placeIn } from "./version-menu.tsx";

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
  place = { path: "" },
}: PackageRequest & { brief?: boolean; place?: Place }): JSX.Element {
  const columns: Record<string, (entry: DescribedVersion) => Child> = {
    Version: (entry) => (
      <>
        <a class="version" href={placeUrl(name, entry.version, place)}>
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
  const place = placeIn(request.query);
  const hint = (
    <p>
      Is a tag missing? <a href={packageUrl(name, "status")}>The status tab</a> says why. To hear of new releases,
      follow <a href={packageUrl(name, "releases.atom")}>the Atom feed</a>.
    </p>
  );
  return packagePage(
    request,
    { tab: "Versions", place },
    versions.length === 0 ? (
      <Empty title="No versions yet">{hint}</Empty>
    ) : (
      <>
        {place.path && (
          <p class="muted breaking">
            Each version opens at <code>{shortened(place.path)}</code>.
          </p>
        )}
        <VersionTable {...request} versions={items} place={place} />
        {pager}
        <div class="muted small">{hint}</div>
      </>
    ),
  );
}
