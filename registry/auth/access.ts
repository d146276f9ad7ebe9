import type { Hono } from "hono";
import { parse as parseCookies } from "hono/utils/cookie";
import type { Catalog } from "../catalog/catalog.ts";
import type { PrivateView, SiteSources } from "../docs/site-sources.ts";
import { EVERYTHING, type Principal } from "../domain/access/grants.ts";
import { RegistryError } from "../domain/errors.ts";
import { enginePasswordOf } from "../engine/release-names.ts";
import { AnswerCache } from "../http/answer-cache.ts";
import type { AppContext } from "../http/app-context.ts";
import type { Gatekeeper } from "../ports/access.ts";
import type { AccessStore } from "../ports/access-store.ts";
import type { AccessPorts } from "./access-ports.ts";
import type { Authenticator } from "./authenticator.ts";
import { permits, requireScope } from "./permissions.ts";
import { belongsInPrivate } from "./placement.ts";
import { PrivateNamespaces } from "./private-namespaces.ts";
import type { AccessSettings } from "./settings.ts";
import { UrlSigner } from "./url-signer.ts";
import { privateIndexView, publicIndexView } from "./views.ts";

/** The second registry, which holds every private package. */
export interface PrivateRegistry {
  /** From `Access.privateContext`. */
  context: AppContext;
  routes: Hono;
  site: SiteSources;
}

export interface AccessOptions {
  store: AccessStore;
  settings: AccessSettings;
  /** Undefined while nothing is private. Without `create`, it must not make one. */
  privateRegistry(options: { create: boolean }): Promise<PrivateRegistry | undefined>;
}

/** Who is asking, and which registry answers them. One for each running server. */
export class Access implements Gatekeeper {
  readonly app: AppContext;
  readonly ports: AccessPorts;
  readonly settings: AccessSettings;
  readonly namespaces: PrivateNamespaces;
  readonly signer: UrlSigner;
  readonly privateRegistry: AccessOptions["privateRegistry"];
  /** The prefix keeps a neighbouring host from setting it. */
  readonly cookieName: string;
  readonly #wholeCatalog: AppContext["catalog"];
  readonly #principals = new WeakMap<Request, Promise<Principal | undefined>>();
  readonly #foreign = new WeakMap<Request, string>();
  #authenticator: Authenticator | undefined;

  /** From here on, the app's catalog leaves out the private namespaces. */
  constructor(app: AppContext, { store, settings, privateRegistry }: AccessOptions) {
    this.app = app;
    this.ports = { ...app.ports, store };
    this.settings = settings;
    if (settings.warning) app.ports.log.warn(settings.warning);
    this.namespaces = new PrivateNamespaces(this.ports, () => app.answers.clear());
    this.signer = new UrlSigner(this.ports);
    this.privateRegistry = privateRegistry;
    this.cookieName = `${settings.publicUrl.startsWith("https:") ? "__Host-" : ""}registry_access`;
    this.#wholeCatalog = app.catalog;
    let last: { whole: Catalog; shown: Catalog } | undefined;
    const shownOf = (whole: Catalog): Catalog => {
      if (last?.whole !== whole)
        last = { whole, shown: { ...whole, index: publicIndexView(whole.index, this.namespaces) } };
      return last.shown;
    };
    app.catalog = () => {
      const whole = this.#wholeCatalog();
      return whole instanceof Promise ? whole.then(shownOf) : shownOf(whole);
    };
  }

  /** Makes a context over the private stores fit to serve: it remembers no answer, and countersigns as the app does. */
  privateContext(own: AppContext): AppContext {
    return {
      ...own,
      answers: new AnswerCache({ hasher: own.ports.hasher, byteLength: (text) => new Blob([text]).size, maxBytes: 0 }),
      catalog: async () => {
        const [catalog, shared] = [await own.catalog(), await this.#wholeCatalog()];
        const index = privateIndexView(catalog.index, shared.index, this.namespaces);
        return { ...catalog, index, countersigner: shared.countersigner };
      },
    };
  }

  /** Loaded on demand, since most servers never see a token. */
  async authenticator(): Promise<Authenticator> {
    const { Authenticator } = await import("./authenticator.ts");
    this.#authenticator ??= new Authenticator(this.ports, this.settings);
    return this.#authenticator;
  }

  sessionSecret({ headers }: Request): string | undefined {
    return parseCookies(headers.get("cookie") ?? "", this.cookieName)[this.cookieName] || undefined;
  }

  /** Undefined for a stranger. Throws if a token of this registry's is not valid. */
  identify(request: Request): Promise<Principal | undefined> {
    const principal = this.#principals.get(request) ?? this.#identify(request);
    this.#principals.set(request, principal);
    return principal;
  }

  /** As `identify`, but says why a stranger's token is no good. */
  async requireKnown(request: Request): Promise<Principal> {
    const principal = await this.identify(request);
    if (principal) return principal;
    const remedy =
      "Run `tofu login`, or send one that `token create` made. `doctor HOST` shows where tofu looks for it.";
    throw new RegistryError("unauthenticated", this.#foreign.get(request) ?? `This needs a token. ${remedy}`);
  }

  readonly authorize: Gatekeeper["authorize"] = async (request, target) => {
    const { actor } = requireScope(await this.#requireToken(request), "publish", target);
    const placement = {
      publicTree: this.app.ports.tree,
      privateTree: (await this.privateRegistry({ create: false }))?.context.ports.tree,
      privateNamespaces: await this.namespaces.read(),
      isNewPrivate: this.settings.isClosed,
    };
    const isPrivate = await belongsInPrivate(placement, target);
    return { actor, ports: isPrivate ? (await this.requirePrivateRegistry()).context.ports : this.app.ports };
  };

  readonly requireAdmin: Gatekeeper["requireAdmin"] = async (request) =>
    requireScope(await this.#requireToken(request), "admin", EVERYTHING);

  readonly isPrivate: Gatekeeper["isPrivate"] = (namespace) => this.namespaces.has(namespace);

  /** For the website. */
  readonly privateView = async (request: Request): Promise<PrivateView | undefined> => {
    const principal = await this.identify(request).catch(ignoreRefusal);
    const site = principal && (await this.privateRegistry({ create: false }))?.site;
    if (!principal || !site) return undefined;
    if (permits(principal, "read", EVERYTHING)) return { site };
    return { site, within: principal.grants.flatMap(({ targets }) => targets) };
  };

  async requirePrivateRegistry(): Promise<PrivateRegistry> {
    const registry = await this.privateRegistry({ create: true });
    if (registry) return registry;
    throw new RegistryError("conflict", "This deployment has no storage for private packages. See docs/private.md.");
  }

  /** Another site can make a browser send its cookie, so a cookie never changes anything. */
  #requireToken(request: Request): Promise<Principal> {
    return this.requireKnown(bearerOf(request) === undefined ? new Request(request.url) : request);
  }

  async #identify(request: Request): Promise<Principal | undefined> {
    const [bearer, session] = [bearerOf(request), this.sessionSecret(request)];
    if (bearer === undefined && session === undefined) return undefined;
    const authenticator = await this.authenticator();
    if (bearer === undefined) {
      const credential = await authenticator
        .credential(session ?? "", ["session", "token", "login"])
        .catch(ignoreRefusal);
      return credential && authenticator.principalOf(credential);
    }
    const found = await authenticator.bearer(bearer);
    if ("actor" in found) return found;
    this.#foreign.set(request, found.whyForeign);
    return undefined;
  }
}

function bearerOf({ headers, url }: Request): string | undefined {
  const authorization = headers.get("authorization") ?? "";
  return /^Bearer +(\S.*)$/i.exec(authorization)?.[1] ?? enginePasswordOf(url, authorization);
}

export function ignoreRefusal(error: unknown): undefined {
  if (error instanceof RegistryError && error.code === "unauthenticated") return undefined;
  throw error;
}
