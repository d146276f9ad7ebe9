import { json } from "../replies.ts";
import { sha256 } from "../sha256.ts";
import { type App, apiError, hasToken, notFound, type RouteContext, type Site } from "./context.ts";
import { restLimitExceeded } from "./limits.ts";
import type { Repository } from "./repository.ts";

export const REST_PREFIX = "/api/v3";

type Answer = Response | Promise<Response>;

interface RouteOptions {
  /** The route spends no quota. */
  free?: boolean;
  /** The route checks the Authorization header itself. */
  ownAuth?: boolean;
}

/** Refs and tags may hold slashes. */
const toPattern = (template: string) =>
  template.replace(/\{(\w+)\}/g, (_, name) => (name === "ref" || name === "tag" ? `:${name}{.+}` : `:${name}`));

/** Adds routes by their OpenAPI names, with what all of them share: tokens, quota, ETags and the schema check. */
export class RestRouter {
  readonly #app: App;
  readonly #site: Site;

  constructor(app: App, site: Site) {
    this.#app = app;
    this.#site = site;
  }

  route(operation: string, handler: (c: RouteContext) => Answer, options: RouteOptions = {}): void {
    this.#add(operation, operation, handler, options);
  }

  /** A GET under both /repos/{owner}/{repo} and /repositories/{id}. */
  repoRoute(suffix: string, handler: (c: RouteContext, repo: Repository) => Answer): void {
    const { model } = this.#site;
    const operation = `GET /repos/{owner}/{repo}${suffix}`;
    const answer = (c: RouteContext, repo: Repository | undefined, moved = false) => {
      if (!repo || (repo.private && !hasToken(c))) return notFound();
      if (repo.blocked) return apiError(451, "Repository access blocked");
      if (!moved) return handler(c, repo);
      const url = `${this.#site.apiUrl}${pathById(c, repo)}${c.env.logged.query}`;
      return json({ message: "Moved Permanently", url }, 301, { location: url });
    };
    this.route(operation, (c) => {
      const found = model.findRepo(`${c.req.param("owner")}/${c.req.param("repo")}`);
      return answer(c, found?.repo, found?.moved);
    });
    this.#add(operation, `GET /repositories/{id}${suffix}`, (c) =>
      answer(c, model.repoById(Number(c.req.param("id")))),
    );
  }

  /** One page of `items`, with its Link header. */
  page<T>(c: RouteContext, items: T[], shape: (item: T) => unknown, repo?: Repository): Response {
    const { page, size, offset } = pageRequested(c);
    const last = Math.max(1, Math.ceil(items.length / size));
    const url = new URL(repo ? `${this.#site.apiUrl}${pathById(c, repo)}${c.env.logged.query}` : c.req.url);
    const relations = { ...(page < last && { next: page + 1, last }), ...(page > 1 && { prev: page - 1, first: 1 }) };
    const link = Object.entries(relations).map(([relation, number]) => {
      url.searchParams.set("page", String(number));
      return `<${url}>; rel="${relation}"`;
    });
    return json(items.slice(offset, offset + size).map(shape), 200, link.length > 0 ? { link: link.join(", ") } : {});
  }

  #add(operation: string, address: string, handler: (c: RouteContext) => Answer, options: RouteOptions = {}): void {
    const [method = "", template = ""] = address.split(" ");
    this.#app.on(method, REST_PREFIX + toPattern(template), async (c) => {
      if (c.env.caller === "bad-credentials" && !options.ownAuth) return apiError(401, "Bad credentials");
      const quota = this.#site.limits.quotaFor(c.env);
      if (!options.free) {
        if (!quota.spend(1)) return restLimitExceeded(quota);
        c.env.logged.points = 1;
      }
      const response = await handler(c);
      if (!response.headers.get("content-type")?.startsWith("application/json")) return response;

      const body = await response.text();
      const { status, headers } = response;
      this.#site.schemaCheck?.check(operation, status, JSON.parse(body));
      if (method === "GET" && status === 200) {
        const tag = `"${sha256(body)}"`;
        headers.set("etag", `W/${tag}`);
        if (c.req.header("if-none-match")?.includes(tag)) {
          if (hasToken(c)) {
            quota.refund(c.env.logged.points);
            c.env.logged.points = 0;
          }
          return new Response(null, { status: 304, headers: { etag: `W/${tag}` } });
        }
      }
      return new Response(body, { status, headers });
    });
  }
}

export function pageRequested(c: RouteContext): { page: number; size: number; offset: number } {
  const positive = (name: string, fallback: number) => Math.max(0, Math.floor(Number(c.req.query(name)))) || fallback;
  const page = positive("page", 1);
  const size = Math.min(100, positive("per_page", 30));
  return { page, size, offset: (page - 1) * size };
}

function pathById(c: RouteContext, repo: Repository): string {
  return c.env.logged.path.slice(REST_PREFIX.length).replace(/^\/repos\/[^/]+\/[^/]+/, `/repositories/${repo.id}`);
}
