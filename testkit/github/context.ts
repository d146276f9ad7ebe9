import type { Context, Hono } from "hono";
import { json } from "../replies.ts";
import type { Limits } from "./limits.ts";
import type { Model } from "./model.ts";
import type { SchemaCheck } from "./schema-check.ts";
import type { Caller, Tokens } from "./tokens.ts";
import type { Users } from "./users.ts";

export type RequestKind = "rest" | "graphql" | "git" | "download" | "storage";

export interface LoggedRequest {
  kind: RequestKind;
  method: string;
  /** As sent, without the query string. */
  path: string;
  query: string;
  /** 0 until an answer is sent. */
  status: number;
  /** Whether an Authorization header arrived, valid or not. */
  authorized: boolean;
  /** What the request took from its quota. */
  points: number;
}

/** What the listener knows about a request before any route sees it. */
export interface Exchange {
  logged: LoggedRequest;
  caller: Caller;
  /** Already decompressed. */
  body: Buffer;
  /** Lower-case names of the repositories that a fault makes fail in GraphQL. */
  failingRepos: string[];
}

export interface Site {
  url: string;
  apiUrl: string;
  storageUrl: string;
  model: Model;
  tokens: Tokens;
  users: Users;
  limits: Limits;
  schemaCheck: SchemaCheck | undefined;
  /** As an Enterprise Server in private mode: nothing answers without a token, and no token opens a web address. */
  privateMode?: boolean;
  /** Anonymous git gets the 401 that a missing repository gets. */
  throttlesGit?: boolean;
}

export type AppEnv = { Bindings: Exchange };
export type App = Hono<AppEnv>;
export type RouteContext = Context<AppEnv>;

export const hasToken = (c: RouteContext): boolean => c.env.caller === "token";

export const apiError = (status: number, message: string, headers: Record<string, string> = {}): Response =>
  json({ message, documentation_url: "https://docs.github.com/rest", status: String(status) }, status, headers);

export const notFound = (): Response => apiError(404, "Not Found");
