import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { devNull } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { listenOnLoopback } from "../servers.ts";

export interface ServedRepository {
  /** A bare repository. It is asked for at each request. */
  directory(): string;
  isPrivate?: boolean;
}

export interface GitHostOptions {
  /** What private repositories take, as USER:PASSWORD. */
  login?: string;
  /** As a proxy that does not pass `Git-Protocol` on, which leaves version 0. */
  dropsProtocolHeader?: boolean;
  /** Serves the files as they are, over git's "dumb" protocol. */
  isStatic?: boolean;
}

export type GitHost = Awaited<ReturnType<typeof startGitHost>>;

/** Runs `git http-backend` as a web server runs a CGI program. */
async function runBackend(incoming: IncomingMessage, outgoing: ServerResponse, variables: object): Promise<void> {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_HTTP_EXPORT_ALL: "1",
    REQUEST_METHOD: incoming.method,
    CONTENT_TYPE: incoming.headers["content-type"],
    HTTP_CONTENT_ENCODING: incoming.headers["content-encoding"],
    ...variables,
  };
  const child = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.on("error", () => undefined).end(await buffer(incoming));
  const output = await buffer(child.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.toString("latin1", 0, end).split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  outgoing.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
}

/** A plain git host on loopback. A repository answers at exactly its path, with `.git` only if the path has that. */
export async function startGitHost(options: GitHostOptions = {}) {
  const { login = "x-token-auth:git-token", dropsProtocolHeader, isStatic } = options;
  const repositories = new Map<string, ServedRepository>();
  /** From one path to another, with a 301. */
  const moved = new Map<string, string>();

  async function answer(incoming: IncomingMessage, outgoing: ServerResponse): Promise<unknown> {
    const { pathname, search } = new URL(incoming.url ?? "", "http://127.0.0.1");
    const [, path = "", rest = ""] = /^\/(.+?)(\/(?:git-upload-pack|info\/.+|objects\/.+|HEAD))$/.exec(pathname) ?? [];
    const repository = repositories.get(path);
    if (!repository && moved.has(path))
      return outgoing.writeHead(301, { location: `/${moved.get(path)}${rest}${search}` }).end();
    if (!repository) return outgoing.writeHead(404).end();
    if (repository.isPrivate && incoming.headers.authorization !== `Basic ${btoa(login)}`)
      return outgoing.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    const file = join(repository.directory(), rest);
    if (isStatic) return existsSync(file) ? outgoing.end(readFileSync(file)) : outgoing.writeHead(404).end();
    return runBackend(incoming, outgoing, {
      GIT_PROJECT_ROOT: repository.directory(),
      PATH_INFO: rest,
      QUERY_STRING: search.slice(1),
      GIT_PROTOCOL: dropsProtocolHeader ? undefined : incoming.headers["git-protocol"],
    });
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    answer(incoming, outgoing).catch((error) => outgoing.destroy(error));
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  return { url, repositories, moved, close: () => server.close().closeAllConnections() };
}
