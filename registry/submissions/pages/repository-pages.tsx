import type { JSX } from "hono/jsx/jsx-runtime";
import { formatAddress, parseAddress } from "../../domain/address.ts";
import type { RegistryError } from "../../domain/errors.ts";
import { parseRepositoryName } from "../../domain/repository.ts";
import { fieldOf } from "../../http/request-body.ts";
import { type Page, type Route, route } from "../../http/route.ts";
import type { Partition } from "../../ports/partition.ts";
import { statusIn } from "../../status/routes.ts";
import { CsrfField, Notice } from "../../web/layout.tsx";
import type { User } from "../author.ts";
import type { AuthorPorts } from "../author-ports.ts";
import type { SubmissionView } from "../submission-view.ts";
import { submissionsOf, submitRepository } from "../submit-repository.ts";
import { authorPage, expected, Field, type ForUser, POSTED_FORM, resultUrl, SHOWN_FORM } from "./page.tsx";
import { CrawlResult } from "./result.tsx";
import { PolicyNotice, TITLE } from "./welcome.tsx";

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
  service: AuthorPorts,
  user: User,
  { typed, error, pending }: { typed?: string; error?: RegistryError; pending?: string },
): Promise<Page> {
  const submissions = await submissionsOf(service, user);
  const isOwn = submissions.some(({ address, state }) => address === pending && state === "pending");
  return authorPage(
    { title: TITLE, error, status: pending ? 202 : 200 },
    <>
      {pending ? (
        <Notice tone="passed">
          {pending} is waiting for the operator's approval.{" "}
          {isOwn ? "Their answer will show below." : "Someone else submitted it first, and will get their answer."}
        </Notice>
      ) : (
        <PolicyNotice policy={service.policy} />
      )}
      <form class="card" method="post" action="/submit">
        <CsrfField session={user} />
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

export function repositoryPageRoutes(service: AuthorPorts, partition: Partition, forUser: ForUser): Route[] {
  return [
    route(
      "GET /submit",
      SHOWN_FORM,
      forUser((_, user) => formPage(service, user, {})),
    ),
    route(
      "POST /submit",
      POSTED_FORM,
      forUser(async (context, user, form) => {
        const typed = fieldOf(form, "repository");
        try {
          const { state, address } = await submitRepository(
            service,
            user,
            parseRepositoryName(typed, service.host.serverUrl),
          );
          if (state === "pending") return formPage(service, user, { pending: formatAddress(address) });
          return context.redirect(resultUrl(formatAddress(address)), 303);
        } catch (error) {
          return formPage(service, user, { typed: typed.slice(0, 500), error: expected(error) });
        }
      }),
    ),
    route(
      "GET /submit/result",
      SHOWN_FORM,
      forUser(async ({ req }, user) => {
        const status = await statusIn(partition, parseAddress(req.query("address") ?? ""));
        const isCrawling = status.last_checked === null;
        return authorPage(
          { title: status.address, refreshSeconds: isCrawling ? 3 : undefined },
          <CrawlResult status={status} user={user} isCrawling={isCrawling} />,
        );
      }),
    ),
  ];
}
