import type { Hono } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Session } from "../../auth/sessions.ts";
import { formatAddress, parseAddress } from "../../domain/address.ts";
import type { RegistryError } from "../../domain/errors.ts";
import { parseRepositoryName } from "../../domain/repository.ts";
import type { AppContext } from "../../http/app-context.ts";
import { packageStatus } from "../../status/package-status.ts";
import { Notice } from "../../web/layout.tsx";
import type { SelfService } from "../self-service.ts";
import { sessionOf } from "../session-cookie.ts";
import type { SubmissionView } from "../submission-view.ts";
import { submissionsOf, submitRepository } from "../submit-repository.ts";
import { authorPage, CsrfField, expected, Field, pageApp, readForm, resultUrl } from "./page.tsx";
import { CrawlResult } from "./result.tsx";
import { PolicyNotice, TITLE, welcomePage } from "./welcome.tsx";

const BADGES = { accepted: "passed", pending: "warning", rejected: "failed" };

function Submissions({ submissions }: { submissions: SubmissionView[] }): JSX.Element | null {
  if (submissions.length === 0) return null;
  return (
    <>
      <h2>Your submissions</h2>
      <table>
        <thead>
          <tr>
            <th>Package</th>
            <th>State</th>
          </tr>
        </thead>
        <tbody>
          {submissions.map(({ address, state, reason, submitted }) => (
            <tr>
              <td>
                {state === "accepted" ? <a href={resultUrl(address)}>{address}</a> : address}
                <div class="hint">{submitted.slice(0, 10)}</div>
              </td>
              <td>
                <span class={`badge ${BADGES[state]}`}>{state}</span>
                {reason && <div class="hint">{reason}</div>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

async function formPage(
  service: SelfService,
  session: Session,
  { typed, error, held }: { typed?: string; error?: RegistryError; held?: string },
): Promise<Response> {
  const submissions = await submissionsOf(service, session.user);
  const isOwn = submissions.some(({ address, state }) => address === held && state === "pending");
  return authorPage(
    { title: TITLE, session, error, status: held ? 202 : 200 },
    <>
      {held ? (
        <Notice tone="passed">
          {held} is waiting for the operator's approval.{" "}
          {isOwn ? "Their answer will show below." : "Someone else submitted it first, and will get their answer."}
        </Notice>
      ) : (
        <PolicyNotice policy={service.policy} />
      )}
      <form class="card" method="post" action="/submit">
        <CsrfField session={session} />
        <Field
          name="repository"
          label="Repository"
          placeholder="acme/terraform-provider-cloud"
          value={typed}
          required
          hint={
            <>
              A public repository, or its URL. A provider's is named <code>terraform-provider-NAME</code>, and a
              module's <code>terraform-SYSTEM-NAME</code>.
            </>
          }
        />
        <div class="actions">
          <button class="button" type="submit">
            Submit repository
          </button>
          <a class="button secondary" href="/submit/keys">
            Manage signing keys
          </a>
        </div>
      </form>
      <Submissions submissions={submissions} />
    </>,
  );
}

export function repositoryPages(app: AppContext, service: SelfService): Hono {
  const routes = pageApp(app.ports.log);

  routes.get("/submit", async (context) => {
    const session = await sessionOf(context, service);
    return session ? formPage(service, session, {}) : welcomePage(service, "/submit");
  });

  routes.post("/submit", async (context) => {
    const { session, text } = await readForm(context, service);
    try {
      const requester = { caller: session.user, token: session.token };
      const name = parseRepositoryName(text("repository"), service.host.serverUrl);
      const { state, address } = await submitRepository(service, requester, name);
      if (state === "pending") return formPage(service, session, { held: formatAddress(address) });
      return context.redirect(resultUrl(formatAddress(address)), 303);
    } catch (error) {
      return formPage(service, session, { typed: text("repository").slice(0, 500), error: expected(error) });
    }
  });

  routes.get("/submit/result", async (context) => {
    const address = parseAddress(context.req.query("address") ?? "");
    const session = await sessionOf(context, service);
    if (!session) return welcomePage(service, resultUrl(formatAddress(address)));
    const { index, policy } = await app.catalog();
    const status = await packageStatus({ ...app.ports, index, policy }, address);
    const isCrawling = status.last_checked === null;
    return authorPage(
      { title: status.address, session, refreshSeconds: isCrawling ? 3 : undefined },
      <CrawlResult status={status} session={session} isCrawling={isCrawling} />,
    );
  });
  return routes;
}
