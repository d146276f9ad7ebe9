import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { describeDeprecation } from "../../domain/deprecation.ts";
import { RegistryError } from "../../domain/errors.ts";
import { originFacts } from "../../status/describe-origin.ts";
import type { PackageStatus, VersionStatus } from "../../status/status-schema.ts";
import { DeprecatedBadge, TrustBadge } from "../../status/trust-badge.tsx";
import type { Usage } from "../../usage/package-usage.ts";
import { Button, Choice, Field } from "../../web/forms.tsx";
import { packageUrl } from "../../web/links.ts";
import { paginate } from "../../web/pager.tsx";
import { Facts, formatNumber, lines, Notice, Table, Time } from "../../web/parts.tsx";
import { ProvenanceFacts } from "../package/provenance.tsx";
import { ConditionNotice } from "../problems.tsx";
import { ActionLink, Actions, type AdminPage, type AdminRequest, adminPage, adminUrl } from "./frame.tsx";
import { UsageChart, Users } from "./usage-parts.tsx";

const VERSIONS_PER_PAGE = 50;

const ACTIONS_BY_STATE: Partial<Record<VersionStatus["state"], string[]>> = {
  listed: ["Withdraw", "Delete"],
  hidden: ["Withdraw", "Delete"],
  denied: ["Delete"],
  pending: ["Approve", "Reject", "Delete"],
  rejected: ["Approve", "Delete"],
  withdrawn: ["Reinstate", "Delete"],
};

function versionActions(address: string, { version, state, deprecated }: VersionStatus, mayAdminister: boolean): Child {
  const deprecation = state === "listed" ? [deprecated ? "Undeprecate" : "Deprecate"] : [];
  const labels = [...deprecation, ...(ACTIONS_BY_STATE[state] ?? [])].filter(
    (label) => mayAdminister || label === "Approve" || label === "Reject",
  );
  if (labels.length === 0) return undefined;
  return (
    <Actions>
      {labels.map((label) => (
        <ActionLink action={label.toLowerCase()} label={label} subject={version} values={{ address, version }} />
      ))}
    </Actions>
  );
}

function versionRow(address: string, entry: VersionStatus, usage: Usage | undefined): Child[] {
  const { version, reason, deprecated, notes, discovered, provenance, approval } = entry;
  return [
    <span class="version">{version}</span>,
    <>
      <TrustBadge verdict={entry} /> {deprecated && <DeprecatedBadge />}
      <div class="hint">{lines([reason, deprecated, ...notes])}</div>
    </>,
    <>
      {discovered && <Time at={discovered} />}
      {(provenance || approval?.state === "approved") && (
        <details>
          <summary>Provenance</summary>
          <ProvenanceFacts {...entry} />
        </details>
      )}
    </>,
    versionActions(address, entry, usage !== undefined),
  ];
}

function UsageSection({
  address,
  usage,
  query,
}: { address: string; usage: Usage } & Pick<AdminRequest, "query">): JSX.Element {
  return (
    <>
      <h2 id="usage">Usage</h2>
      <form class="filters" action={`${adminUrl("package")}#usage`}>
        <input type="hidden" name="address" value={address} />
        <Field name="range" label="Versions" value={query.range} placeholder="Such as 1.x" />
        <Choice name="days" label="Days" value={query.days ?? "30"} options={["7", "30", "90", "365"]} />
        <Button secondary label="Show" />
      </form>
      <div class="cards stacked">
        <UsageChart usage={usage} />
      </div>
      <Users usage={usage} />
      <Table
        head={["Version", "Downloads", "Last"]}
        rows={usage.versions.map(({ version, downloads, last }) => [
          <span class="version">{version}</span>,
          formatNumber(downloads),
          <Time at={last} exact />,
        ])}
      />
    </>
  );
}

function Deprecations({ status, mayAdminister }: { status: PackageStatus; mayAdminister: boolean }): JSX.Element {
  const { address, kind, deprecations = [] } = status;
  return (
    <>
      {deprecations.map((deprecation) => (
        <Notice tone="warning">
          {describeDeprecation(kind, deprecation)}{" "}
          {mayAdminister && (
            <a href={adminUrl("actions/undeprecate", { address, version: deprecation.versions })}>
              {deprecation.versions || deprecations.length === 1 ? "Undo this deprecation" : "Undo all deprecations"}
            </a>
          )}
        </Notice>
      ))}
    </>
  );
}

export const managedPackagePage: AdminPage = async (request) => {
  const { admin, query } = request;
  const status = await admin.packageStatus({ address: query.address ?? "" });
  const { address } = status;
  // A reviewer sees the versions, and not who uses them.
  const usage = await admin
    .usage({ address, version: query.range || undefined, days: query.days ?? 30 })
    .catch((error: unknown) => {
      if (!(error instanceof RegistryError && error.code === "forbidden")) throw error;
      return undefined;
    });
  const { items, pager } = paginate(query, status.versions, VERSIONS_PER_PAGE, adminUrl("package"));
  const isOwn = status.upstream === undefined;
  return adminPage(
    request,
    { tab: "packages", title: address },
    <>
      <ConditionNotice status={status} />
      <Deprecations status={status} mayAdminister={usage !== undefined} />
      <Actions>
        {usage && <ActionLink action="deprecate" label="Deprecate" subject={address} values={{ address }} />}
        {usage && isOwn && !status.uploaded && <ActionLink action="crawl" label="Crawl now" values={{ address }} />}
        {usage && <a href="#usage">Usage</a>}
        {usage && <a href={adminUrl("log", { subject: address })}>Its audit log</a>}
        <a href={packageUrl(address)}>Its page</a>
      </Actions>
      <Facts facts={{ Repository: isOwn && status.repository, ...originFacts(status) }} />
      <h2>Versions</h2>
      {status.versions.length === 0 && <p class="muted">It has none yet.</p>}
      <Table
        head={["Version", "State", "Added", "Actions"]}
        rows={items.map((entry) => versionRow(address, entry, usage))}
      />
      {pager}
      {usage && <UsageSection address={address} usage={usage} query={query} />}
    </>,
  );
};
