import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Administration } from "../../admin/administration.ts";
import { type Principal, targetsOf } from "../../domain/access/grants.ts";
import type { Page } from "../../http/route.ts";
import { renderPage } from "../../web/layout.tsx";
import type { Query } from "../../web/pager.tsx";
import { type Values, withQuery } from "../../web/query.ts";

/** A request for an admin page. Every page reads and changes the registry through `admin`, which checks the rights. */
export interface AdminRequest {
  admin: Administration;
  principal: Principal;
  query: Query;
  /** What the action that led here has done. */
  outcome?: Child;
}

export type AdminPage = (request: AdminRequest) => Promise<Page>;

const TABS = {
  packages: "Packages",
  approvals: "Approvals",
  health: "Health",
  tokens: "Tokens",
  notifications: "Notifications",
  log: "Audit log",
} as const;
export type Tab = keyof typeof TABS;

export const adminUrl = (path: string, values?: Values): string => withQuery(`/admin/${path}`, values);

/** False for someone who only reviews. */
export function isAdmin({ principal }: Pick<AdminRequest, "principal">): boolean {
  return targetsOf(principal.grants, "admin").length > 0;
}

export function ManagedLink({ address }: { address: string }): JSX.Element {
  return <a href={adminUrl("package", { address })}>{address}</a>;
}

interface ActionLinkProps {
  action: string;
  label: string;
  /** What it acts on, for those who hear the links of a page without their rows. */
  subject?: string;
  values?: Values;
}

/** Leads to the action's form, which shows its consequences. */
export function ActionLink({ action, label, subject, values }: ActionLinkProps): JSX.Element {
  return (
    <a class="button secondary small" href={adminUrl(`actions/${action}`, values)}>
      {label}
      {subject && <span class="visually-hidden"> {subject}</span>}
    </a>
  );
}

export function Actions({ children }: { children: Child }): JSX.Element {
  return <div class="actions">{children}</div>;
}

export function adminPage(
  request: AdminRequest,
  page: { tab: Tab; title?: string; status?: number },
  content: Child,
): Page {
  const { tab, title = TABS[tab], status } = page;
  const tabs = Object.entries(TABS).slice(0, isAdmin(request) ? undefined : 2);
  return renderPage(
    { title: `${title} · Admin`, status },
    <div class="admin">
      <nav class="tabs" aria-label="Admin">
        {tabs.map(([name, label]) => (
          <a href={adminUrl(name)} aria-current={name === tab ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <h1>{title}</h1>
      {request.outcome && <div role="status">{request.outcome}</div>}
      {content}
    </div>,
  );
}
