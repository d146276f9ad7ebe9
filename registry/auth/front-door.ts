import { type Context, Hono } from "hono";
import { unknownPackage } from "../catalog/catalog.ts";
import { DISCOVERY_PATH, discoveryDocument } from "../catalog/documents.ts";
import { EVERYTHING, type Principal, type Target } from "../domain/access/grants.ts";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { errorResponse, publicError } from "../http/errors.ts";
import { type Access, ignoreRefusal, type PrivateRegistry } from "./access.ts";
import { permits, requireScope } from "./permissions.ts";
import { answerInPrivate, isReading, unstored } from "./signed-links.ts";
import { subjectOf } from "./subject.ts";

export type Fetch = (request: Request, environment?: unknown) => Response | Promise<Response>;

/** What a closed registry still answers to anyone. None of it depends on what the registry holds. */
const OPEN_PATHS = ["/healthz", "/readyz", "/assets/*"];
const PAGE_PATHS = ["/login", "/login/*", "/auth/callback/:source", "/logout", "/account", "/oauth/*"];
const API_PATHS = ["/api/v1/whoami", "/api/v1/access/*"];
const OWN_PATH =
  /^\/(login|logout|account|auth\/|oauth\/|private\/|webhooks\/|\.well-known\/|api\/v1\/(whoami|access\/))/;

/** Whether the door has a part in even an anonymous request for this path and query. */
export function isForTheDoor(target: string): boolean {
  return OWN_PATH.test(target) || target.includes("signature=");
}

function wantsPage({ req }: Context): boolean {
  return isReading(req.raw) && !/^\/(v1|api)\//.test(req.path) && /text\/html/.test(req.header("accept") ?? "");
}

/**
 * Stands before the public app, and gives each request to it or to the private registry. Whoever may not read
 * a private package gets the public app, which does not know of it, and so answers as for any missing one.
 */
export class FrontDoor {
  readonly #access: Access;
  /** The public app. */
  readonly app: Fetch;
  /** Every route that the door answers by itself. */
  readonly routes: Hono;

  /** `pages` are those of sign-in. They and the API are loaded on demand. */
  constructor(access: Access, app: Fetch, pages: () => Promise<Hono>) {
    this.#access = access;
    this.app = app;
    const { baseUrl, answers, ports } = access.app;
    const api = async (): Promise<Hono> => (await import("./access-api.ts")).accessRoutes(access);
    const routes = new Hono({ strict: false }).onError((error, context) => {
      const shown = publicError(error, context, ports.log);
      return errorResponse(shown, shown.status === 401 ? { "www-authenticate": "Bearer" } : undefined);
    });
    const hasLogin = access.settings.signInIssuers.length > 0;
    routes.get(DISCOVERY_PATH, (context) =>
      hasLogin ? answers.respond(context, async () => discoveryDocument(baseUrl, { hasLogin })) : this.#toApp(context),
    );
    routes.on("GET", OPEN_PATHS, (context) => this.#toApp(context));
    routes.on("ALL", PAGE_PATHS, onDemand(pages));
    routes.on("ALL", API_PATHS, onDemand(api));
    routes.post("/webhooks/github", (context) => this.#deliverToBoth(context));
    routes.on(["GET", "POST", "PUT", "DELETE"], "/private/*", (context) => this.#administer(context));
    routes.notFound((context) => this.#admit(context));
    this.routes = routes;
  }

  readonly fetch: Fetch = (request, environment) => {
    const isAnonymous = this.isAnonymous(request.headers.get("authorization"), request.headers.get("cookie"));
    const isPlain = isAnonymous && !isForTheDoor(request.url.slice(request.url.indexOf("/", "https://".length)));
    return isPlain ? this.app(request, environment) : this.routes.fetch(request, environment);
  };

  /** Whether a request with these headers gets what everyone gets. No shared cache may answer any other. */
  isAnonymous(authorization: string | null | undefined, cookie: string | null | undefined): boolean {
    return !this.#access.settings.isClosed && !authorization && !cookie?.includes(this.#access.cookieName);
  }

  async #toApp({ req, env }: Context): Promise<Response> {
    return this.app(req.raw, env);
  }

  async #admit(context: Context): Promise<Response> {
    const { raw: request, path } = context.req;
    const { settings, signer, app } = this.#access;
    const linked = isReading(request) && context.req.query("signature") && (await this.#followLink(context));
    if (linked) return linked;

    const { target, isOnBothSides } = subjectOf(path);
    const mayBePrivate = isOnBothSides && isReading(request);
    if (!settings.isClosed && !mayBePrivate) return this.#toApp(context);
    if (settings.isClosed) {
      const refusal = await this.#refusal(context, target);
      if (refusal) return refusal;
    }
    const principal = await this.#access.identify(request);
    const registry = mayBePrivate ? await this.#registryOf(principal, target as Address) : undefined;
    if (!registry && !settings.isClosed) return this.#toApp(context);
    const signing = { signer, baseUrl: app.baseUrl, side: registry ? "private" : "public" } as const;
    return answerInPrivate(signing, request, path, (asked) => (registry?.routes.fetch ?? this.app)(asked, context.env));
  }

  /** A closed registry's answer to whoever may not read the target. It is the same whether or not that exists. */
  async #refusal(context: Context, target: Target): Promise<Response | undefined> {
    const { raw: request, url } = context.req;
    const goTo = (path: string): Response => unstored(context.redirect(this.#access.app.baseUrl + path));
    if (wantsPage(context) && !(await this.#access.identify(request).catch(ignoreRefusal))) {
      const { pathname, search } = new URL(url);
      return goTo(`/login?next=${encodeURIComponent(pathname + search)}`);
    }
    const principal = await this.#access.requireKnown(request);
    if (permits(principal, "read", target)) return undefined;
    if (wantsPage(context)) return goTo("/account");
    if (typeof target !== "string" && isReading(request)) throw unknownPackage(target);
    return void requireScope(principal, isReading(request) || target === EVERYTHING ? "read" : "publish", target);
  }

  /** The permission comes first, so that not even the time taken says whether the package exists. */
  async #registryOf(principal: Principal | undefined, address: Address): Promise<PrivateRegistry | undefined> {
    if (!permits(principal, "read", address)) return undefined;
    const registry = await this.#access.privateRegistry({ create: false });
    if (!registry || (await this.#access.isPrivate(address.namespace))) return registry;
    const { index } = await registry.context.catalog();
    return (await (address.kind === "provider" ? index.provider(address) : index.module(address))) && registry;
  }

  /** Undefined unless this registry signed the URL. */
  async #followLink(context: Context): Promise<Response | undefined> {
    const { pathname, searchParams } = new URL(context.req.url);
    const side = await this.#access.signer.verify(pathname, searchParams);
    if (side === undefined) return undefined;
    if (side === "expired") throw new RegistryError("forbidden", "This link has expired. Run `tofu init` again.");
    if (side === "public") return unstored(await this.#toApp(context));
    return unstored(await (await this.#access.requirePrivateRegistry()).routes.fetch(context.req.raw, context.env));
  }

  /** The answer, which GitHub shows to whoever set the webhook up, is the public app's alone. */
  async #deliverToBoth(context: Context): Promise<Response> {
    const registry = await this.#access.privateRegistry({ create: false });
    const copy = registry && context.req.raw.clone();
    const response = await this.#toApp(context);
    if (registry && copy && response.ok) await registry.routes.fetch(copy as Request, context.env);
    return response;
  }

  /** An admin reaches all of the private registry, such as its metrics, under `/private`. */
  async #administer({ req, env }: Context): Promise<Response> {
    await this.#access.requireAdmin(req.raw);
    const url = new URL(req.url);
    url.pathname = url.pathname.replace(/^\/[^/]+/, "");
    // A Worker passes on the body of a GET, which `Request` refuses.
    const body = isReading(req.raw) ? null : req.raw.body;
    const init = { method: req.method, headers: req.raw.headers, body, duplex: "half" };
    const { routes } = await this.#access.requirePrivateRegistry();
    return unstored(await routes.fetch(new Request(url, init as RequestInit), env));
  }
}

function onDemand(load: () => Promise<Hono>): (context: Context) => Promise<Response> {
  let routes: Hono | undefined;
  return async ({ req, env }) => {
    routes ??= await load();
    return unstored(await routes.fetch(req.raw, env));
  };
}
