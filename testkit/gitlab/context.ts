import type { IncomingHttpHeaders } from "node:http";
import { redirect } from "../replies.ts";
import type { Limits } from "./limits.ts";
import type { Access, Content, Model, Project } from "./model.ts";

export interface LoggedRequest {
  kind: "api" | "git" | "web" | "storage";
  method: string;
  /** As sent, without the site's own path and the query string. */
  path: string;
  query: string;
  status: number;
  /** Whether a token arrived, valid or not. */
  authorized: boolean;
  /** An API route's path as GitLab's OpenAPI description spells it. */
  operation?: string;
  /** An API route's answer in JSON. */
  reply?: unknown;
}

export interface Site {
  storageUrl: string;
  model: Model;
  limits: Limits;
  /** What object storage holds, by path. */
  stored: Map<string, Content>;
}

/** The token is a member's of every project. */
export type Caller = "anonymous" | "member" | "bad-token";

export interface Call {
  site: Site;
  caller: Caller;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
  logged: LoggedRequest;
}

export function mayRead({ caller }: Call, project: Project, feature: Access = "enabled"): boolean {
  return caller === "member" || (project.visibility === "public" && feature === "enabled");
}

/** As on gitlab.com, files come from object storage on another origin. */
export function redirectToStorage({ site }: Call, content: Content): Response {
  const path = `/objects/${site.model.nextId()}`;
  site.stored.set(path, content);
  return redirect(`${site.storageUrl}${path}?signature=stand-in`, 302);
}
