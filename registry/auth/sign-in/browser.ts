import type { Context } from "hono";
import { generateCookie } from "hono/cookie";
import { decodeText } from "../../domain/bytes.ts";
import { RegistryError } from "../../domain/errors.ts";
import { KIB } from "../../domain/limits.ts";
import { SECOND } from "../../domain/time.ts";
import { readBody } from "../../http/request-body.ts";
import type { StoredCredential } from "../../ports/access-store.ts";
import { type Access, ignoreRefusal } from "../access.ts";
import { digestOf, isSameSecret } from "../sessions.ts";

export interface BrowserSession {
  credential: StoredCredential;
  csrfToken: string;
}

export async function sessionOf(access: Access, { req }: Context): Promise<BrowserSession | undefined> {
  const secret = access.sessionSecret(req.raw);
  if (secret === undefined) return undefined;
  const authenticator = await access.authenticator();
  const credential = await authenticator.credential(secret, ["session", "token", "login"]).catch(ignoreRefusal);
  return credential && { credential, csrfToken: await digestOf(`csrf ${secret}`) };
}

/** A lifetime of 0 removes it. */
export function cookie({ req }: Context, name: string, value: string, lifetime: number): string {
  const secure =
    name.startsWith("__Host-") || req.url.startsWith("https:") || req.header("x-forwarded-proto") === "https";
  return generateCookie(name, value, { path: "/", httpOnly: true, sameSite: "Lax", secure, maxAge: lifetime / SECOND });
}

export function redirect(location: string, ...cookies: string[]): Response {
  const headers = new Headers({ location });
  for (const value of cookies) headers.append("set-cookie", value);
  return new Response(null, { status: 303, headers });
}

/** Only a path of this registry, so that no link through here leads to another site. */
export function nextPath(text: string | null | undefined): string {
  return text && /^\/(?![/\\])[\x21-\x7e]{0,1500}$/.test(text) ? text : "/account";
}

export async function readForm(context: Context): Promise<URLSearchParams> {
  return new URLSearchParams(decodeText(await readBody(context, 8 * KIB)));
}

/** A form that was sent from one of this registry's pages: for a session, from one shown to that session. */
export async function readOwnForm(context: Context, session?: BrowserSession): Promise<URLSearchParams> {
  const form = await readForm(context);
  const isFromHere = ["same-origin", "none", undefined].includes(context.req.header("sec-fetch-site"));
  if (isFromHere && (!session || (await isSameSecret(form.get("csrf") ?? undefined, session.csrfToken)))) return form;
  throw new RegistryError("forbidden", "The form is out of date, or came from another site. Load its page again.");
}
