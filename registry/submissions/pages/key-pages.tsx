import type { Context } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { resultsAt } from "../../auth/sign-in/form-results.ts";
import type { Name } from "../../domain/address.ts";
import type { NextStep } from "../../domain/next-step.ts";
import type { Step } from "../../domain/steps.ts";
import type { Page, Route } from "../../http/route.ts";
import { formatScope } from "../../keys/key-scope.ts";
import type { Partition } from "../../ports/partition.ts";
import { keysIn } from "../../status/list-keys.ts";
import { Icon } from "../../web/icons.tsx";
import { redirect } from "../../web/links.ts";
import { NextSteps, stepsAfter } from "../../web/next-steps.tsx";
import { lines, Notice, shortened } from "../../web/parts.tsx";
import { keysUrl } from "../../web/query.ts";
import { BODY_WITH_KEY, KEY_STATUS } from "../api.ts";
import type { User } from "../author.ts";
import { keyRights, ownNamespaces } from "../key-rights.ts";
import type { KeyService } from "../manage-keys.ts";
import { type FormFailure, failureOf } from "./form-failure.ts";
import { addKey, decideOnKey, type KeyResult, scopeOf, typedScope } from "./key-actions.ts";
import { KeyForm, KeyList, type KeysView, offeredScopes, ResendForm, ScopePicker } from "./key-forms.tsx";
import { type AuthorRoute, authorPage, resultUrl } from "./page.tsx";

const TITLE = "Signing keys";

function Steps({ steps }: { steps: readonly Step[] }): JSX.Element {
  return (
    <ol class="steps">
      {steps.map(({ name, outcome, detail }) => (
        <li class={outcome}>
          <Icon name={outcome} />
          <div>
            <strong>{name}</strong>
            <span class="visually-hidden">: {outcome}</span>
            <p>{detail}</p>
          </div>
        </li>
      ))}
    </ol>
  );
}

function Result({ user, verdict, verifies = [], steps, resend, sent }: KeyResult & { user: User }): JSX.Element {
  const key = resend?.values.key || sent?.armor || "";
  const form = resend && <ResendForm user={user} {...resend} values={{ ...resend.values, key }} />;
  // A confirmation comes after what is to be confirmed, and a retry at once.
  return (
    <>
      {verdict && (
        <div role="status">
          <Notice tone={verdict[0]}>
            {verdict[1]}
            {lines(verifies.map((address) => <a href={resultUrl(address)}>See the versions of {address}</a>))}
          </Notice>
        </div>
      )}
      {sent && form}
      {steps && <Steps steps={steps} />}
      {!sent && form}
    </>
  );
}

/** Why less is offered than the page is about. */
function Limits({
  rights,
  scope,
  unknown,
  shown,
}: KeysView & { unknown?: FormFailure; shown?: FormFailure }): JSX.Element {
  const refusal = rights?.refusal?.message === shown?.message ? undefined : rights?.refusal;
  const ownProviders = (rights?.providers ?? []).map(
    (provider): NextStep => ({ to: "keys", namespace: scope.owner, provider }),
  );
  return (
    <>
      {unknown && (
        <Notice tone="warning">
          What you may do here could not be checked, so retiring and revoking are not offered.{" "}
          {shortened(unknown.message)}
          <NextSteps steps={stepsAfter(unknown)} />
        </Notice>
      )}
      {refusal && (
        <Notice tone="info">
          {shortened(refusal.message)}
          <NextSteps steps={[...refusal.next, ...ownProviders]} />
        </Notice>
      )}
    </>
  );
}

export function keyPageRoutes(service: KeyService, { catalog }: Partition, route: AuthorRoute): Route[] {
  const results = resultsAt<KeyResult>(service, "/submit/keys");

  async function keysPage({ req }: Context, user: User): Promise<Page | Response> {
    const typed = typedScope(new URL(req.url).searchParams);
    const [own, kept] = [await ownNamespaces(service, user), await results.read(user.key, req.query("result"))];
    if (!typed.namespace && !kept && own[0]) return redirect(keysUrl(own[0]));
    const result: KeyResult = kept === "expired" ? {} : (kept ?? {});
    const page = { title: TITLE, error: result.error, status: result.status, isExpired: kept === "expired" };
    const list = async (): ReturnType<typeof keysIn> => keysIn(catalog().index, scopeOf(typed), service.clock.now());
    const listed = await list().catch(failureOf);
    if ("code" in listed)
      return authorPage({ ...page, error: page.error ?? listed }, <ScopePicker {...typed} own={own} isOpen />);

    const { scope, keys } = listed;
    const withKeys = keys.flatMap(({ provider }) => (provider as Name | undefined) ?? []);
    // Asking a host that has just failed would only keep the author waiting again.
    const hasJustFailed = (result.error ?? result).status === KEY_STATUS.inconclusive;
    const asked = hasJustFailed ? undefined : await keyRights(service, user, scope, withKeys).catch(failureOf);
    const [rights, unknown] = asked && "code" in asked ? [undefined, asked] : [asked, undefined];
    const view = { user, scope, rights };
    const mayAdd = offeredScopes(view, result.sent?.provider).length > 0;
    const hasAdvice = !result.resend && result.steps?.some(({ outcome }) => outcome !== "passed");
    return authorPage(
      page,
      <>
        <Result {...result} user={user} />
        {mayAdd && hasAdvice && (
          <p>
            <a href="#add">Add a key, or this one again</a>
          </p>
        )}
        <ScopePicker own={own} namespace={scope.owner} provider={scope.provider ?? ""} />
        <h2>Registered for {formatScope(scope)}</h2>
        <KeyList {...view} keys={keys} />
        <Limits
          {...view}
          unknown={unknown?.message === result.error?.message ? undefined : unknown}
          shown={result.error}
        />
        {mayAdd && (
          <>
            <h2 id="add">Add a key</h2>
            <p class="muted">A key is tried on your real releases before it is registered.</p>
            <KeyForm {...view} sent={result.sent} />
          </>
        )}
      </>,
    );
  }

  const answering =
    (act: typeof addKey) =>
    async (_: Context, user: User, form?: FormData): Promise<Response> => {
      const { namespace, viewed: provider } = typedScope(form);
      return results.redirectTo(user.key, { namespace, provider }, await act(service, user, form));
    };

  return [
    route("GET /submit/keys", keysPage),
    route("POST /submit/keys", answering(addKey), BODY_WITH_KEY),
    route("POST /submit/keys/decision", answering(decideOnKey)),
  ];
}
