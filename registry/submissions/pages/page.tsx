import type { Context } from "hono";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { RegistryError } from "../../domain/errors.ts";
import { headersOf } from "../../http/errors.ts";
import type { Handler, Page } from "../../http/route.ts";
import { Notice, type PageOptions, renderPage } from "../../web/layout.tsx";
import type { User } from "../author.ts";

export const SHOWN_FORM = { target: "registry", permission: "read", page: "form" } as const;
export const POSTED_FORM = { ...SHOWN_FORM, permission: "author" } as const;

/** Makes a handler that shows anyone but a signed-in author how to sign in. */
export type ForUser = (handle: (context: Context, user: User, form?: FormData) => Promise<Page | Response>) => Handler;

export interface AuthorPage extends Pick<PageOptions, "title" | "status" | "refreshSeconds"> {
  /** Shown above the content. It also decides the status. */
  error?: RegistryError;
}

export function authorPage({ error, ...page }: AuthorPage, content: Child): Page {
  return renderPage(
    { ...page, status: error?.status ?? page.status, narrow: true, headers: error && headersOf(error) },
    <>
      <h1>{page.title}</h1>
      {error && (
        <div role="alert">
          <Notice tone="failed">
            {error.message}{" "}
            {error.code === "unauthenticated" && <a href="/login/github?next=/submit">Sign in with GitHub</a>}
          </Notice>
        </div>
      )}
      {content}
    </>,
  );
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
