import type { Context } from "hono";
import type * as z from "zod";
import type { Grant, Principal } from "../domain/access/grants.ts";
import type { Partition } from "../ports/partition.ts";
import type { Document } from "./answer.ts";
import type { RequestMetrics } from "./metrics.ts";

/** Who may call a route. */
export type Permission =
  /** Anyone, even in a closed registry. The answer must not depend on what the registry holds. */
  | "none"
  /** Anyone in an open registry. A closed one, and a private package, need the scope `read` on the target. */
  | "read"
  /** Anyone with a valid credential. */
  | "authenticated"
  /** A person who signed in with GitHub, or a GitHub Actions job. The handler asks GitHub what they own. */
  | "author"
  /** A token with that scope on the target. A cookie never counts. */
  | "publish"
  | "admin"
  /** An admin of anything. The handler keeps them within their grants. */
  | "any-admin"
  /** The same for the scope `approve`, which every admin has. */
  | "any-reviewer"
  /** As `read`. The scope `metrics` opens it too, and is needed under `/private`. */
  | "metrics";

export type Credential = "session" | "actions" | "token" | "admin";

/** A route's entry in the OpenAPI description. */
export interface Operation {
  id: string;
  summary: string;
  /** Only where it takes fewer than its permission does. */
  credentials?: readonly Credential[];
  query?: z.ZodObject;
  json?: z.ZodType;
  /** The media type of a body that is a file. */
  file?: string;
  /** By status: what it means, and its JSON's schema or its media type. Default: 204. Failures are left out. */
  answers?: Record<number, [meaning: string, body?: z.ZodType | string]>;
}

/** What the guard enforces before a route's handler runs, and how the answer is treated. */
export interface Declaration {
  /** What it is about. The parameters `:namespace`, `:name` and `:system` say which one. */
  target: "provider" | "module" | "namespace" | "registry";
  permission: Permission;
  /** The private partition answers it too: for a private target, and for an admin under `/private`. */
  isPartitioned?: true;
  /** Its handler shows only `viewsFor` the caller, so in a closed registry any grant to read opens it. */
  isFiltered?: true;
  /** Its handler may `restrict` the answer, so the caller is identified as for a partitioned route. */
  mayRestrict?: true;
  /** Clients send no token for a `file`, so an answer that `names-files` signs its links where permission is needed. */
  links?: "names-files" | "file";
  /** Its errors are pages. A `form` page holds a CSRF token, so it is neither stored nor compressed. */
  page?: "site" | "form";
  /** Its text is compressed, as a `site` page's is. */
  isCompressed?: true;
  /** It gives way to the protocols. Every page and API route does without saying so. */
  isPaced?: true;
  /** The largest form that may be posted to it, in bytes. */
  formLimit?: number;
  /** Takes a token as the password of Basic authentication too. */
  takesPassword?: true;
  /** Why the operator's settings turn it off, if they do. It then answers 404 with this message. */
  off?: string;
  /** Every route under /api/v1 has one. */
  api?: Operation;
}

/** What the guard found out about a request. */
export interface Call {
  /** The one that holds the target, if the caller may see it there. Otherwise the public one. */
  partition: Partition;
  principal?: Principal;
  /** What was posted to a form page, from one of this registry's own pages. */
  form?: FormData;
  isClosed: boolean;
  /** Whether the URL has this registry's signature, which stands for permission to read that one file. */
  isSigned: boolean;
  /** Says that the answer is for this caller alone: it is not stored, and its links are signed. Not for `cached` answers. */
  restrict(): void;
  requestMetrics: Record<"public" | "private", RequestMetrics>;
  /** Answers from the cache, where this caller may use it, or else with what `produce` returns. */
  cached(produce: () => Promise<Document>): Promise<Response>;
}

/** Who reads a page, for its header and for the links that it offers. */
export interface Viewer {
  /** Absent unless they are signed in. */
  name?: string;
  grants: readonly Grant[];
  /** False in a closed registry, unless they may read all of it. */
  maySubmit: boolean;
  /** Whether they administer or review anything. */
  isAdmin: boolean;
  /** Whether the authors' forms are on, and open to them. */
  hasAuthorForms: boolean;
  /** The page that was asked for, or the one whose form was sent. */
  retryUrl?: string;
}

/** A page that still lacks its header. */
export type Page = (viewer: Viewer) => Promise<Response>;

export type Handler = (context: Context, call: Call) => Response | Page | Promise<Response | Page>;

export interface Route extends Declaration {
  method: Method;
  /** As Hono spells it. */
  path: string;
  handle: Handler;
}

type Method = "GET" | "POST" | "PUT" | "DELETE";
export type RequestLine = `${Method} ${string}`;

export const API_PATH = "/api/v1";

/** The parameters that name a package. */
export const PACKAGE_PARAMS = { provider: ":namespace/:name", module: ":namespace/:name/:system" } as const;

export function route(request: RequestLine, declaration: Declaration, handle: Handler): Route {
  const [method, path] = request.split(" ") as [Method, string];
  return { ...declaration, method, path, handle };
}

/** For a route whose permission is more than `read`. */
export function principalOf({ principal }: Call): Principal {
  if (principal) return principal;
  throw new Error("The route needs a principal, and declares no permission that requires one.");
}

/** `work` returns what to send as JSON, a whole response, or nothing for 204. */
type AdminRoute = (
  request: RequestLine,
  api: Operation,
  work: (context: Context, partition: Partition, actor: string, admin: Principal) => Promise<unknown>,
) => Route;

/** Declares routes for admins whose paths start with `prefix`. */
export function adminRoutesUnder(prefix: string, declaration?: Partial<Declaration>): AdminRoute {
  return (request, api, work) =>
    route(
      request.replace(" ", ` ${prefix}`) as RequestLine,
      { target: "registry", permission: "admin", api, ...declaration },
      async (context, call) => {
        const result = await work(context, call.partition, principalOf(call).actor, principalOf(call));
        if (result instanceof Response) return result;
        return result ? context.json(result, api.answers?.[201] ? 201 : 200) : context.body(null, 204);
      },
    );
}
