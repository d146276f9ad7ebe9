import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { request as send } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { runProgram } from "../../cli/program.ts";
import { output } from "../../node/output.ts";
import { folderWith } from "../../testkit/files.ts";
import { OAUTH_APP } from "../../testkit/github/oauth.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 as sha256Of } from "../../testkit/sha256.ts";
import { requireToken, type Site, startSite, tarball, UP } from "../mirror/support.ts";
import { uploader } from "../publish/support.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type World } from "../support/world.ts";
import { operationRequests, pageRequests } from "./admin-requests.ts";
import { ADMIN_TOKEN, apiOf, moduleArchive } from "./support.ts";
import { createVisitor } from "./visitor.ts";

// Two servers differ only in that one holds private packages. To a caller without permission they must be the
// same server, on every route. The routes are those that the app declares, so a new one is walked unasked.

const seen = vi.hoisted(() => ({ stop: new AbortController() }));
vi.mock("../../node/signals.ts", () => ({ interruptSignal: () => seen.stop.signal }));

const PUBLIC_URL = "https://registry.example.test";
const UPSTREAM_TOKEN = "the-upstream-s-token";
const CONTENT = "The zanzibar plans";
const [OPEN_UPSTREAM, FAR] = ["open.example.test", "far.example.test"];
/** Each is a provider and a module. `host` is the name under which a mirror would have it. */
const SECRETS = {
  inPrivateNamespace: { namespace: "acme", name: "secret", host: OPEN_UPSTREAM },
  besidePublicOnes: { namespace: "open", name: "hidden", host: OPEN_UPSTREAM },
  moved: { namespace: "moved", name: "former", host: OPEN_UPSTREAM },
  mirrored: { namespace: "corp", name: "pulled", host: UP },
  imported: { namespace: "ship", name: "carried", host: FAR },
};
type Secret = typeof SECRETS.moved;

const UNKNOWN_CALLER = /^(a stranger's|an unknown|an expired) token$/;

async function serveHere(data: string, flags: string[]) {
  const said = vi.mocked(output.info).mock.calls;
  const from = said.length;
  const args = ["--port", "0", "--data", data, "--public-url", PUBLIC_URL, "--docs-budget", "0", ...flags];
  setMaxListeners(0, seen.stop.signal);
  const [stop, finished] = [seen.stop, runProgram(["serve", ...args])];
  onTestFinished(() => {
    stop.abort();
    return finished;
  });
  await eventually(() => expect(said.slice(from).join()).toContain("Ready, with"));
  return said.slice(from).find(([, fields]) => fields?.url)?.[1]?.url as string;
}

async function declaredRoutes() {
  const { app } = await registryInProcess({ variables: process.env, flags: { publicUrl: PUBLIC_URL } });
  const declared = (await app.router.routes()).map(({ method, path }) => `${method} ${path}`);
  return [...declared, "GET /*", "POST /*", "GET /private/*"];
}

function pathsOf(pattern: string, secret: Secret, sha256: string) {
  const values: Record<string, string[]> = {
    namespace: [secret.namespace],
    name: [secret.name],
    system: ["aws"],
    version: ["1.0.0", "versions"],
    os: ["linux"],
    arch: ["amd64"],
    sha256: [sha256],
    host: [secret.host],
    document: ["index.json", "1.0.0.json"],
    file: ["linux_amd64.zip", "SHA256SUMS", "archive.tar.gz", "pending-0"],
    key: ["0123456789ABCDEF"],
    asset: ["site.css"],
    rest: ["1.0.0", "versions", "status", "1.0.0/docs"],
    source: ["github"],
    id: ["1"],
    action: ["crawl"],
    "*": [`v1/modules/${secret.namespace}/${secret.name}/aws/no/such/route`],
  };
  let paths = [""];
  for (const segment of pattern.split("/").slice(1)) {
    const parameter = /^:(\w+)/.exec(segment)?.[1] ?? (segment === "*" ? "*" : undefined);
    const choices = parameter ? values[parameter] : [segment];
    // With a guessed value, a route could pass by answering 404 on both servers.
    if (!choices) throw new Error(`Add values for :${parameter} of ${pattern}, with which it finds something.`);
    paths = paths.flatMap((path) => choices.map((choice) => `${path}/${choice}`));
  }
  return paths;
}

/** All of an answer but what differs between any two servers: times, loads and random secrets. */
async function answerOf(url: string, options: object) {
  const { statusCode, headers, body } = await send(url, options);
  const { date, connection, "keep-alive": _, "content-length": length, ...others } = headers;
  return `${statusCode} ${Object.entries(others).join("\n")}\n${await body.text()}`
    .replace(/^tofu_registry_(http_|resident_|\w*_age_|crawl_lag_).*\n/gm, "")
    .replace(/(state|nonce|code_challenge|_flow|sign[-_]in|expires|signature)=[\w%.-]+/g, "$1")
    .replace(/\d+ \w+ ago|just now|in \d+ seconds|,?"last_used":"[^"]*"|"Last used">.*?<\/td>/g, "");
}

/** All that a write could change. Blobs are left out, since docs are stored there as they are read. */
function storedIn(data: string) {
  const paths = readdirSync(data, { recursive: true }).map(String).sort();
  const files = paths.filter(
    (path) => statSync(join(data, path)).isFile() && !/\.db\b|snapshot|signing-key|blobs|permanent/.test(path),
  );
  const tables = ["audit_events", "trust_rules", "private_namespaces", "submissions", "crawl_requests"];
  const rows = paths
    .filter((path) => path.endsWith("state.db"))
    .map((path) => {
      const database = new Database(join(data, path), { readonly: true });
      const queries = [...tables.map((table) => `SELECT * FROM ${table}`), "SELECT hash, content FROM credentials"];
      const found = queries.map((query) => database.prepare(query).all());
      database.close();
      return found;
    });
  return {
    rows,
    files: files.map(
      (path) =>
        `${path} ${createHash("sha256")
          .update(readFileSync(join(data, path)))
          .digest("hex")}`,
    ),
  };
}

async function offer(site: Site, { namespace, name }: Secret) {
  site.provider(`${namespace}/${name}`, "1.0.0", { platforms: ["linux_amd64"], signer: createSigner() });
  site.files.set("/module.tgz", await tarball({ "main.tf": "", "README.md": `${CONTENT} of ${name}` }));
  site.module(`${namespace}/${name}/aws`, "1.0.0", "/module.tgz");
  requireToken(site, UPSTREAM_TOKEN);
}

async function importBundle(world: World) {
  const [site, { namespace, name }] = [await startSite(), SECRETS.imported];
  await offer(site, SECRETS.imported);
  const source = `${FAR}/${namespace}/${name}`;
  const folder = folderWith({
    "main.tf": `terraform {\nrequired_providers {\np = { source = "${source}" }\n}\n}\nmodule "m" { source = "${source}/aws" }\n`,
  });
  const flags = ["--platform", "linux_amd64", "--output", join(folder, "bundle"), "--registry", `${FAR}=${site.url}`];
  const created = await world.run(["bundle", "create", folder, ...flags], {
    env: { TF_TOKEN_far_example_test: UPSTREAM_TOKEN },
  });
  expect(created.code, created.output).toBe(0);
  await world.ok("bundle", "import", join(folder, "bundle"));
}

/** Uploads in public, moves, and then brings the old files back as `git checkout` would. */
async function publishAndMove(world: World, url: string) {
  const [{ module, provider }, { namespace, name }] = [
    uploader((path, init) => fetch(url + path, init), ADMIN_TOKEN),
    SECRETS.moved,
  ];
  const assets = providerAssets({
    repository: `terraform-provider-${name}`,
    version: "1.0.0",
    platforms: ["linux_amd64"],
  });
  expect(await provider(`${namespace}/${name}`, "1.0.0", assets)).toMatchObject({ private: false });
  expect(await module(`${namespace}/${name}/aws`, "1.0.0", { "main.tf": "", "README.md": CONTENT })).toMatchObject({
    private: false,
  });
  const before = world.snapshot();
  await world.ok("private", "add", namespace, "--move");
  folderWith(before, world.data);
}

/** Fetches a package's files, and returns the hash of its module's archive. */
async function install(url: string, { namespace, name }: Secret, reader: RequestInit) {
  const get = async (link: string, init?: RequestInit) => {
    const response = await fetch(new URL(link.replace(PUBLIC_URL, ""), url), init);
    expect(response.status, link).toBe(200);
    return response;
  };
  const { download_url } = await (
    await get(`/v1/providers/${namespace}/${name}/1.0.0/download/linux/amd64`, reader)
  ).json();
  await (await get(download_url)).arrayBuffer();
  const { location } = await (await get(`/v1/modules/${namespace}/${name}/aws/1.0.0/download`, reader)).json();
  return sha256Of(new Uint8Array(await (await get(location.replace(/(?<!:)\/\/[^?]*/, ""))).arrayBuffer()));
}

async function setUp(isClosed: boolean) {
  const [world, issuer, upstream, openUpstream] = await Promise.all([
    createWarmWorld(),
    startIssuer(),
    startSite(),
    startSite(),
  ]);
  const flags = ["--upstream", `${OPEN_UPSTREAM}=${openUpstream.url}`, "--upstream", `${UP}=${upstream.url}`];
  const signIn = {
    TOFU_REGISTRY_GITHUB_CLIENT_ID: OAUTH_APP.id,
    TOFU_REGISTRY_GITHUB_CLIENT_SECRET: OAUTH_APP.secret,
    ...issuer.env,
  };
  const env = {
    ...world.env,
    ...signIn,
    TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN,
    TOFU_REGISTRY_WEBHOOK_SECRET: "secret",
    TF_TOKEN_up_example_test: UPSTREAM_TOKEN,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  vi.spyOn(output, "info").mockImplementation(() => undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  seen.stop = new AbortController();

  async function addPackages({ namespace, name }: Secret, isPrivate: boolean) {
    const description = isPrivate ? CONTENT : "For everyone";
    const repository = `terraform-provider-${name}`;
    const provider = world.github.createRepo(`${namespace}/${repository}`, { private: isPrivate, description });
    provider.release(
      "v1.0.0",
      providerAssets({ repository, version: "1.0.0", platforms: ["linux_amd64"], signer: createSigner() }),
    );
    const module = world.github.createRepo(`${namespace}/terraform-aws-${name}`, { private: isPrivate, description });
    module.commit({ "main.tf": "", "README.md": description });
    module.tag("v1.0.0");
    for (const repo of [provider, module]) await runProgram(["add", repo.fullName, "--data", world.data]);
  }
  await addPackages({ ...SECRETS.besidePublicOnes, name: "shown" }, false);

  const first = await serveHere(world.data, flags);
  const api = apiOf(first);
  const rule = { scope: "publish", targets: ["other"], kind: "group", name: "other" };
  await api.admin("POST", "rules", { ...rule, source: "gitlab-ci", issuer: issuer.url });
  await api.admin("POST", "rules", { ...rule, source: "oidc" });
  issuer.people.bob = { idToken: { groups: ["other"] } };
  const bob = createVisitor((url, init) => fetch(String(url).replace(PUBLIC_URL, first), init));
  expect((await bob.signIn(`${first}/login/oidc`, "bob")).text).toContain("publish other");
  const outsiders = {
    anonymous: {},
    "a stranger's token": bearer("ghp_forAnotherService").headers,
    "an unknown token": bearer(`tfr_${"A".repeat(43)}`).headers,
    "an expired token": bearer(await api.token("admin", undefined, { expires_in: 0.001 })).headers,
    "another namespace's publisher": bearer(await api.token("publish", ["other"])).headers,
    "a neighbour's reader": bearer(await api.token("read", ["acme/neighbour/aws", "open/shown"])).headers,
    "another namespace's admin": bearer(await api.token("admin", ["elsewhere"])).headers,
    "another namespace's reviewer": bearer(await api.token("approve", ["elsewhere"])).headers,
    "a pattern's reader": bearer(await api.token("read", ["acme-*", "*/s*x/aws"])).headers,
    "another group's job": bearer(await issuer.gitLabToken("other/app", PUBLIC_URL)).headers,
    "a job with no rule": bearer(await issuer.gitLabToken("acme/secret", PUBLIC_URL)).headers,
    "another group's person": { cookie: bob.cookie(), accept: "text/html" },
  };
  const readers = {
    "a reader": bearer(await api.token("read")).headers,
    "an admin's cookie": { cookie: `__Host-registry_access=${await api.token("admin")}` },
  };
  // A rule is pinned at its first use, which is a write.
  await fetch(`${first}/api/v1/whoami`, { headers: outsiders["another group's job"] });
  await api.admin("PUT", "namespaces/acme");
  await api.publish(ADMIN_TOKEN, "acme/neighbour/aws");
  seen.stop.abort();
  await eventually(() => expect(readdirSync(join(world.data, ".registry"))).not.toContain("state.db-wal"));

  const twin = temporaryFolder();
  cpSync(world.data, twin, { recursive: true, preserveTimestamps: true });
  for (const secret of [SECRETS.inPrivateNamespace, SECRETS.besidePublicOnes]) await addPackages(secret, true);
  await importBundle(world);
  seen.stop = new AbortController();
  const [holder, twinUrl] = [await serveHere(world.data, flags), await serveHere(twin, flags)];
  await publishAndMove(world, holder);
  await offer(upstream, SECRETS.mirrored);
  const hashes: Record<string, string> = {};
  for (const [kind, secret] of Object.entries(SECRETS))
    hashes[kind] = await eventually(() => install(holder, secret, { headers: readers["a reader"] }));
  // Or the twin's readers would fetch it too.
  for (const path of upstream.files.keys()) if (path.includes("/corp/")) upstream.files.delete(path);
  for (const url of isClosed ? [holder, twinUrl] : []) await apiOf(url).admin("PUT", "closed");
  return { data: world.data, holder, twin: twinUrl, outsiders, readers, hashes };
}

/** Aims every operation, page and form at each secret, with input that is valid. */
async function walkAdminRoutes(holder: string, twin: string, callers: Record<string, Record<string, string>>) {
  const revealing = new Set<string>();
  for (const [kind, { host, namespace, name }] of Object.entries(SECRETS)) {
    const addresses = [`${namespace}/${name}/aws`, ...(host === OPEN_UPSTREAM ? [] : [`${host}/${namespace}/${name}`])];
    const requests = addresses.flatMap((address) => [
      ...operationRequests(namespace, address),
      ...pageRequests(namespace, address),
    ]);
    for (const { path, ...init } of requests) {
      const ask = (headers: Record<string, string>) =>
        Promise.all(
          [holder, twin].map((url) => answerOf(url + path, { ...init, headers: { ...init.headers, ...headers } })),
        );
      // The others are refused before any package is looked at, so one secret is enough for them.
      const asking = Object.entries(callers).filter(
        ([caller]) => kind === "inPrivateNamespace" || /namespace's (admin|reviewer)/.test(caller),
      );
      await Promise.all(
        asking.map(async ([caller, headers]) => {
          const [answer, without] = await ask(headers);
          const request = `${init.method} ${path} by ${caller}`;
          // An admin's cookie opens the pages, and nothing else.
          if (caller === "an admin's cookie" && init.method === "GET" && path.startsWith("/admin/")) {
            if (answer !== without) revealing.add(path.replace(/\?.*/, ""));
            return expect(answer, request).toMatch(/cache-control,(private, )?no-store/);
          }
          expect(answer, request).toBe(without);
          expect(answer, request).toMatch(
            init.method === "GET" && /namespace's (admin|reviewer)/.test(caller)
              ? /^(200|40[34])/
              : /^(302|303|40[134])/,
          );
        }),
      );
    }
  }
  expect([...revealing]).toEqual(
    expect.arrayContaining(["/admin/packages", "/admin/package", "/admin/log", "/admin/actions/delete"]),
  );
}

test("a route with a parameter that the walk has no value for fails it", () => {
  expect(() => pathsOf("/v1/things/:thing", SECRETS.moved, "")).toThrow(":thing");
});

test("a route's path has the parameters that name its declared target, and a route that writes needs permission", async () => {
  const needed = { provider: ":namespace/:name", module: ":namespace/:name/:system", namespace: ":namespace" };
  const routes = await (await registryInProcess()).app.router.routes();
  const misdeclared = routes.filter(({ path, target, permission }) =>
    target === "registry" ? path.includes(":namespace") && permission !== "admin" : !path.includes(needed[target]),
  );
  expect(misdeclared).toEqual([]);
  // Each of these checks a secret of its own, or changes nothing.
  const unguarded = routes.filter(({ method, permission }) => method !== "GET" && /^(none|read)$/.test(permission));
  expect(unguarded.map(({ path }) => path).sort()).toEqual([
    "/login",
    "/logout",
    "/oauth/authorize",
    "/oauth/token",
    "/submit/*",
    "/webhooks/:source",
  ]);
});

test.each([
  { name: "with private packages among public ones", isClosed: false },
  { name: "that is closed", isClosed: true },
])(
  "no route of a registry $name leaks, or takes a write without permission",
  { timeout: 300_000 },
  async ({ isClosed }) => {
    const { data, holder, twin, outsiders, readers, hashes } = await setUp(isClosed);
    const reader = { headers: readers["a reader"] };
    for (const url of [holder, twin]) {
      const search = async () => (await fetch(`${url}/api/v1/search?q=`, reader)).json();
      await eventually(async () =>
        expect(await search()).toMatchObject({ complete: true, total: url === holder ? 13 : 3 }),
      );
    }
    const routes = await declaredRoutes();
    expect(routes).toEqual(
      expect.arrayContaining([
        "GET /metrics",
        "GET /health",
        "POST /oauth/token",
        "POST /api/v1/access/tokens",
        "GET /v1/files/:sha256/:name",
      ]),
    );

    const archive = await moduleArchive("Not wanted");
    const grab = JSON.stringify({ name: "mine", scope: "admin" });
    const requests = new Map<string, RequestInit & { path: string }>();
    for (const [method, pattern] of routes.map((route) => route.split(" "))) {
      for (const [kind, secret] of Object.entries(SECRETS)) {
        for (const plain of pathsOf(pattern, secret, hashes[kind])) {
          const path = plain.endsWith("search")
            ? `${plain}?q=${secret.name}`
            : method === "PUT"
              ? plain.replace("1.0.0", "2.0.0")
              : plain;
          requests.set(`${method} ${path}`, {
            method,
            path,
            body: method === "GET" ? undefined : method === "PUT" ? archive : grab,
          });
        }
      }
    }
    for (const path of [
      "/v1/modules/ACME/Secret/aws/versions/",
      "/v1/modules/%61cme/secret/aws/versions",
      "/search?q=zanzibar",
    ]) {
      for (const method of ["GET", "HEAD"]) requests.set(`${method} ${path}`, { method, path });
    }

    // Why a package is private matters only once a caller is known. Each route still meets every caller.
    const callersFor = (path: string) =>
      Object.entries(outsiders).filter(
        ([caller]) => !/\/(open|moved|ship)\b/.test(path) || !UNKNOWN_CALLER.test(caller),
      );

    const before = storedIn(data);
    await walkAdminRoutes(holder, twin, { ...outsiders, ...readers });
    const revealing: string[] = [];
    for (const [request, { path, ...init }] of requests) {
      const ask = (url: string, headers: Record<string, string>) => answerOf(url + path, { ...init, headers });
      // Those with permission come first, so that any cache is full when the others come.
      for (const [caller, headers] of Object.entries(readers).slice(0, init.method === "GET" ? 1 : undefined)) {
        const [answer, without] = await Promise.all([ask(holder, headers), ask(twin, headers)]);
        if (answer === without || path === "/account") continue;
        revealing.push(request);
        expect(answer, `${request} by ${caller}`).toMatch(/cache-control,(private|no-store)/m);
      }
      await Promise.all(
        callersFor(path).map(async ([caller, headers]) => {
          const [answer, without] = await Promise.all([ask(holder, headers), ask(twin, headers)]);
          expect(answer, `${request} by ${caller}`).toBe(without);
          expect(answer, `${request} by ${caller}`).not.toMatch(/^500/);
          if (isClosed && caller === "anonymous" && /^2/.test(answer)) {
            expect(path).toMatch(/^\/(\.well-known\/terraform\.json|healthz|readyz|login|assets\/site\.css)$/);
          }
        }),
      );
    }
    expect(storedIn(data)).toEqual(before);
    expect(readdirSync(data, { recursive: true }).join()).not.toContain(
      createHash("sha256").update(archive).digest("hex"),
    );

    // The walk does reach the secrets: whoever has permission sees a difference.
    expect(revealing).toEqual(
      expect.arrayContaining([
        "GET /v1/providers/acme/secret/1.0.0/download/linux/amd64",
        "GET /v1/modules/open/hidden/aws/versions",
        "GET /api/v1/modules/acme/secret/aws/status",
        "GET /api/v1/search?q=hidden",
        "GET /api/v1/search?q=pulled",
        "GET /search?q=carried",
        "GET /modules/acme/secret/aws",
        "GET /namespaces/acme",
        "GET /modules/moved/former/aws",
        "GET /v1/providers/moved/former/versions",
        "GET /v1/modules/corp/pulled/aws/versions",
        `GET /v1/mirror/${UP}/corp/pulled/index.json`,
        `GET /v1/mirror/${UP}/corp/pulled/1.0.0/linux_amd64.zip`,
        "GET /v1/providers/ship/carried/1.0.0/download/linux/amd64",
        "GET /providers/corp/pulled",
        `GET /mirror/${UP}/providers/corp/pulled/1.0.0/docs`,
        `GET /mirror/${FAR}/modules/ship/carried/aws`,
        `GET /mirror/${FAR}/modules/ship/carried/aws/status`,
        `GET /v1/mirror/${FAR}/modules/ship/carried/aws/1.0.0/archive.tar.gz`,
      ]),
    );
  },
);
