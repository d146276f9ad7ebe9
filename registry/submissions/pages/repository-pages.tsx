import type { Child } from "hono/jsx";
import { resultsAt } from "../../auth/sign-in/form-results.ts";
import { formatAddress, parseAddress } from "../../domain/address.ts";
import { parseRepositoryName } from "../../domain/repository.ts";
import { fieldOf } from "../../http/request-body.ts";
import type { Page, Route } from "../../http/route.ts";
import type { Partition } from "../../ports/partition.ts";
import { statusIn } from "../../status/routes.ts";
import { Button, Field, PostForm } from "../../web/forms.tsx";
import { Notice, StateBadge, Table } from "../../web/parts.tsx";
import type { AuthorPorts, User } from "../author.ts";
import { submissionsOf } from "../own-submissions.ts";
import type { SubmissionView } from "../submission-view.ts";
import { submitRepository } from "../submit-repository.ts";
import { type FormFailure, failureOf } from "./form-failure.ts";
import { type AuthorRoute, authorPage, resultUrl } from "./page.tsx";
import { resultPage } from "./result.tsx";
import { PolicyNotice, TITLE } from "./welcome.tsx";

function submissionRow({ address, state, reason, submitted, submitter }: SubmissionView, user: User): Child[] {
  return [
    <>
      {state === "accepted" ? <a href={resultUrl(address)}>{address}</a> : address}
      <div class="hint">
        {submitted.slice(0, 10)}
        {submitter !== user.actor && `, submitted by ${submitter.replace(/^github:|#\d+$/g, "")}`}
      </div>
    </>,
    <>
      <StateBadge state={state} />
      {reason && <div class="hint">{reason}</div>}
    </>,
  ];
}

const LONGEST_TYPED = 500;

/** What became of a repository that was not listed at once. */
interface Unlisted {
  typed?: string;
  error?: FormFailure;
  /** The address that waits for approval. */
  pending?: string;
}

async function formPage(
  service: AuthorPorts,
  user: User,
  { typed, error, pending, isExpired }: Unlisted & { isExpired?: boolean },
): Promise<Page> {
  const submissions = await submissionsOf(service, user);
  const isOwn = submissions.some(({ address, state }) => address === pending && state === "pending");
  return authorPage(
    { title: TITLE, error, isExpired, status: pending ? 202 : 200 },
    <>
      {pending ? (
        <Notice tone="passed">
          {pending} is waiting for the operator's approval.{" "}
          {isOwn ? "Their answer will show below." : "Someone else submitted it first, and will get their answer."}
        </Notice>
      ) : (
        <PolicyNotice policy={service.policy} />
      )}
      <PostForm class="card" action="/submit" session={user}>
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
          <Button label={error?.code === "upstream-unavailable" ? "Try again" : "Submit repository"} />
          <Button secondary href="/submit/keys" label="Manage signing keys" />
        </div>
      </PostForm>
      <Table
        title="Your submissions"
        head={["Package", "State"]}
        rows={submissions.map((one) => submissionRow(one, user))}
      />
    </>,
  );
}

export function repositoryPageRoutes(service: AuthorPorts, partition: Partition, route: AuthorRoute): Route[] {
  const results = resultsAt<Unlisted>(service, "/submit");
  return [
    route("GET /submit", async ({ req }, user) => {
      const result = await results.read(user.key, req.query("result"));
      const typed = req.query("repository")?.slice(0, LONGEST_TYPED);
      return formPage(service, user, result === "expired" ? { isExpired: true } : (result ?? { typed }));
    }),
    route("POST /submit", async (context, user, form) => {
      const typed = fieldOf(form, "repository");
      try {
        const repository = parseRepositoryName(typed, service.host.serverUrl);
        const { state, address } = await submitRepository(service, user, repository);
        if (state === "pending") return results.redirectTo(user.key, {}, { pending: formatAddress(address) });
        return context.redirect(resultUrl(formatAddress(address)), 303);
      } catch (error) {
        return results.redirectTo(user.key, {}, { typed: typed.slice(0, LONGEST_TYPED), error: failureOf(error) });
      }
    }),
    route("GET /submit/result", async ({ req }, user) =>
      resultPage(await statusIn(partition, parseAddress(req.query("address") ?? "")), user),
    ),
  ];
}
