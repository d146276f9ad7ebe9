import type { Context } from "hono";
import { generateCookie, getCookie } from "hono/cookie";
import { findSession, isSameSecret, type Session, type SessionPorts } from "../auth/sessions.ts";
import { RegistryError } from "../domain/errors.ts";
import { SECOND } from "../domain/time.ts";

export const SIGN_IN_PATH = "/auth/sign-in";
export const SIGN_OUT_PATH = "/auth/sign-out";
export const CALLBACK_PATH = "/auth/callback";

type CookieKind = "session" | "sign-in";
type Site = { publicUrl: string };

const isHttps = ({ publicUrl }: Site): boolean => /^https:/i.test(publicUrl);

/** The prefix keeps a sibling domain from setting the cookie. Plain HTTP is accepted on loopback only. */
const cookieName = (site: Site, kind: CookieKind): string => `${isHttps(site) ? "__Host-" : ""}tofu-registry-${kind}`;

export function readCookie(context: Context, site: Site, kind: CookieKind): string | undefined {
  return getCookie(context, cookieName(site, kind)) || undefined;
}

/** A Set-Cookie value. A lifetime of zero deletes the cookie. */
export function cookieHeader(site: Site, kind: CookieKind, value: string, lifetime: number): string {
  const options = { path: "/", httpOnly: true, secure: isHttps(site), sameSite: "Lax" } as const;
  return generateCookie(cookieName(site, kind), value, { ...options, maxAge: lifetime / SECOND });
}

/** Absolute, since the cookies must be set on the host that GitHub sends the browser back to. */
export function signInUrl({ publicUrl }: Site, next: string): string {
  return `${publicUrl}${SIGN_IN_PATH}?${new URLSearchParams({ next })}`;
}

export async function sessionOf(context: Context, site: Site & SessionPorts): Promise<Session | undefined> {
  const secret = readCookie(context, site, "session");
  return secret === undefined ? undefined : findSession(site, secret);
}

/** Every change that rests on the cookie must also show that one of our own pages asked for it. */
export async function requireOwnPage(
  { req }: Context,
  { publicUrl }: Site,
  session: Session,
  csrfToken: string | undefined,
): Promise<void> {
  const origin = req.header("origin");
  const isForeign = origin !== undefined && origin !== new URL(publicUrl).origin;
  if (!isForeign && (await isSameSecret(csrfToken, session.csrfToken))) return;
  throw new RegistryError(
    "forbidden",
    `The request lacks this session's CSRF token, or came from another site. Start again at ${publicUrl}/submit.`,
  );
}
