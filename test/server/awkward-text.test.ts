import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { importedModule, importedVersion } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, type Registry, startRegistry } from "../http/runtimes.ts";
import { faultsIn, headOf, statusesOf } from "./raw-http.ts";

const SEED = 1;
const PIECES = [
  ...["é", "模块", "😀", "İ", "\ud800", "\udc00", "\0", "\x7f", "\x85", "\u2028", "\u202e", "\r\n", "\t", " "],
  ...["%", "%00", "%ff", "%0d%0a", "%ED%A0%80", "%2F", "%2e%2e", "/", "//", "..", "\\", "?", "#", "@", ":", "[", "|"],
  ...['"', "'", "<", "$&", "*", ";", "=", "-1", "1e999", "9".repeat(30), "__proto__", "constructor", "x".repeat(300)],
];
const awkward = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join(""));

const TIME = "2026-01-02T03:04:05Z";
const KEPT = "a kept file";
const kept = `sha256:${sha256(KEPT)}`;
const author = createSigner();
let registry: Registry;
let routes: [method: string, pattern: string][];

/** Every field of docs/reference/formats.md. `text` goes wherever a file is still valid with it. */
function filesWith(text: string) {
  const word = text.replace(/\s/g, "");
  const url = `https://git${word}.example.test/${word}`;
  const decision = { reason: text, utc_time: TIME + text };
  const entry = { version: "1.0.0", discovered: TIME + text, notes: [text] };
  const withdrawn = { version: "0.9.0", withdrawn: { ...decision, by: text } };
  const header = {
    repository: url,
    source: url,
    warnings: [text],
    versions_errors: [{ version: text, message: text, utc_time: text, code: text }],
    replaced_by: { repository_id: 1, utc_time: text },
    allow_unsigned: decision,
  };
  const [target] = importedVersion("odd/cloud", "1.0.0").targets;
  const release = {
    ...entry,
    protocols: ["5.0"],
    shasums_url: url,
    shasums_signature_url: url,
    targets: [{ ...target, filename: `${word}.zip`, download_url: url, h1: `h1:${"A".repeat(43)}=`, size: 1, kept }],
    signer: author.fingerprint,
    signature_base64: "AAAA",
    kept_shasums: kept,
    kept_signature: kept,
  };
  const archive = { version: "0.7.0", kept, kept_root: "top", uploaded_content: kept };
  const ban = { namespace: "odd", name: "cloud", version: "0.8.0", reason: text };
  return {
    provider: {
      ...header,
      versions: [
        release,
        { ...importedVersion("odd/cloud", "0.9.0", ["linux_amd64"]), signer_subkey: "B".repeat(40), ...withdrawn },
      ],
    },
    module: { ...header, versions: [{ ...entry, commit: "c".repeat(40) }, withdrawn, archive] },
    namespace: { keys: [{ fingerprint: "A".repeat(40), provider: text, status: "retired", ...decision }] },
    aliases: {
      owners: { [text]: "odd", other: text },
      providers: { "old/cloud": "odd/cloud", [`${text}/a`]: "odd/cloud", "old/other": `odd/${text}` },
    },
    blacklist: { providers: [ban], modules: [{ ...ban, target_system: "aws" }] },
  };
}

/** A copy of the value for each string in it, with that string replaced. */
function withEachString(value: unknown, text: () => string): unknown[] {
  if (typeof value === "string") return [text()];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    withEachString(child, text).map((copy) => Object.assign(structuredClone(value), { [key]: copy })),
  );
}

function pathOf(pattern: string, given: Record<string, string> = {}) {
  const usual = { namespace: "odd", name: "cloud", system: "aws", version: "1.0.0", sha256: sha256(KEPT) };
  return pattern.replace(/\{(\w+)\}/g, (_, name) => given[name] ?? usual[name] ?? "1");
}

const PROVIDER = "providers/{namespace}/{name}";
const MODULE = "modules/{namespace}/{name}/{system}";
const under = (root: string, ...ends: string[]) => ends.map((end) => root + end);
/** With those of the OpenAPI description, these are the routes of docs/reference/routes.md. */
const READ_ROUTES = [
  ...under(`/v1/${PROVIDER}`, "", "/versions", "/{version}", "/{version}/download/linux/amd64"),
  ...under(`/v1/${PROVIDER}/{version}`, "/SHA256SUMS.sig", "/countersigned/SHA256SUMS"),
  ...under(`/v1/${MODULE}`, "", "/versions", "/{version}", "/{version}/download"),
  ...under(`/${PROVIDER}`, "", "/versions", "/status", "/{version}", "/{version}/docs/{page}", "/docs/{page}"),
  ...under(`/${MODULE}`, "", "/versions", "/status", "/{version}", "/{version}/{page}"),
  ...under("/v1/mirror/{host}/", "{namespace}/{name}/index.json", `${PROVIDER}/versions`, `${MODULE}/versions`),
  ...under("/engine/", "api.json", "opentofu.asc", "{version}/{name}"),
  ...["/.well-known/terraform.json", "/v1/files/{sha256}/{name}", "/metrics", "/private/metrics", "/readyz"],
  ...["/", "/search", "/health", "/namespaces/{namespace}", "/assets/{name}", "/submit", "/submit/keys"],
  ...["/login", "/login/{source}", "/account", "/auth/sign-in", "/auth/callback", "/oauth/authorize"],
];
const FORM_ROUTES = ["/webhooks/github", "/login", "/logout", "/oauth/token", "/submit", "/private/{page}"];

beforeAll(async () => {
  registry = await startRegistry("node", {
    TOFU_REGISTRY_SIGNING_KEY: author.privateKey(),
    TOFU_REGISTRY_PUBLIC_URL: "http://127.0.0.1:1",
    TOFU_REGISTRY_GITHUB_CLIENT_ID: "id",
    TOFU_REGISTRY_GITHUB_CLIENT_SECRET: "secret",
    TOFU_REGISTRY_WEBHOOK_SECRET: "secret",
    TOFU_REGISTRY_DOCS_BUDGET: "0",
  });
  await registry.keep(KEPT);
  await registry.write({ "modules/g/good/vpc/aws.json": importedModule("v1.0.0") });
  await registry.write({ "keys/o/odd/provider.asc": author.publicKey() });
  await registry.write({ "modules/c/corp/vpc/aws.json": importedModule("v1.0.0") }, "/private");
  const { paths, servers } = await registry.json("/api/v1/openapi.json");
  const root = new URL(servers[0].url, registry.url).pathname.replace(/\/$/, "");
  routes = [
    ...READ_ROUTES.map((path) => ["GET", path]),
    ...FORM_ROUTES.map((path) => ["POST", path]),
    ...Object.keys(paths).flatMap((path) =>
      Object.keys(paths[path]).map((method) => [method.toUpperCase(), root + path]),
    ),
  ];
});
afterAll(() => registry.stop());

function write({ provider, module, namespace, aliases, blacklist }: ReturnType<typeof filesWith>) {
  return registry.write({
    "providers/o/odd/cloud.json": provider,
    "modules/o/odd/cloud/aws.json": module,
    "namespaces/o/odd.json": namespace,
    "aliases.json": aliases,
    "versions_blacklist.json": blacklist,
  });
}

async function expectAnswers(paths: string[], method = "GET", headers?: Record<string, string>) {
  const last = headOf("GET", "/healthz", { connection: "close" });
  const statuses = await statusesOf(registry.url, ...paths.map((path) => headOf(method, path, headers)), last);
  expect(
    paths.filter((_, at) => !(statuses[at] < 500)),
    faultsIn(registry.output()).join("\n"),
  ).toEqual([]);
}

async function expectUnharmed() {
  expect(await registry.versions("good/vpc/aws")).toEqual(["1.0.0"]);
  expect(faultsIn(registry.output())).toEqual([]);
}

const readPaths = (given?: Record<string, string>) =>
  routes.flatMap(([method, pattern]) => (method === "GET" ? [pathOf(pattern, given)] : []));

test("a file that is valid with awkward text is served", async () => {
  const property = fc.asyncProperty(awkward, async (text) => {
    await write(filesWith(text));
    const paths = [...readPaths(), ...readPaths({ version: "0.9.0" }), ...readPaths({ namespace: "old" })];
    await expectAnswers([...new Set([...paths, "/search?q=cloud", "/api/v1/search?q=cloud"])]);
    // Now from the cache.
    await expectAnswers(readPaths().filter((path) => path.startsWith("/v1/")));
    const download = "/v1/modules/odd/cloud/aws/1.0.0/download";
    for (const init of [undefined, bearer(ADMIN_TOKEN), { headers: { "user-agent": "dependabot" } }])
      expect((await registry.get(download, init)).headers.get("x-terraform-get")).toMatch(/^git::https:[!-~]+$/);
    expect(await registry.versions("odd/cloud")).toEqual(["1.0.0"]);
    await expectUnharmed();
  });
  await fc.assert(property, { seed: SEED, numRuns: 6, examples: [[PIECES.join("")]], endOnFailure: true });
});

test("awkward text in any one field costs no more than its file", async () => {
  const texts = fc.sample(awkward, { seed: SEED, numRuns: 200 });
  const text = () => texts.pop() as string;
  const plain = filesWith("plain");
  const files = {};
  const paths: string[] = [];
  for (const [kind, pathIn, pattern] of [
    ["provider", (namespace) => `providers/n/${namespace}/cloud.json`, PROVIDER],
    ["module", (namespace) => `modules/n/${namespace}/cloud/aws.json`, MODULE],
    ["namespace", (namespace) => `namespaces/n/${namespace}.json`, PROVIDER],
  ] as const) {
    for (const [position, file] of withEachString(plain[kind], text).entries()) {
      const namespace = `n-${kind}-${position}`;
      files[pathIn(namespace)] = file;
      if (kind === "namespace") {
        files[`keys/n/${namespace}/provider.asc`] = author.publicKey();
        files[`providers/n/${namespace}/cloud.json`] = plain.provider;
      }
      paths.push(...readPaths({ namespace }).filter((path) => path.includes(pathOf(pattern, { namespace }))));
    }
  }
  const bans = (list: object[]) => withEachString(list[0], text);
  const blacklist = { providers: bans(plain.blacklist.providers), modules: bans(plain.blacklist.modules) };
  await registry.write({ ...files, "versions_blacklist.json": blacklist });
  await expectAnswers([...paths, ...readPaths()]);
  await expectUnharmed();
});

const PARAMETERS = ["namespace", "name", "system", "version", "sha256", "host", "page", "source", "id", "key"];
const QUERIES = ["q", "kind", "page", "limit", "next", "cursor", "signature", "expires", "source", "state", "subject"];
const HEADERS = [
  ...["host", "cookie", "authorization", "accept", "accept-encoding", "range", "if-range", "if-none-match"],
  ...["origin", "content-type", "x-forwarded-for", "x-forwarded-proto", "x-hub-signature-256"],
];

test("no request gets a 5xx", async () => {
  await write(filesWith("plain"));
  const spelled = fc.oneof(awkward, awkward.map(percentEncoded), awkward.map(percentEncoded));
  const some = (names: string[], value: fc.Arbitrary<string>, maxKeys: number) =>
    fc.dictionary(fc.constantFrom(...names), value, { maxKeys });
  const request = fc.record({
    parameters: some(PARAMETERS, spelled, 3),
    query: some(QUERIES, awkward.map(percentEncoded), 4),
    headers: some(HEADERS, awkward, 1),
    body: fc.oneof(
      awkward,
      awkward.map((text) => JSON.stringify([text])),
      awkward.map((text) => JSON.stringify({ name: text, scope: "read", targets: [text], reason: text })),
    ),
    asAdmin: fc.boolean(),
  });
  for (const [position, [method, pattern]] of routes.entries()) {
    // An admin may remove a kept file, and the other tests need this one.
    const spare = method === "DELETE" ? { sha256: sha256("spare") } : {};
    const property = fc.asyncProperty(request, async ({ parameters, query, headers, body, asAdmin }) => {
      const target = `${pathOf(pattern, { ...spare, ...parameters })}?${Object.entries(query)
        .map((pair) => pair.join("="))
        .join("&")}`;
      const given = { ...(asAdmin && bearer(ADMIN_TOKEN).headers), "content-length": Buffer.byteLength(body) };
      const head = headOf(method, target, { connection: "close", ...given, ...headers });
      expect((await statusesOf(registry.url, head + body))[0], head).toBeLessThan(500);
    });
    await fc.assert(property, { seed: SEED + position, numRuns: 8, endOnFailure: true });
  }
  await expectUnharmed();
});

test.each(["TRACE", "OPTIONS", "HEAD"])("no route gives %s a 5xx", (method) =>
  expectAnswers(readPaths(), method, bearer(ADMIN_TOKEN).headers),
);

function percentEncoded(text: string) {
  return Buffer.from(text).toString("hex").replace(/../g, "%$&");
}

test.each([
  ["/", "999.999.999.999"],
  ["/search", "xn--a.example.test"],
  ["/search", "a b"],
  ["http://user:hunter2@127.0.0.1/private/metrics", "127.0.0.1"],
  ["http://[/", "127.0.0.1"],
  ["*", "127.0.0.1"],
])("the target %s with the host %s gets 400", async (target, host) => {
  const head = headOf("GET", target, { host, connection: "close", ...bearer(ADMIN_TOKEN).headers });
  expect(await statusesOf(registry.url, head)).toEqual([400]);
  await expectUnharmed();
});
