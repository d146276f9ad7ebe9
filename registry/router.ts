import { type Context, Hono } from "hono";
import { RegExpRouter } from "hono/router/reg-exp-router";
import { type Clearance, type Guard, isReading, PRIVATE_PATH, wantsPage } from "./auth/guard.ts";
import { permits } from "./auth/permissions.ts";
import { isOwnPath, previousPage, toSignIn } from "./auth/sign-in/browser.ts";
import { isSentForm, signInAgain } from "./auth/sign-in/unsent-form.ts";
import { withSignedLinks } from "./auth/signed-links.ts";
import { DISCOVERY_PATH } from "./catalog/documents.ts";
import { EVERYTHING, type Principal, targetsOf } from "./domain/access/grants.ts";
import { RegistryError } from "./domain/errors.ts";
import { sendFormOf, unstored } from "./http/answer.ts";
import type { AnswerCache } from "./http/answer-cache.ts";
import { errorResponse, publicError } from "./http/errors.ts";
import { RequestMetrics } from "./http/metrics.ts";
import type { Pacer } from "./http/pacer.ts";
import { notesOf, type RequestNotes } from "./http/request-notes.ts";
import { API_PATH, type Call, type Route, route, type Viewer } from "./http/route.ts";
import type { DownloadCounter } from "./usage/download-counter.ts";
import { compressed, type Gzip } from "./web/compression.ts";

export interface RouterParts {
  guard: Guard;
  answers: AnswerCache;
  downloads: DownloadCounter;
  /** Absent where the platform compresses. */
  gzipPage?: Gzip;
  pacer?: Pacer;
  takesSubmissions: boolean;
  /** The registry protocols and the probes. No two of their paths may overlap, which Hono's fastest router requires. */
  fastRoutes: Route[];
  /** What else a client asks for, which must not wait for the rest to load. */
  clientRoutes: Route[];
  /** The rest, which is loaded when a request first matches none of those. */
  loadRoutes(): Promise<Route[]>;
}

/** That a route does not exist says nothing of any package, so any reader of a closed registry may learn it. */
const UNKNOWN = route("GET *", { target: "registry", permission: "read", isFiltered: true }, (context) => {
  if (isReading(context) || !context.req.path.startsWith("/v1/")) {
    const remedy = `Clients start at ${DISCOVERY_PATH}, and ${API_PATH}/openapi.json describes the API.`;
    throw new RegistryError(
      "not-found",
      wantsPage(context) ? "There is no page at this address." : `There is no such route. ${remedy}`,
    );
  }
  return errorResponse(new RegistryError("method-not-allowed", "The protocols are read-only. Use GET."), {
    allow: "GET, HEAD",
  });
});

/** Takes each request through the guard to its route's handler, and finishes the answer as the route declares. */
export class Router {
  /** Each partition counts its own requests, so that the public metrics say nothing of private packages. */
  readonly metrics = { public: new RequestMetrics(), private: new RequestMetrics() };
  readonly #fast: Hono;
  #rest: { routes: Route[]; hono: Hono } | undefined;

  constructor(private readonly parts: RouterParts) {
    const clients = this.#mount(new Hono({ strict: false }), parts.clientRoutes).notFound(async ({ req, env }) =>
      (this.#rest ?? (await this.#load())).hono.fetch(req.raw, env),
    );
    const fast = new Hono({ strict: false, router: new RegExpRouter() });
    this.#fast = this.#mount(fast, parts.fastRoutes).notFound(({ req, env }) => clients.fetch(req.raw, env));
  }

  readonly fetch = (request: Request, environment?: object, notes: RequestNotes = {}): Response | Promise<Response> =>
    this.#fast.fetch(request, { notes, ...environment });

  async routes(): Promise<Route[]> {
    return [...this.parts.fastRoutes, ...this.parts.clientRoutes, ...(this.#rest ?? (await this.#load())).routes];
  }

  async #load(): Promise<{ routes: Route[]; hono: Hono }> {
    const loaded = await this.parts.loadRoutes();
    const forAdmins = [...this.parts.fastRoutes, ...loaded]
      .filter(({ isPartitioned, page }) => isPartitioned && !page)
      .map(
        (one): Route => ({
          ...one,
          path: PRIVATE_PATH + one.path,
          permission: one.permission === "metrics" ? "metrics" : "admin",
        }),
      );
    const routes = [...loaded, ...forAdmins];
    const hono = this.#mount(new Hono({ strict: false }), routes, { isPaced: true }).notFound((context) =>
      this.#paced(this.#unknown(context), context),
    );
    this.#rest ??= { routes, hono };
    return this.#rest;
  }

  #unknown(context: Context): Route {
    if (context.req.path.startsWith(`${PRIVATE_PATH}/`)) return { ...UNKNOWN, permission: "admin" };
    if (wantsPage(context)) return { ...UNKNOWN, page: "site" };
    return UNKNOWN;
  }

  #mount(hono: Hono, routes: readonly Route[], defaults: Pick<Route, "isPaced"> = {}): Hono {
    for (const one of routes) {
      hono.on(one.method, one.path, (context) => {
        if (one.isPaced ?? defaults.isPaced) return this.#paced(one, context);
        this.parts.pacer?.noteProtocolRequest();
        return this.#answer(one, context);
      });
    }
    return hono.onError((error, context) => errorResponse(this.#publicError(error, context)));
  }

  #paced(matched: Route, context: Context): Promise<Response> {
    const answer = (): Promise<Response> => this.#answer(matched, context);
    return this.parts.pacer?.pace(answer) ?? answer();
  }

  async #answer(matched: Route, context: Context): Promise<Response> {
    const { guard, gzipPage, downloads } = this.parts;
    const start = performance.now();
    let clearance: Clearance | undefined;
    let response: Response;
    try {
      const admitted = await guard.admit(matched, context);
      if (admitted instanceof Response) return admitted;
      clearance = admitted;
      response = await this.#handle(matched, context, admitted);
      const { download } = notesOf(context);
      if (download && context.req.method === "GET") downloads.add(download, admitted.principal, admitted.partition);
    } catch (thrown) {
      const error = this.#publicError(thrown, context);
      const needsSignIn = !clearance && error.code === "unauthenticated";
      if (needsSignIn && isSentForm(matched, context))
        return unstored(signInAgain(guard.settings, context, await this.routes()));
      if (needsSignIn && matched.page && matched.permission === "authenticated" && wantsPage(context))
        return toSignIn(guard.settings, context);
      const { errorPage } = matched.page ? await import("./web/error-page.tsx") : {};
      const viewer = errorPage && (clearance?.principal ?? (await guard.viewer(matched, context)));
      response = errorPage
        ? await errorPage(error, context.req.path, isReading(context))(await this.#viewerOf(viewer, context))
        : errorResponse(error);
    }
    if (clearance?.isRestricted) response = unstored(response);
    // A form is left alone, since the size of a compressed page can give its secret away.
    if ((matched.page === "site" || matched.isCompressed) && gzipPage)
      response = await compressed(context.req.raw, response, gzipPage);
    const { path } = context.req;
    this.#metricsOf(clearance).record(
      path.startsWith(`${PRIVATE_PATH}/`) ? path.slice(PRIVATE_PATH.length) : path,
      response.status,
      performance.now() - start,
    );
    return response;
  }

  async #handle({ handle, links, api }: Route, context: Context, clearance: Clearance): Promise<Response> {
    const { guard, answers } = this.parts;
    const { partition, principal, form, isClosed, isSigned } = clearance;
    const signsLinks = (): boolean => clearance.isRestricted && links === "names-files";
    // The cache is shared by all callers, and its answers are too finished to have their links signed.
    const cached: Call["cached"] = async (produce) =>
      partition.ports.isPrivate || signsLinks()
        ? sendFormOf(context, await produce())
        : answers.respond(context, produce);
    if (api) {
      context.header("cache-control", "no-store");
      context.header("x-content-type-options", "nosniff");
    }
    const reply = await handle(context, {
      partition,
      principal,
      form,
      cached,
      isClosed,
      isSigned,
      restrict() {
        clearance.isRestricted = true;
      },
      requestMetrics: this.metrics,
    });
    if (typeof reply === "function") return reply(await this.#viewerOf(principal, context));
    return signsLinks() ? withSignedLinks(reply, guard.signer, partition) : reply;
  }

  async #viewerOf(principal: Principal | undefined, context: Context): Promise<Viewer> {
    const { guard, takesSubmissions } = this.parts;
    const grants = principal?.grants ?? [];
    const maySubmit =
      !principal ||
      permits(principal, "read", EVERYTHING) ||
      !(await guard.partitions.privacy.isClosed().catch(() => true));
    const { pathname, search } = new URL(context.req.url);
    const retryUrl = isReading(context) ? pathname + search : previousPage(guard.settings, context);
    return {
      // Without the audit log's prefix and id.
      name: principal?.actor.replace(/^\w+:|#\d+$/g, ""),
      grants,
      maySubmit,
      isAdmin: targetsOf(grants, "approve").length > 0,
      hasAuthorForms: maySubmit && takesSubmissions,
      retryUrl: retryUrl && isOwnPath(retryUrl) ? retryUrl : undefined,
    };
  }

  #metricsOf(clearance: Clearance | undefined): RequestMetrics {
    return clearance?.partition.ports.isPrivate ? this.metrics.private : this.metrics.public;
  }

  #publicError(thrown: unknown, context: Context): RegistryError {
    return publicError(thrown, context, this.parts.guard.partitions.public.ports.log, notesOf(context));
  }
}
