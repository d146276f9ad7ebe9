import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { namespacesIn } from "../../domain/access/grants.ts";
import { Button, Field } from "../../web/forms.tsx";
import { Table, Time } from "../../web/parts.tsx";
import { type AdminPage, adminPage, adminUrl } from "./frame.tsx";

const EVENTS_PER_PAGE = 100;

export const logPage: AdminPage = async (request) => {
  const { admin, principal, query } = request;
  const seesAll = isRegistryAdmin(principal);
  const [own] = namespacesIn(principal.grants.filter(({ scope }) => scope === "admin"));
  const subject = query.subject?.trim() || (seesAll ? undefined : own);
  const { events } =
    subject || seesAll
      ? await admin.auditLog({ subject, before: query.before, limit: EVENTS_PER_PAGE })
      : { events: [] };
  const before = events[EVENTS_PER_PAGE - 1]?.id;
  return adminPage(
    request,
    { tab: "log" },
    <>
      <form class="filters" action={adminUrl("log")}>
        <Field name="subject" label="Namespace or package" value={subject} required={!seesAll} />
        <Button secondary label="Show" />
      </form>
      {events.length === 0 && query.before && (
        <p class="muted">
          Nothing older is recorded. <a href={adminUrl("log", { subject })}>See the newest events</a>
        </p>
      )}
      {events.length === 0 && !query.before && (subject || seesAll) && <p class="muted">Nothing is recorded.</p>}
      <Table
        head={["When", "Who", "What", "Subject", "Detail"]}
        rows={events.map(({ time, actor, action, subject, version, detail }) => [
          <Time at={time} exact />,
          actor,
          <span class="badge">{action}</span>,
          [subject, version].filter(Boolean).join(" "),
          detail,
        ])}
      />
      {before && (
        <nav class="pager" aria-label="Pages">
          <Button secondary href={adminUrl("log", { subject, before })} label="Older" />
        </nav>
      )}
    </>,
  );
};
