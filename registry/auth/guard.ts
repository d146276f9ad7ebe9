import type { Context } from "hono";
import { auth } from "hono/utils/basic-auth";
import { parse as parseCookies } from "hono/utils/cookie";
import { unknownPackage } from "../catalog/catalog.ts";
import { EVERYTHING, type Principal, type Target } from "../domain/access/grants.ts";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { addressParam, targetOf } from "../http/params.ts";
import { fieldOf, readForm } from "../http/request-body.ts";
import { notesOf } from "../http/request-notes.ts";
import type { Call, Declaration, Route } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import type { AccessPorts } from "./access-ports.ts";
import type { Authenticator, Unidentified } from "./authenticator.ts";
import type { Partitions } from "./partitions.ts";
import { isAuthor, permits, requireScope, requireScopeSomewhere } from "./permissions.ts";
import { isSameSecret } from "./secrets.ts";
import type { AccessSettings } from "./settings.ts";
import { acceptsHtml, toSignIn } from "./sign-in/browser.ts";
import { UrlSigner } from "./signed-links.ts";
import { requireOwnPackage } from "./trust.ts";

/** A request that may go on to its route's handler. */
export interface Clearance extends Pick<Call, "partition" | "principal" | "form" | "isClosed" | "isSigned"> {
  /** Whether the answer is only for this caller. */
  isRestricted: boolean;
}

/** Where an admin reaches the private partition's own routes. */
export const PRIVATE_PATH = "/private";

export function isReading({ req }: Context): boolean {
  return req.method === "GET" || req.method === "HEAD";
}

export function wantsPage(context: Context): boolean {
  const { req } = context;
  return isReading(context) && !/^\/(v1|api)\//.test(req.path) && acceptsHtml(context);
}

function bearerOf({ req }: Context, { takesPassword }: Declaration): string | undefined {
  const bearer = /^Bearer +(\S.*)$/i.exec(req.header("authorization") ?? "")?.[1];
  return bearer ?? ((takesPassword && auth(req.raw)?.password) || undefined);
}

function required(caller: Principal | Unidentified): Principal {
  if ("actor" in caller) return caller;
  throw caller.refusal;
}

/** For the access log, which names a caller who is then refused too. */
function noted<Caller extends Principal | Unidentified>(context: Context, caller: Caller): Caller {
  if ("actor" in caller) notesOf(context).caller = caller.actor;
  return caller;
}

/** Enforces what a route declares: finds out who is asking, and which partition answers them. */
export class Guard {
  readonly signer: UrlSigner;
  #authenticator: Authenticator | undefined;

  constructor(
    readonly ports: AccessPorts,
    readonly settings: AccessSettings,
    readonly partitions: Partitions,
  ) {
    this.signer = new UrlSigner(ports);
  }

  /** Whether a request with these headers gets what everyone gets. No shared cache may answer any other. */
  isAnonymous(authorization: string | undefined, cookie: string | undefined): boolean {
    return !this.partitions.privacy.wasClosed && !authorization && !cookie?.includes(this.settings.cookieName);
  }

  /** Loaded on demand, since most servers never see a token. */
  async authenticator(): Promise<Authenticator> {
    if (this.#authenticator) return this.#authenticator;
    const { Authenticator } = await import("./authenticator.ts");
    this.#authenticator ??= new Authenticator(this.ports, this.settings);
    return this.#authenticator;
  }

  /** Throws a refusal, or returns a redirect that sends a browser to sign in. */
  async admit(route: Route, context: Context): Promise<Clearance | Response> {
    const { partitions } = this;
    const { permission, page } = route;
    const isPrivatePath = route.path.startsWith(`${PRIVATE_PATH}/`);
    const isForReaders =
      permission === "read" || permission === "author" || (permission === "metrics" && !isPrivatePath);
    const isClosed = isForReaders && (await partitions.privacy.isClosed());
    const signedFor = route.links === "file" && permission === "read" && (await this.#signedFor(context));
    if (signedFor) return { partition: signedFor, isRestricted: true, isClosed, isSigned: true };

    const target =
      permission === "publish"
        ? addressParam(context, route.target as Address["kind"])
        : (!isPrivatePath && targetOf(context, route.target)) || EVERYTHING;
    const reader = isClosed ? await this.#requireReader(route, context, target) : undefined;
    if (reader instanceof Response) return reader;
    // Whoever may not administer the registry need not learn how it is set up.
    if (permission === "admin" && route.off) await this.#requirePermission(route, context, target);
    if (route.off) throw new RegistryError("not-found", route.off);

    const principal = (permission !== "author" && reader) || (await this.#requirePermission(route, context, target));
    const form = page === "form" && !isReading(context) ? await readForm(context, route.formLimit) : undefined;
    if (form || (principal?.session && !isReading(context))) await this.#requireOwnPage(context, principal, form);

    if (permission === "publish" && principal) await requireOwnPackage(this.ports, principal, target as Address);

    let partition = partitions.public;
    if (isPrivatePath) partition = await partitions.requirePrivate();
    else if (permission === "publish") partition = await partitions.forPublishing(target as Address);
    else if (route.isPartitioned && target !== EVERYTHING) partition = await partitions.forReading(principal, target);
    const isRestricted = isClosed || page === "form" || partition !== partitions.public;
    return { partition, principal, form, isRestricted, isClosed, isSigned: false };
  }

  /** For the header of a page that reports a refusal. */
  viewer(route: Route, context: Context): Promise<Principal | undefined> {
    return this.#requirePermission({ ...route, permission: "none" }, context, EVERYTHING).catch(() => undefined);
  }

  async #identify(route: Route, context: Context, { takesCookie = true } = {}): Promise<Principal | Unidentified> {
    const { cookieName } = this.settings;
    const cookie = takesCookie ? parseCookies(context.req.header("cookie") ?? "", cookieName)[cookieName] : undefined;
    // A proxy may add a token of its own, which must not keep a person from signing out.
    const bearer = route.page === "form" && cookie ? undefined : bearerOf(context, route);
    return noted(context, await (await this.authenticator()).identify({ bearer, cookie: cookie || undefined }));
  }

  async #requirePermission(route: Route, context: Context, target: Target): Promise<Principal | undefined> {
    const { permission, page, api } = route;
    if (permission === "authenticated") return required(await this.#identify(route, context));
    if (permission === "author") return this.#requireAuthor(route, context);
    // Another site can make a browser send its cookie.
    const bearer = async (): Promise<Principal> =>
      required(await this.#identify(route, context, { takesCookie: false }));
    if (permission === "any-admin") return requireScopeSomewhere(await bearer(), "admin");
    if (permission === "any-reviewer") return requireScopeSomewhere(await bearer(), "approve");
    if (permission === "publish" || permission === "admin") return requireScope(await bearer(), permission, target);
    if (permission === "metrics" && route.path.startsWith(`${PRIVATE_PATH}/`))
      return requireScope(await bearer(), permission, target);

    const mayBePrivate =
      permission === "metrics" || ((route.isPartitioned || route.mayRestrict) && target !== EVERYTHING);
    const { req } = context;
    if (!(mayBePrivate || api || page) || this.isAnonymous(req.header("authorization"), req.header("cookie")))
      return undefined;
    const caller = await this.#identify(route, context);
    // A client with an expired token must learn that, and not that its package is missing.
    return "actor" in caller || (caller.isOwn && mayBePrivate && !page) ? required(caller) : undefined;
  }

  async #requireAuthor(route: Route, context: Context): Promise<Principal> {
    const authorization = route.page ? undefined : context.req.header("authorization");
    if (authorization !== undefined)
      return noted(context, await (await this.authenticator()).actionsJob(authorization.replace(/^bearer +/i, "")));
    const caller = await this.#identify(route, context);
    if ("actor" in caller && isAuthor(caller, this.settings)) return caller;
    throw new RegistryError("unauthenticated", "Sign in with GitHub, or send a GitHub Actions job's OIDC token.");
  }

  /** In a closed registry. A refusal is the same whether or not the target exists. */
  async #requireReader(route: Route, context: Context, target: Target): Promise<Principal | Response> {
    const caller = await this.#identify(route, context);
    if (wantsPage(context) && !("actor" in caller)) return toSignIn(this.settings, context);
    const principal = required(caller);
    if (route.isFiltered) return requireScopeSomewhere(principal, "read");
    if (route.permission === "metrics" && permits(principal, "metrics", EVERYTHING)) return principal;
    const isPackage = typeof target !== "string";
    const wanted = isPackage || isReading(context) ? target : EVERYTHING;
    if (permits(principal, "read", wanted)) return principal;
    if (isPackage && isReading(context)) throw unknownPackage(target);
    return requireScope(principal, isPackage ? "publish" : "read", wanted);
  }

  /** A change from a browser must come from one of this registry's pages: in a session, from one shown to it. */
  async #requireOwnPage(context: Context, principal: Principal | undefined, form: FormData | undefined): Promise<void> {
    const { req } = context;
    const csrfToken = form ? fieldOf(form, "csrf") : req.header("x-csrf-token");
    const { publicUrl } = this.settings;
    const [origin, session] = [req.header("origin"), principal?.session];
    const isFromHere =
      ["same-origin", "none", undefined].includes(req.header("sec-fetch-site")) &&
      (origin === undefined || !publicUrl || origin === new URL(publicUrl).origin);
    if (isFromHere && (!session || (await isSameSecret(csrfToken, session.csrfToken)))) return;
    if (isFromHere && form?.has("csrf") && acceptsHtml(context))
      throw new RegistryError("unauthenticated", "The form is from an earlier session. Open it again.");
    throw new RegistryError(
      "forbidden",
      `The request lacks this session's CSRF token, or came from another site. Start again at ${publicUrl}/.`,
      { next: [{ to: "retry" }] },
    );
  }

  /** The partition that a link was signed for. Undefined unless this registry signed it. */
  async #signedFor({ req }: Context): Promise<Partition | undefined> {
    if (!req.query("signature")) return undefined;
    const { pathname, searchParams } = new URL(req.url);
    const signed = await this.signer.verify(pathname, searchParams);
    if (signed === "expired") throw new RegistryError("forbidden", "This link has expired. Run `tofu init` again.");
    return signed && (signed === "public" ? this.partitions.public : this.partitions.requirePrivate());
  }
}
