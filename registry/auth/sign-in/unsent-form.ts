import type { Context } from "hono";
import type { Route } from "../../http/route.ts";
import type { AccessSettings } from "../settings.ts";
import { acceptsHtml, nextPath, previousPage, redirect, signInUrl } from "./browser.ts";

// What happens to a form that a browser sends after the session that it was shown in has ended.

export function isSentForm({ page, method }: Route, context: Context): boolean {
  return page === "form" && method === "POST" && acceptsHtml(context);
}

/** The sign-in page, which says that nothing was done. Not a provider's: browsers follow a form only within this origin. */
export function unsentFormUrl(settings: AccessSettings, next: string): string {
  return `${signInUrl(settings, next)}&unsent=true`;
}

/** Sends the browser to sign in, and then back to the form. */
export function signInAgain(settings: AccessSettings, context: Context, routes: readonly Route[]): Response {
  const { pathname, search } = new URL(context.req.url);
  const from = previousPage(settings, context) ?? pathname + search;
  const isAt = (path: string, wanted: Route["method"]): boolean =>
    routes.some((route) => route.method === wanted && route.path === path);
  // A form may be on the answer to another, whose address cannot be opened. The page above it can.
  const path = from.replace(/\?.*/, "");
  const above = path.slice(0, path.lastIndexOf("/"));
  const next = isAt(path, "POST") && !isAt(path, "GET") ? above : from;
  return redirect(unsentFormUrl(settings, nextPath(next)));
}
