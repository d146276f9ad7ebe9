import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { request as send } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { runProgram } from "../../cli/program.ts";
import { output } from "../../node/output.ts";
import { OAUTH_APP } from "../../testkit/github/oauth.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWorld, eventually } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf, moduleArchive } from "./support.ts";
import { createVisitor } from "./visitor.ts";

// Two servers differ only in that one holds private packages. To a caller without permission they must be the
// same server, on every route. The routes are those that the app declares, so a new one is walked unasked.

const seen = vi.hoisted(() => ({ stop: new AbortController() }));
vi.mock("../../node/signals.ts", () => ({ interruptSignal: () => seen.stop.signal }));

const PUBLIC_URL = "https://registry.example.test";
const CONTENT = "The zanzibar plans";
/** The first is private by its namespace, and the second, beside a public package, by its repository. */
const SECRETS = [
  { namespace: "acme", name: "secret" },
  { namespace: "open", name: "hidden" },
];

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

function pathsOf(pattern: string, secret: (typeof SECRETS)[number], sha256: string) {
  const values: Record<string, string[]> = {
    namespace: [secret.namespace],
    name: [secret.name],
    system: ["aws"],
    version: ["1.0.0", "versions"],
    os: ["linux"],
    arch: ["amd64"],
    sha256: [sha256],
    host: ["registry.example.test"],
    document: ["index.json", "1.0.0.json"],
    file: ["linux_amd64.zip", "archive.tar.gz"],
    key: ["0123456789ABCDEF"],
    asset: ["site.css"],
    rest: ["1.0.0", "versions", "status", "1.0.0/docs"],
    source: ["github"],
    id: ["1"],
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
    .replace(/\d+ \w+ ago|just now|in \d+ seconds/g, "");
}

/** All that a write could change. Blobs are left out, since docs are stored there in the background. */
function storedIn(data: string) {
  const paths = readdirSync(data, { recursive: true }).map(String).sort();
  const files = paths.filter(
    (path) => statSync(join(data, path)).isFile() && !/\.db\b|snapshot|signing-key|blobs/.test(path),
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

async function setUp(flags: string[]) {
  const [world, issuer] = await Promise.all([createWorld(), startIssuer()]);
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
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  vi.spyOn(output, "info").mockImplementation(() => undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  seen.stop = new AbortController();

  async function addPackages({ namespace, name }: (typeof SECRETS)[number], isPrivate: boolean) {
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
  await addPackages({ namespace: "open", name: "shown" }, false);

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
  for (const secret of SECRETS) await addPackages(secret, true);
  seen.stop = new AbortController();
  return {
    data: world.data,
    holder: await serveHere(world.data, flags),
    twin: await serveHere(twin, flags),
    outsiders,
    readers,
  };
}

test("a route with a parameter that the walk has no value for fails it", () => {
  expect(() => pathsOf("/v1/things/:thing", SECRETS[0], "")).toThrow(":thing");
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
  { name: "with private packages among public ones", flags: [] },
  { name: "that is closed", flags: ["--private"] },
])(
  "no route of a registry $name leaks, or takes a write without permission",
  { timeout: 300_000 },
  async ({ flags }) => {
    const { data, holder, twin, outsiders, readers } = await setUp(flags);
    const reader = { headers: readers["a reader"] };
    for (const url of [holder, twin]) {
      const search = async () => (await fetch(`${url}/api/v1/search?q=`, reader)).json();
      await eventually(async () =>
        expect(await search()).toMatchObject({ complete: true, total: url === holder ? 7 : 3 }),
      );
    }
    const { location } = await (await fetch(`${holder}/v1/modules/acme/secret/aws/1.0.0/download`, reader)).json();
    const sha256 = /[0-9a-f]{64}/.exec(location)?.[0] as string;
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
      for (const secret of SECRETS) {
        for (const plain of pathsOf(pattern, secret, sha256)) {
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
      Object.entries(outsiders).filter(([caller]) => !path.includes("/open") || !UNKNOWN_CALLER.test(caller));

    const before = storedIn(data);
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
          if (flags.length > 0 && caller === "anonymous" && /^2/.test(answer)) {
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
        "GET /modules/acme/secret/aws",
        "GET /namespaces/acme",
      ]),
    );
  },
);
