import type { Hono } from "hono";
import type { Child } from "hono/jsx";
import type { Session } from "../../auth/sessions.ts";
import { encodeText } from "../../domain/bytes.ts";
import { RegistryError } from "../../domain/errors.ts";
import type { AppContext } from "../../http/app-context.ts";
import { readSubmittedKeys } from "../../keys/inspect-key.ts";
import { formatScope, type NamedScope, parseScope } from "../../keys/key-scope.ts";
import type { KeyReport } from "../../keys/register-key.ts";
import { keysIn } from "../../status/list-keys.ts";
import { Notice, Steps } from "../../web/layout.tsx";
import { DECISIONS, KEY_STATUS, REQUEST_LIMITS } from "../author-api.ts";
import { submitKey, submitKeyDecision } from "../manage-keys.ts";
import type { SelfService } from "../self-service.ts";
import { sessionOf } from "../session-cookie.ts";
import { reasonSchema } from "../submission-view.ts";
import { Confirmation, KeyForm, KeyList, type TypedScope } from "./key-forms.tsx";
import { authorPage, expected, keysUrl, type PostedForm, pageApp, readForm, resultUrl } from "./page.tsx";
import { welcomePage } from "./welcome.tsx";

const VERDICTS = {
  registered: ["passed", "The key is registered."],
  checked: ["info", "The key was checked, and nothing was stored."],
  unconfirmed: ["warning", "Not registered yet: this key verifies no release. Make sure that it is the right one."],
  refused: ["failed", "The key was refused, and nothing was stored."],
} as const;

interface View {
  session: Session;
  typed: TypedScope;
  status?: number;
  error?: RegistryError;
  report?: Child;
  /** To fill the form with. Only ever what was read as a public key, so that no secret is sent back. */
  armor?: string;
}

const scopeOf = ({ namespace, provider }: TypedScope): NamedScope =>
  parseScope({ namespace, provider: provider || undefined });

function typedScope(read: (name: string) => string | undefined): TypedScope {
  const field = (name: string): string => (read(name) ?? "").trim().slice(0, 200);
  return { namespace: field("namespace"), provider: field("provider") };
}

export function keyPages(app: AppContext, service: SelfService): Hono {
  async function keysPage({ session, typed, report, armor, ...page }: View): Promise<Response> {
    const list = async (): ReturnType<typeof keysIn> =>
      keysIn((await app.catalog()).index, scopeOf(typed), service.clock.now());
    const listing = typed.namespace ? await list().catch(expected) : undefined;
    const [listed, error] = listing instanceof RegistryError ? [undefined, listing] : [listing, undefined];
    return authorPage(
      { ...page, title: "Signing keys", session, error: page.error ?? error },
      <>
        {report ?? <p class="lead">A key is tried on your real releases before it is registered.</p>}
        {listed && listed.keys.length > 0 && (
          <>
            <h2>Registered for {formatScope(listed.scope)}</h2>
            <KeyList keys={listed.keys} owner={listed.scope.owner} session={session} />
          </>
        )}
        {listed?.keys.length === 0 && !report && <p class="muted">{formatScope(listed.scope)} has no key yet.</p>}
        <h2>Add a key</h2>
        <KeyForm session={session} {...typed} namespace={typed.namespace || session.user.login} armor={armor} />
      </>,
    );
  }

  function reportPage(session: Session, typed: TypedScope, report: KeyReport): Promise<Response> {
    const { outcome, steps, keys, verifies } = report;
    const [tone, verdict] = VERDICTS[outcome];
    const armor = keys.map((key) => key.armor).join("");
    const shown = (
      <>
        <Notice tone={tone}>
          {outcome === "registered" && keys.every(({ revoked }) => revoked) ? "The revocation is recorded." : verdict}
          {outcome === "registered" &&
            verifies.slice(0, 5).map(({ address }) => (
              <div>
                <a href={resultUrl(address)}>See the versions of {address}</a>
              </div>
            ))}
        </Notice>
        <Steps steps={steps} />
        {outcome === "unconfirmed" && <Confirmation session={session} {...typed} armor={armor} />}
      </>
    );
    return keysPage({
      session,
      typed,
      status: KEY_STATUS[outcome],
      report: shown,
      armor: outcome === "checked" ? armor : undefined,
    });
  }

  async function addKey({ session, text, file }: PostedForm, typed: TypedScope): Promise<Response> {
    const [uploaded, pasted] = [await file("file"), text("key").trim()];
    const bytes = uploaded ?? encodeText(pasted);
    try {
      if ((uploaded !== undefined) === (pasted !== "")) {
        throw new RegistryError("invalid-input", "Either paste the public key, or choose its file.");
      }
      const intent = { confirm: text("intent") === "confirm", dryRun: text("intent") === "check" };
      const requester = { caller: session.user, token: session.token };
      return reportPage(session, typed, await submitKey(service, requester, { ...scopeOf(typed), bytes, ...intent }));
    } catch (thrown) {
      const error = expected(thrown);
      const isWorthReading = error.code !== "rate-limited" && bytes.length <= REQUEST_LIMITS.small;
      const { keys } = isWorthReading ? await readSubmittedKeys(bytes) : { keys: [] };
      return keysPage({ session, typed, error, armor: keys.map(({ facts }) => facts.armor).join("") });
    }
  }

  const routes = pageApp(app.ports.log);

  routes.get("/submit/keys", async (context) => {
    const typed = typedScope((name) => context.req.query(name));
    const session = await sessionOf(context, service);
    return session ? keysPage({ session, typed }) : welcomePage(service, keysUrl(typed.namespace, typed.provider));
  });

  routes.post("/submit/keys", async (context) => {
    const form = await readForm(context, service, REQUEST_LIMITS.withKey);
    const typed = typedScope(form.text);
    if (form.text("intent") === "list") return context.redirect(keysUrl(typed.namespace, typed.provider), 303);
    return addKey(form, typed);
  });

  routes.post("/submit/keys/decision", async (context) => {
    const { session, text } = await readForm(context, service);
    const typed = typedScope(text);
    try {
      const status = Object.values(DECISIONS).find((candidate) => candidate === text("status"));
      const reason = reasonSchema.safeParse(text("reason")).data;
      if (!status || !reason) {
        throw new RegistryError("invalid-input", "Choose to retire or revoke, and say why in at most 500 characters.");
      }
      const request = { ...scopeOf(typed), key: text("key"), status, reason };
      const { steps } = await submitKeyDecision(service, { caller: session.user, token: session.token }, request);
      return keysPage({ session, typed, report: <Steps steps={steps} /> });
    } catch (error) {
      return keysPage({ session, typed, error: expected(error) });
    }
  });
  return routes;
}
