import type { Context } from "hono";
import { html, raw } from "hono/html";
import { administration } from "../../admin/administration.ts";
import type { AdminServices } from "../../admin/operation.ts";
import { requireScopeSomewhere } from "../../auth/permissions.ts";
import { type FormResultPorts, type ResultPage, resultsAt } from "../../auth/sign-in/form-results.ts";
import { RegistryError } from "../../domain/errors.ts";
import { param } from "../../http/params.ts";
import { fieldOf } from "../../http/request-body.ts";
import { type Call, principalOf, type Route, route } from "../../http/route.ts";
import { type Action, actionPage, type Given, homeOf } from "./action.tsx";
import { approvalsPage } from "./approvals-page.tsx";
import { type AdminRequest, adminUrl } from "./frame.tsx";
import { adminHealthPage } from "./health-page.tsx";
import { INTAKE_ACTIONS } from "./intake-actions.tsx";
import { logPage } from "./log-page.tsx";
import { notificationsPage } from "./notifications-page.tsx";
import { managedPackagePage } from "./package-page.tsx";
import { packagesPage } from "./packages-page.tsx";
import { SECRET_ACTIONS } from "./secret-actions.tsx";
import { tokensPage } from "./tokens-page.tsx";
import { VERSION_ACTIONS } from "./version-actions.tsx";

const PAGES = {
  packages: packagesPage,
  package: managedPackagePage,
  approvals: approvalsPage,
  health: adminHealthPage,
  tokens: tokensPage,
  notifications: notificationsPage,
  log: logPage,
};

export const ACTIONS = new Map(Object.entries({ ...VERSION_ACTIONS, ...INTAKE_ACTIONS, ...SECRET_ACTIONS }));

const ADMIN_PAGE = { target: "registry", permission: "authenticated", page: "form" } as const;

function actionAt(context: Context): [string, Action] {
  const name = param(context, "action");
  const action = ACTIONS.get(name);
  if (action) return [name, action];
  throw new RegistryError("not-found", "There is no page at this address.");
}

export function adminPageRoutes(services: AdminServices, ports: FormResultPorts): Route[] {
  /** Each is the HTML of an outcome. */
  const outcomesAt = (page: string): ResultPage<string> => resultsAt(ports, adminUrl(page));
  function requestOf({ req }: Context, call: Call): AdminRequest {
    const principal = requireScopeSomewhere(principalOf(call), "approve");
    return { admin: administration(services, principal), principal, query: req.query() };
  }
  return [
    route("GET /admin", ADMIN_PAGE, (context) => context.redirect(adminUrl("packages"))),
    ...Object.entries(PAGES).map(([name, page]) =>
      route(`GET /admin/${name}`, ADMIN_PAGE, async (context, call) => {
        const request = requestOf(context, call);
        const { result, ...query } = request.query;
        const { session } = request.principal;
        const kept = session && (await outcomesAt(name).read(session.csrfToken, result));
        return page({ ...request, query, outcome: kept && kept !== "expired" ? raw(kept) : undefined });
      }),
    ),
    route("GET /admin/actions/:action", ADMIN_PAGE, (context, call) => {
      const [request, found] = [requestOf(context, call), actionAt(context)];
      return actionPage(request, found, (name) => (found[1].subjects?.includes(name) && request.query[name]) || "");
    }),
    route("POST /admin/actions/:action", ADMIN_PAGE, async (context, call) => {
      const [request, found] = [requestOf(context, call), actionAt(context)];
      const given: Given = (name) => fieldOf(call.form, name);
      const [{ preview, showsSecret }, { session }] = [found[1], request.principal];
      const [page, query] = homeOf(found[1], given);
      const outcomes = outcomesAt(page);
      try {
        if (preview && given("intent") === "preview")
          return await actionPage({ ...request, outcome: await preview(request.admin, given) }, found, given);
        if (session && showsSecret && (await outcomes.isRepeat(session.csrfToken, given("form_id"))))
          throw new RegistryError(
            "conflict",
            "That form was sent before, so nothing was done now. A secret is shown only once.",
          );
        request.outcome = await found[1].perform(request.admin, given);
      } catch (error) {
        if (!(error instanceof RegistryError)) throw error;
        return actionPage(request, found, given, error);
      }
      if (!session || showsSecret) return PAGES[page]({ ...request, query });
      return outcomes.redirectTo(session.csrfToken, query, String(await html`${request.outcome}`));
    }),
  ];
}
