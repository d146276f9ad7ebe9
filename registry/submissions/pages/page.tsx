import type { Context } from "hono";
import type { Child } from "hono/jsx";
import { RegistryError } from "../../domain/errors.ts";
import { headersOf } from "../../http/errors.ts";
import type { Page, Route } from "../../http/route.ts";
import { type PageOptions, renderPage } from "../../web/layout.tsx";
import { Notice } from "../../web/parts.tsx";
import type { User } from "../author.ts";

/** Declares a route that shows anyone but a signed-in author how to sign in. */
export type AuthorRoute = (
  request: `${"GET" | "POST"} ${string}`,
  handle: (context: Context, user: User, form?: FormData) => Promise<Page | Response>,
  formLimit?: number,
) => Route;

interface AuthorPage extends Pick<PageOptions, "title" | "status" | "refreshSeconds"> {
  /** Shown above the content. It also decides the status. */
  error?: RegistryError;
}

export function authorPage({ error, ...page }: AuthorPage, content: Child): Page {
  return renderPage(
    { ...page, status: error?.status ?? page.status, narrow: true, headers: error && headersOf(error) },
    <>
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

export function keysUrl(namespace: string, provider?: string): string {
  return `/submit/keys?${new URLSearchParams(provider ? { namespace, provider } : { namespace })}`;
}

export const resultUrl = (address: string): string => `/submit/result?${new URLSearchParams({ address })}`;
