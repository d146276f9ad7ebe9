import { type Context, Hono } from "hono";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Session } from "../../auth/sessions.ts";
import { RegistryError } from "../../domain/errors.ts";
import { publicError } from "../../http/errors.ts";
import { readBody } from "../../http/request-body.ts";
import type { Log } from "../../ports/runtime.ts";
import { Notice, type PageOptions, renderPage } from "../../web/layout.tsx";
import { REQUEST_LIMITS, retryHeader } from "../author-api.ts";
import type { SelfService } from "../self-service.ts";
import { requireOwnPage, SIGN_IN_PATH, SIGN_OUT_PATH, sessionOf } from "../session-cookie.ts";

export function CsrfField({ session }: { session: Session }): JSX.Element {
  return <input type="hidden" name="csrf" value={session.csrfToken} />;
}

export interface AuthorPage extends Pick<PageOptions, "title" | "status" | "refreshSeconds"> {
  session?: Session;
  /** Shown above the content. It also decides the status. */
  error?: RegistryError;
}

/** These pages hold a CSRF token, so no cache may keep them. */
export function authorPage({ session, error, ...page }: AuthorPage, content: Child): Promise<Response> {
  const headers = { "cache-control": "no-store", ...(error && retryHeader(error)) };
  return renderPage(
    { ...page, status: error?.status ?? page.status, narrow: true, headers },
    <>
      <h1>{page.title}</h1>
      {error && (
        <div role="alert">
          <Notice tone="failed">
            {error.message} {error.code === "unauthenticated" && <a href={SIGN_IN_PATH}>Sign in with GitHub</a>}
          </Notice>
        </div>
      )}
      {content}
      {session && (
        <>
          <hr />
          <form class="actions" method="post" action={SIGN_OUT_PATH}>
            <CsrfField session={session} />
            <span class="muted small">
              Signed in as <strong>{session.user.login}</strong>
            </span>
            <button class="button secondary" type="submit">
              Sign out
            </button>
          </form>
        </>
      )}
    </>,
  );
}

/** A sub-app whose failures are pages. */
export function pageApp(log: Log): Hono {
  return new Hono().onError((thrown, context) =>
    authorPage(
      { title: "That did not work", error: publicError(thrown, context, log) },
      <a class="button" href="/submit">
        Start again
      </a>,
    ),
  );
}

export interface PostedForm {
  session: Session;
  text(name: string): string;
  /** Undefined when no file was chosen. */
  file(name: string): Promise<Uint8Array | undefined>;
}

/** Reads a form that a signed-in user sent from one of our pages, and refuses any other. */
export async function readForm(
  context: Context,
  service: SelfService,
  limit: number = REQUEST_LIMITS.small,
): Promise<PostedForm> {
  const session = await sessionOf(context, service);
  if (!session) throw new RegistryError("unauthenticated", "You are not signed in, or no longer. Sign in again.");
  const headers = { "content-type": context.req.header("content-type") ?? "" };
  const form = await new Response(await readBody(context, limit), { headers }).formData().catch(() => {
    throw new RegistryError("invalid-input", "The request is not a form. Programs use the API under /api/v1.");
  });
  const text = (name: string): string => {
    const value = form.get(name);
    return typeof value === "string" ? value : "";
  };
  await requireOwnPage(context, service, session, text("csrf"));
  return {
    session,
    text,
    async file(name) {
      const value = form.get(name);
      return value && typeof value !== "string" && value.size > 0
        ? new Uint8Array(await value.arrayBuffer())
        : undefined;
    },
  };
}

/** For `catch`: an expected failure is shown on the form that caused it. */
export function expected(error: unknown): RegistryError {
  if (error instanceof RegistryError) return error;
  throw error;
}

interface FieldProps {
  name: string;
  label: string;
  hint: Child;
  value?: string;
  placeholder?: string;
  required?: boolean;
}

export function Field({ name, label, hint, ...input }: FieldProps): JSX.Element {
  return (
    <div class="field">
      <label for={name}>{label}</label>
      <input
        id={name}
        name={name}
        aria-describedby={`${name}-hint`}
        autocapitalize="none"
        spellcheck={false}
        {...input}
      />
      <p class="hint" id={`${name}-hint`}>
        {hint}
      </p>
    </div>
  );
}

export function keysUrl(namespace: string, provider?: string): string {
  return `/submit/keys?${new URLSearchParams(provider ? { namespace, provider } : { namespace })}`;
}

export const resultUrl = (address: string): string => `/submit/result?${new URLSearchParams({ address })}`;
