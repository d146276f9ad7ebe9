import type { Child } from "hono/jsx";
import type { InputOf } from "../../admin/administration.ts";
import type { PackageRow } from "../../admin/operations/packages.ts";
import { labelOfState, PACKAGE_STATES } from "../../domain/package-states.ts";
import { KindBadges } from "../../search/package-list.tsx";
import { Button, Choice, Field } from "../../web/forms.tsx";
import { Empty, formatNumber, StateBadge, Table } from "../../web/parts.tsx";
import { ActionLink, Actions, type AdminPage, adminPage, adminUrl, isAdmin, ManagedLink } from "./frame.tsx";

/** With a filter, a page of the list may be empty. A Worker has the queries for about this many. */
const MOST_REQUESTS = 2;

function packageRow({
  address,
  kind,
  origin,
  host,
  private: isPrivate,
  latest,
  versions,
  states,
}: PackageRow): Child[] {
  return [
    <ManagedLink address={address} />,
    <span class="title">
      <KindBadges kind={kind} isPrivate={isPrivate} />
    </span>,
    <>
      {origin}
      {host && <div class="hint">{host}</div>}
    </>,
    latest ? <span class="version">{latest}</span> : "None",
    formatNumber(versions),
    <span class="title">
      {states.map((state) => (
        <StateBadge state={state} label={labelOfState(state)} />
      ))}
    </span>,
  ];
}

export const packagesPage: AdminPage = async (request) => {
  const { admin, query } = request;
  const filter = {
    namespace: query.namespace || undefined,
    kind: query.kind || undefined,
    state: query.state || undefined,
  };
  const packages: PackageRow[] = [];
  let { cursor } = query as { cursor?: string };
  for (let asked = 0; asked === 0 || (cursor && packages.length === 0 && asked < MOST_REQUESTS); asked++) {
    const page = await admin.listPackages({ ...filter, cursor } as InputOf<"listPackages">);
    packages.push(...page.packages);
    cursor = page.cursor;
  }
  return adminPage(
    request,
    { tab: "packages" },
    <>
      {isAdmin(request) && (
        <Actions>
          <ActionLink action="add" label="Add a repository" />
          <ActionLink action="crawl" label="Crawl all" />
        </Actions>
      )}
      <form class="filters" action={adminUrl("packages")}>
        <Field name="namespace" label="Namespace" value={query.namespace} />
        <Choice name="kind" label="Kind" value={query.kind} any="Any" options={["provider", "module"]} />
        <Choice name="state" label="State" value={query.state} any="Any" options={PACKAGE_STATES} />
        <Button secondary label="Filter" />
      </form>
      <Table head={["Package", "Kind", "Origin", "Latest", "Versions", "State"]} rows={packages.map(packageRow)} />
      {packages.length === 0 && !cursor && query.cursor && (
        <Empty title="There are no more packages">
          <p>
            <a href={adminUrl("packages", filter)}>Go to the first page</a>
          </p>
        </Empty>
      )}
      {packages.length === 0 && (cursor || !query.cursor) && (
        <Empty title={cursor ? "None so far" : "No package matches"}>
          <p>{cursor ? "There are more to look through." : "Change the filter, add a repository, or publish one."}</p>
        </Empty>
      )}
      {cursor && (
        <nav class="pager" aria-label="Pages">
          <Button secondary href={adminUrl("packages", { ...filter, cursor })} label="Next" />
        </nav>
      )}
    </>,
  );
};
