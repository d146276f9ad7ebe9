import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { bytes, text } from "../replies.ts";
import { listenOnLoopback } from "../servers.ts";
import { answerApi } from "./api.ts";
import type { Call, Caller, LoggedRequest, Site } from "./context.ts";
import { Limits } from "./limits.ts";
import { Model, Project, type ProjectOptions } from "./model.ts";
import { answerGit, answerWeb, GIT_PATH } from "./web.ts";

export interface GitLabOptions {
  /** A member's of every project. Any other is refused. */
  token?: string;
  /** As in https://example.com/gitlab. */
  prefix?: string;
}

export type GitLab = Awaited<ReturnType<typeof startGitLab>>;

/** Git takes a token only as the password of Basic authentication, and the API only as a bearer or PRIVATE-TOKEN. */
function callerOf(headers: IncomingHttpHeaders, kind: LoggedRequest["kind"], token: string): Caller {
  const [scheme, value = ""] = headers.authorization?.split(" ") ?? [];
  const password =
    scheme === "Basic"
      ? Buffer.from(value, "base64")
          .toString()
          .replace(/^[^:]+:/, "")
      : undefined;
  const given = kind === "git" ? password : scheme === "Bearer" ? value : headers["private-token"];
  return given === undefined ? "anonymous" : given === token ? "member" : "bad-token";
}

function answerStorage({ site, logged }: Call): Response {
  // A signed URL takes no other credentials.
  if (logged.authorized) return text("Only one auth mechanism allowed", 400);
  const content = site.stored.get(logged.path);
  return content === undefined ? text("NoSuchKey", 404) : bytes(content, "application/octet-stream");
}

const ANSWERS = { api: answerApi, git: answerGit, web: answerWeb, storage: answerStorage };

function kindOf(path: string): LoggedRequest["kind"] {
  return path.startsWith("/api/") ? "api" : GIT_PATH.test(path) ? "git" : "web";
}

/** Starts a GitLab on loopback: the API, git and downloads, with object storage on a second port. */
export async function startGitLab({ token = "glpat-stand-in", prefix = "" }: GitLabOptions = {}) {
  const model = new Model(await mkdtemp(join(tmpdir(), "gitlab-")));
  const site: Site = { storageUrl: "", model, limits: new Limits(), stored: new Map() };
  const requests: LoggedRequest[] = [];
  const overrides = new Set<(request: LoggedRequest) => Response | undefined>();

  async function answer(incoming: IncomingMessage, isStorage: boolean): Promise<Response> {
    const { method = "GET", headers } = incoming;
    const url = new URL(`http://127.0.0.1:${incoming.socket.localPort}${incoming.url}`);
    if (!isStorage && !url.pathname.startsWith(`${prefix}/`)) return text("Not Found", 404);
    const path = url.pathname.slice(isStorage ? 0 : prefix.length);
    const kind = isStorage ? "storage" : kindOf(path);
    const authorized = "authorization" in headers || "private-token" in headers;
    const logged: LoggedRequest = { kind, method, path, query: url.search, status: 0, authorized };
    requests.push(logged);
    const received = await buffer(incoming);
    const body = headers["content-encoding"] === "gzip" ? gunzipSync(received) : received;
    const response =
      [...overrides].map((override) => override(logged)).find(Boolean) ??
      (await ANSWERS[kind]({ site, caller: callerOf(headers, kind, token), url, headers, body, logged }));
    logged.status = response.status;
    return response;
  }

  const servers = [false, true].map((isStorage) =>
    createServer({ keepAliveTimeout: 0 }, async (incoming, outgoing) => {
      const response = await answer(incoming, isStorage).catch((error) => text(`GitLab stand-in: ${error}`, 500));
      const body = Buffer.from(await response.arrayBuffer());
      outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(body);
    }),
  );
  const [port, storagePort] = await Promise.all(servers.map(listenOnLoopback));
  model.url = `http://127.0.0.1:${port}${prefix}`;
  site.storageUrl = `http://127.0.0.1:${storagePort}`;

  return {
    url: model.url,
    token,
    env: { TOFU_REGISTRY_FORGE: `gitlab=${model.url}`, TOFU_REGISTRY_GITLAB_TOKEN: token },
    createProject: (fullPath: string, options: ProjectOptions = {}) => new Project(model, fullPath, options),
    limits: site.limits,
    requests,
    resetRequests: () => void requests.splice(0),
    /** Each is asked before the routes, and may answer in their place. */
    overrides,

    async close(): Promise<void> {
      for (const server of servers) server.close().closeAllConnections();
      await rm(model.directory, { recursive: true, force: true });
    },
  };
}
