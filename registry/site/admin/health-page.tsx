import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { OutputOf } from "../../admin/administration.ts";
import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { Facts, formatNumber, Notice, StateBadge, Table, Time } from "../../web/parts.tsx";
import { HostTable } from "../host-table.tsx";
import { crawlFailure } from "../problems.tsx";
import { ActionLink, Actions, type AdminPage, type AdminRequest, adminPage, ManagedLink } from "./frame.tsx";

type Upstream = OutputOf<"mirrorHealth">["upstreams"][number];

function CrawlHealth({ health }: { health: OutputOf<"crawlHealth"> }): JSX.Element {
  const { registry, failing, refused, more_failing, more_refused } = health;
  const sweep = registry?.last_sweep;
  return (
    <>
      <h2>Crawl</h2>
      {registry?.problems.map(crawlFailure)}
      <Facts
        tiles
        facts={{
          "Last sweep": registry && (sweep ? <Time at={sweep.started} exact /> : "Never"),
          Queued: registry && formatNumber(registry.queued),
          "Failing packages": formatNumber(failing.length) + (more_failing ? "+" : ""),
          "Refused versions": formatNumber(refused.length) + (more_refused ? "+" : ""),
        }}
      />
      <HostTable hosts={registry?.hosts ?? []} />
      <Table
        title="Failing packages"
        head={["Package", "Since", "Why"]}
        rows={failing.map(({ package: address, since, problem }) => [
          <ManagedLink address={address} />,
          <Time at={since} exact />,
          problem,
        ])}
      />
      <Table
        title="Refused versions"
        head={["Version", "When", "Why"]}
        rows={refused.map(({ package: address, version, time, reason }) => [
          <>
            <ManagedLink address={address} /> <span class="version">{version}</span>
          </>,
          <Time at={time} exact />,
          reason,
        ])}
      />
    </>
  );
}

function pullRow({ address, version, caller, last, reason }: Upstream["refusals"][number]): Child[] {
  return [[address, version].filter(Boolean).join(" "), caller ?? "Unknown", <Time at={last} exact />, reason];
}

function UpstreamHealth({ upstream }: { upstream: Upstream }): JSX.Element {
  const { host, state, problem, providers, modules, refusals, failures } = upstream;
  return (
    <>
      <h3>
        {host} <StateBadge state={state === "not-asked" ? "stored only" : state} />
      </h3>
      {problem && <Notice tone="failed">{problem}</Notice>}
      <p class="muted">
        Providers on record: {formatNumber(providers)}. Modules: {formatNumber(modules)}.
        {refusals.length + failures.length === 0 && " Nothing was refused lately."}
      </p>
      {refusals.length > 0 && <h4>Refused pulls</h4>}
      <Table head={["Package", "Asked by", "Last", "Why"]} rows={refusals.map(pullRow)} />
      {failures.length > 0 && <h4>Failed pulls</h4>}
      <Table head={["Package", "Asked by", "Last", "Why"]} rows={failures.map(pullRow)} />
    </>
  );
}

async function mirrorSection({ admin }: AdminRequest): Promise<Child> {
  const [{ upstreams }, { rules }] = [await admin.mirrorHealth(), await admin.listMirrorRules()];
  return (
    <>
      <h2>Mirror</h2>
      {upstreams.length === 0 && <p class="muted">There is no upstream, and nothing was imported.</p>}
      {upstreams.map((upstream) => (
        <UpstreamHealth upstream={upstream} />
      ))}
      <h2>Mirror rules</h2>
      {rules.length === 0 && <p class="muted">There are none, so everything that an upstream has is let in.</p>}
      <Table
        head={["Rule", "Reason", "By", "Actions"]}
        rows={rules.map(({ effect, rule, source, reason, by }) => [
          <>
            {effect} <code>{rule}</code>
          </>,
          reason,
          source === "settings" ? "The server's settings" : by,
          source === "stored" && (
            <ActionLink action="remove-rule" label="Remove" subject={rule} values={{ effect, rule }} />
          ),
        ])}
      />
      <Actions>
        <ActionLink action="deny" label="Deny packages" />
        <ActionLink action="allow" label="Allow packages" />
      </Actions>
    </>
  );
}

export const adminHealthPage: AdminPage = async (request) =>
  adminPage(
    request,
    { tab: "health" },
    <>
      <CrawlHealth health={await request.admin.crawlHealth()} />
      {isRegistryAdmin(request.principal) && (await mirrorSection(request))}
    </>,
  );
