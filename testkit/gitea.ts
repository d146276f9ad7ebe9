import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import pRetry from "p-retry";
import { runGit } from "./git/run-git.ts";
import { launch, whenPrinted } from "./processes.ts";
import { freePort } from "./servers.ts";
import { findTool } from "./tools.ts";

const ADMIN = { name: "keeper", password: "not-a-secret-1A" };
const ALL_REFS = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"];
const WEBHOOK_EVENTS = ["push", "create", "delete", "release", "repository"];
const READ_SCOPES = ["read:repository", "read:organization", "read:user"];

export interface GiteaOptions {
  /** The URL that it gives as its own, if a proxy stands in front of it. */
  publicUrl?: string;
  /** Added to app.ini, such as "[service]\nREQUIRE_SIGNIN_VIEW = true". */
  settings?: string;
}

/** It asks no other host for anything, and sends webhooks only to loopback. */
function configuration(folder: string, port: number, { publicUrl, settings = "" }: GiteaOptions) {
  return `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${publicUrl ?? `http://127.0.0.1:${port}`}/
LOCAL_ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[repository]
ROOT = ${join(folder, "repositories")}
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[actions]
ENABLED = false
[packages]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
; A release can be made as soon as a push has returned.
[queue.push_update]
TYPE = immediate
[i18n]
LANGS = en-US
NAMES = English
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Info
logger.router.MODE =
${settings}
`;
}

export type Gitea = Awaited<ReturnType<typeof startGitea>>;
export type GiteaRepository = Awaited<ReturnType<Gitea["createRepository"]>>;

/** A real Gitea on loopback, with an empty database. The caller stops it. */
export async function startGitea(options: GiteaOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), "registry-gitea-"));
  const port = await freePort();
  const direct = `http://127.0.0.1:${port}`;
  const url = options.publicUrl ?? direct;
  writeFileSync(join(folder, "app.ini"), configuration(folder, port, options));
  const env = { HOME: folder, USER: userInfo().username };
  const server = launch(findTool("gitea") ?? "gitea", ["web", "--config", join(folder, "app.ini")], { env });
  server.child.on("close", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

  /** Calls the API as its admin, and throws unless that succeeds. */
  async function api(method: string, path: string, content?: object) {
    const isJson = content !== undefined && !(content instanceof FormData);
    const headers = {
      authorization: `Basic ${btoa(`${ADMIN.name}:${ADMIN.password}`)}`,
      ...(isJson && { "content-type": "application/json" }),
    };
    const body = isJson ? JSON.stringify(content) : (content as FormData | undefined);
    const response = await fetch(`${direct}/api/v1${path}`, { method, headers, body });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${response.status} to ${method} ${path}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  async function createToken(scopes: string[]): Promise<string> {
    return (await api("POST", `/users/${ADMIN.name}/tokens`, { name: crypto.randomUUID(), scopes })).sha1;
  }

  /** The first to sign up is the admin, which spares starting the program a second time. Returns a token. */
  async function signUp() {
    await whenPrinted(server, "Starting new Web server");
    // It says so just before it listens.
    await pRetry(() => fetch(`${direct}/api/healthz`, { method: "HEAD" }), { retries: 200, minTimeout: 25, factor: 1 });
    const { name, password } = ADMIN;
    const form = new URLSearchParams({ user_name: name, email: `${name}@example.test`, password, retype: password });
    await fetch(`${direct}/user/sign_up`, { method: "POST", body: form, redirect: "manual" });
    return createToken(READ_SCOPES);
  }

  const token = await signUp().catch(async (error) => {
    await server.kill();
    throw error;
  });

  const organisations = new Map<string, Promise<unknown>>([[ADMIN.name, Promise.resolve()]]);
  /** Does nothing if it exists. */
  async function createOrganisation(username: string, visibility: "public" | "limited" | "private" = "public") {
    if (!organisations.has(username)) organisations.set(username, api("POST", "/orgs", { username, visibility }));
    await organisations.get(username);
  }

  /** Also creates its organisation. */
  async function createRepository(fullName: string, settings: { private?: boolean; [field: string]: unknown } = {}) {
    const [owner = "", name] = fullName.split("/");
    await createOrganisation(owner);
    const where = owner === ADMIN.name ? "/user/repos" : `/orgs/${owner}/repos`;
    const { id } = await api("POST", where, { name, default_branch: "main", ...settings });
    let current = fullName;
    const call = (method: string, path: string, content?: object) => api(method, `/repos/${current}${path}`, content);

    return {
      id: id as number,
      get url() {
        return `${url}/${current}`;
      },
      api: call,
      /** Makes its branches and tags those of a local repository, or pushes only these refspecs. */
      async push(from: string, refspecs = ALL_REFS) {
        // It starts Gitea's program once for each tag, and only guards pull requests' refs.
        rmSync(join(folder, "repositories", `${current.toLowerCase()}.git`, "hooks/update"), { force: true });
        const remote = `http://${ADMIN.name}:${ADMIN.password}@127.0.0.1:${port}/${current}.git`;
        await runGit(["-C", from, "push", "--quiet", "--force", "--prune", remote, ...refspecs]);
      },
      /** As `push`, without the second that Gitea's hooks take, and so without webhooks. It needs `auto_init: true`. */
      async copyFrom(from: string) {
        const directory = join(folder, "repositories", `${current.toLowerCase()}.git`);
        const flags = ["--quiet", "--force", "--prune", "--no-auto-gc", "--update-shallow"];
        await runGit(["-C", directory, "fetch", ...flags, from, ...ALL_REFS]);
      },
      /** Gitea makes the tag on the default branch if there is none. */
      async release(tag: string, assets: Record<string, string | Uint8Array> = {}, { draft = false } = {}) {
        const { id } = await call("POST", "/releases", { tag_name: tag, name: tag, draft });
        const path = `/releases/${id}`;
        /** A name may be given twice. Returns the asset's id. */
        async function upload(name: string, content: string | Uint8Array): Promise<number> {
          const form = new FormData();
          form.set("attachment", new Blob([Buffer.from(content)]), name);
          return (await call("POST", `${path}/assets?name=${encodeURIComponent(name)}`, form)).id;
        }
        for (const [name, content] of Object.entries(assets)) await upload(name, content);
        return {
          upload,
          /** The oldest of that name. */
          async deleteAsset(name: string) {
            const all: { id: number; name: string }[] = await call("GET", `${path}/assets`);
            const ids = all.filter((asset) => asset.name === name).map(({ id }) => id);
            await call("DELETE", `${path}/assets/${Math.min(...ids)}`);
          },
          publish: () => call("PATCH", path, { draft: false }),
          delete: () => call("DELETE", path),
        };
      },
      addWebhook: (to: string, secret: string, { events = WEBHOOK_EVENTS, contentType = "json" } = {}) =>
        call("POST", "/hooks", {
          type: "gitea",
          active: true,
          events,
          config: { url: to, secret, content_type: contentType },
        }),
      async rename(name: string) {
        current = (await call("PATCH", "", { name })).full_name;
      },
      async transfer(owner: string) {
        await createOrganisation(owner);
        current = (await call("POST", "/transfer", { new_owner: owner })).full_name;
      },
      setPrivate: (isPrivate: boolean) => call("PATCH", "", { private: isPrivate }),
      delete: () => call("DELETE", ""),
    };
  }

  return {
    url,
    /** Where it listens, which is `url` unless a proxy stands in front of it. */
    direct,
    /** It may read every repository, and change none. */
    token,
    admin: ADMIN.name,
    api,
    createToken,
    createOrganisation,
    createRepository,
    output: server.output,
    stop: server.kill,
  };
}
