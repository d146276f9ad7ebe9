import type { Context } from "hono";
import { generateCookie } from "hono/cookie";
import type { PersonSource } from "../../domain/access/trust-rules.ts";
import { unlessThrown } from "../../domain/errors.ts";
import { SECOND } from "../../domain/time.ts";
import { unstored } from "../../http/answer.ts";
import { originOf } from "../../http/client-address.ts";
import type { AccessSettings } from "../settings.ts";

/** Where identity providers send people back to. Each has its own, so that one's code is never sent to the other. */
export const CALLBACK_PATHS = { github: "/auth/callback", oidc: "/auth/callback/oidc" } as const;

export const SIGN_IN_PAGE = { target: "registry", permission: "none", page: "form" } as const;

/** Absolute, since the cookies must be set on the host that the provider sends the browser back to. */
export function signInUrl({ publicUrl }: AccessSettings, next: string, source?: PersonSource): string {
  return `${publicUrl}/login${source ? `/${source}` : ""}?next=${encodeURIComponent(next)}`;
}

/** Sends the browser to sign in, and then back to this page. */
export function toSignIn(settings: AccessSettings, context: Context): Response {
  const { pathname, search } = new URL(context.req.url);
  return unstored(context.redirect(signInUrl(settings, pathname + search)));
}

/** A lifetime of 0 removes it. */
export function cookie({ req }: Context, name: string, value: string, lifetime: number): string {
  const secure =
    name.startsWith("__Host-") || req.url.startsWith("https:") || req.header("x-forwarded-proto") === "https";
  return generateCookie(name, value, { path: "/", httpOnly: true, sameSite: "Lax", secure, maxAge: lifetime / SECOND });
}

export function redirect(location: string, ...cookies: string[]): Response {
  const headers = new Headers({ location, "referrer-policy": "no-referrer" });
  for (const value of cookies) headers.append("set-cookie", value);
  return new Response(null, { status: 303, headers });
}

export const isOwnPath = (text: string): boolean => /^\/(?![/\\])[\x21-\x7e]{0,1500}$/.test(text);

/** Only a path of this registry, so that no link through here leads to another site. */
export function nextPath(text: string | undefined): string {
  return text && isOwnPath(text) ? text : "/account";
}

export function acceptsHtml({ req }: Context): boolean {
  return /text\/html/.test(req.header("accept") ?? "");
}

/** The path and query of the page of this registry that the request came from. For the sign-in page, where it led. */
export function previousPage({ publicUrl }: AccessSettings, { req }: Context): string | undefined {
  const url = unlessThrown(() => new URL(req.header("referer") ?? ""));
  if (url?.origin !== new URL(publicUrl || originOf(req.raw)).origin) return undefined;
  const isSignIn = /^\/(login|logout|auth)(\/|$)/.test(url.pathname);
  return isSignIn ? nextPath(url.searchParams.get("next") ?? undefined) : url.pathname + url.search;
}
