import type { Context } from "hono";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { encodeText } from "../../domain/bytes.ts";
import { RegistryError } from "../../domain/errors.ts";
import { reasonSchema } from "../../domain/reason.ts";
import type { Step } from "../../domain/steps.ts";
import { fieldOf, SMALL_BODY } from "../../http/request-body.ts";
import type { Page, Route } from "../../http/route.ts";
import { readSubmittedKeys } from "../../keys/inspect-key.ts";
import { formatScope, type NamedScope, parseScope } from "../../keys/key-scope.ts";
import type { KeyReport } from "../../keys/register-key.ts";
import type { Partition } from "../../ports/partition.ts";
import { keysIn } from "../../status/list-keys.ts";
import { Icon } from "../../web/icons.tsx";
import { lines, Notice } from "../../web/parts.tsx";
import { BODY_WITH_KEY, DECISIONS, KEY_STATUS } from "../api.ts";
import type { User } from "../author.ts";
import { type KeyService, submitKey, submitKeyDecision } from "../manage-keys.ts";
import { Confirmation, KeyForm, KeyList, type TypedScope } from "./key-forms.tsx";
import { type AuthorRoute, authorPage, expected, keysUrl, resultUrl } from "./page.tsx";

const VERDICTS = {
  registered: ["passed", "The key is registered."],
  checked: ["info", "The key was checked, and nothing was stored."],
  unconfirmed: ["warning", "Not registered yet: this key verifies no release. Make sure that it is the right one."],
  refused: ["failed", "The key was refused, and nothing was stored."],
} as const;

const NOT_REVOKED_YET = "Nothing is revoked yet. Check what would be withdrawn: revoking cannot be undone.";
const REVOKE = "Revoke for good";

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

interface KeysPage {
  user: User;
  typed: TypedScope;
  status?: number;
  error?: RegistryError;
  report?: Child;
  /** To fill the form with. Only ever what was read as a public key, so that no secret is sent back. */
  armor?: string;
}

const scopeOf = ({ namespace, provider }: TypedScope): NamedScope =>
  parseScope({ namespace, provider: provider || undefined });

function typedScope(fields: FormData | URLSearchParams | undefined): TypedScope {
  const field = (name: string): string => fieldOf(fields, name).trim().slice(0, 200);
  return { namespace: field("namespace"), provider: field("provider") };
}

export function keyPageRoutes(service: KeyService, { catalog }: Partition, route: AuthorRoute): Route[] {
  async function keysPage({ user, typed, report, armor, ...page }: KeysPage): Promise<Page> {
    const list = async (): ReturnType<typeof keysIn> => keysIn(catalog().index, scopeOf(typed), service.clock.now());
    const listing = typed.namespace ? await list().catch(expected) : undefined;
    const [listed, error] = listing instanceof RegistryError ? [undefined, listing] : [listing, undefined];
    return authorPage(
      { ...page, title: "Signing keys", error: page.error ?? error },
      <>
        {report ?? <p class="lead">A key is tried on your real releases before it is registered.</p>}
        {listed && listed.keys.length > 0 && (
          <>
            <h2>Registered for {formatScope(listed.scope)}</h2>
            <KeyList keys={listed.keys} scope={listed.scope} user={user} />
          </>
        )}
        {listed?.keys.length === 0 && !report && <p class="muted">{formatScope(listed.scope)} has no key yet.</p>}
        <h2>Add a key</h2>
        <KeyForm user={user} {...typed} namespace={typed.namespace || user.login} armor={armor} />
      </>,
    );
  }

  function reportPage(user: User, typed: TypedScope, report: KeyReport): Promise<Page> {
    const { outcome, steps, keys, verifies, revokes } = report;
    const [tone, verdict] = VERDICTS[outcome];
    const onRevoking = {
      registered: "The revocation is recorded.",
      unconfirmed: NOT_REVOKED_YET,
      checked: verdict,
      refused: verdict,
    };
    const label = revokes ? REVOKE : "Register it for future releases";
    const armor = keys.map((key) => key.armor).join("");
    const links = verifies
      .slice(0, 5)
      .map(({ address }) => <a href={resultUrl(address)}>See the versions of {address}</a>);
    const shown = (
      <>
        <Notice tone={tone}>
          {revokes || keys.every(({ revoked }) => revoked) ? onRevoking[outcome] : verdict}
          {outcome === "registered" && lines(links)}
        </Notice>
        <Steps steps={steps} />
        {outcome === "unconfirmed" && (
          <Confirmation user={user} action="/submit/keys" label={label} values={{ ...typed, key: armor }} />
        )}
      </>
    );
    const status = KEY_STATUS[outcome];
    return keysPage({ user, typed, status, report: shown, armor: outcome === "checked" ? armor : undefined });
  }

  async function addKey(context: Context, user: User, form?: FormData): Promise<Page | Response> {
    const typed = typedScope(form);
    const [file, pasted, intent] = [form?.get("file"), fieldOf(form, "key").trim(), fieldOf(form, "intent")];
    if (intent === "list") return context.redirect(keysUrl(typed.namespace, typed.provider), 303);
    const uploaded = file instanceof Blob && file.size > 0 ? new Uint8Array(await file.arrayBuffer()) : undefined;
    const bytes = uploaded ?? encodeText(pasted);
    try {
      if ((uploaded !== undefined) === (pasted !== "")) {
        throw new RegistryError("invalid-input", "Either paste the public key, or choose its file.");
      }
      const confirm = intent === "confirm";
      const submission = {
        ...scopeOf(typed),
        bytes,
        confirm,
        asksBeforeRevoking: !confirm,
        dryRun: intent === "check",
      };
      return reportPage(user, typed, await submitKey(service, user, submission));
    } catch (thrown) {
      const error = expected(thrown);
      const isWorthReading = error.code !== "rate-limited" && bytes.length <= SMALL_BODY;
      const { keys } = isWorthReading ? await readSubmittedKeys(bytes) : { keys: [] };
      return keysPage({ user, typed, error, armor: keys.map(({ facts }) => facts.armor).join("") });
    }
  }

  async function decide(_: Context, user: User, form?: FormData): Promise<Page> {
    const typed = typedScope(form);
    // A maintainer may revoke the namespace's key from the page of their provider.
    if (fieldOf(form, "status") === "revoked") typed.provider ||= fieldOf(form, "viewed").slice(0, 200);
    try {
      const status = Object.values(DECISIONS).find((candidate) => candidate === fieldOf(form, "status"));
      const reason = reasonSchema.safeParse(fieldOf(form, "reason")).data;
      if (!status || !reason) {
        throw new RegistryError("invalid-input", "Choose to retire or revoke, and say why in at most 500 characters.");
      }
      const decision = { key: fieldOf(form, "key"), status, reason };
      const dryRun = status === "revoked" && fieldOf(form, "intent") !== "confirm";
      const { steps } = await submitKeyDecision(service, user, { ...scopeOf(typed), ...decision, dryRun });
      if (!dryRun) return keysPage({ user, typed, report: <Steps steps={steps} /> });
      return authorPage(
        { title: "Revoke this key?" },
        <>
          <Notice tone="warning">{NOT_REVOKED_YET}</Notice>
          <Steps steps={steps} />
          <p class="breaking">Users will be told: {reason}</p>
          <Confirmation user={user} action="/submit/keys/decision" label={REVOKE} values={{ ...typed, ...decision }} />
        </>,
      );
    } catch (error) {
      return keysPage({ user, typed, error: expected(error) });
    }
  }

  return [
    route("GET /submit/keys", ({ req }, user) => keysPage({ user, typed: typedScope(new URL(req.url).searchParams) })),
    route("POST /submit/keys", addKey, BODY_WITH_KEY),
    route("POST /submit/keys/decision", decide),
  ];
}
