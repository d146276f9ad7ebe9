import type { Context } from "hono";
import type { Child } from "hono/jsx";
import type { Page, Route } from "../../http/route.ts";
import { type PageOptions, renderPage } from "../../web/layout.tsx";
import { FormError } from "../../web/next-steps.tsx";
import { Notice } from "../../web/parts.tsx";
import { withQuery } from "../../web/query.ts";
import type { User } from "../author.ts";
import type { FormFailure } from "./form-failure.ts";

/** Declares a route that shows anyone but a signed-in author how to sign in. */
export type AuthorRoute = (
  request: `${"GET" | "POST"} ${string}`,
  handle: (context: Context, user: User, form?: FormData) => Promise<Page | Response>,
  formLimit?: number,
) => Route;

interface AuthorPage extends Pick<PageOptions, "title" | "status" | "refreshSeconds"> {
  /** Shown above the content. It also decides the status. */
  error?: FormFailure;
  /** Whether the URL names the result of a form that is no longer kept. */
  isExpired?: boolean;
}

export function authorPage({ error, isExpired, ...page }: AuthorPage, content: Child): Page {
  return renderPage(
    { ...page, status: error?.status ?? page.status, narrow: true },
    <>
      {error && <FormError error={error} />}
      {isExpired && (
        <Notice tone="info">The result of that form is no longer kept. This is how things stand now.</Notice>
      )}
      {content}
    </>,
  );
}

export const resultUrl = (address: string): string => withQuery("/submit/result", { address });
