import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { FAILURE_LIMITS, FailureLimit } from "../../registry/auth/rate-limit.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { registryInProcess } from "../support/registry.ts";
import { ACME_KEYS, cookiesOf, createAuthorsRegistry, PUBLIC_URL, SIGN_IN_ENV, WIDGET } from "./harness.ts";

test("the session is in a secure cookie, and the state folder reveals neither it nor GitHub's token", async () => {
  const registry = await createAuthorsRegistry();
  const { start, callback, headers } = await registry.authorize({ login: "olive" });
  const done = await registry.request(callback, { headers });
  for (const cookie of [...start.headers.getSetCookie(), ...done.headers.getSetCookie()]) {
    expect(cookie).toMatch(/^__Host-.*; Path=\/; HttpOnly; Secure; SameSite=Lax$/);
  }
  expect((await registry.client({ cookie: cookiesOf(done) }).get("/session")).body.login).toBe("olive");

  const folder = join(registry.data, ".registry");
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ name }) => readFileSync(join(folder, name), "latin1")).join();
  expect(stored).toContain("sign-ins github:");
  const secrets = [/registry_access=([\w-]+)/.exec(cookiesOf(done))?.[1], ...registry.github.site.users.grants.keys()];
  expect(secrets.map((secret) => stored.includes(secret as string))).toEqual([false, false]);
});

test("a callback counts only in the browser that started it, and only once", async () => {
  const registry = await createAuthorsRegistry();
  const [mine, theirs] = [await registry.authorize({ login: "olive" }), await registry.authorize({ login: "mallory" })];
  const cancelled = await registry.authorize({ cancel: "1" });
  const stolenCode = new URL(theirs.callback);
  stolenCode.searchParams.set(
    "code",
    new URL((await registry.authorize({ login: "olive" })).callback).searchParams.get("code") as string,
  );
  expect((await registry.request(mine.callback, mine)).status).toBe(303);
  for (const [url, init, status] of [
    [theirs.callback, {}, 401],
    [theirs.callback, mine, 401],
    [theirs.callback.replace(/state=[^&]*/, ""), theirs, 401],
    [stolenCode.href, theirs, 401],
    [mine.callback, mine, 401],
    [cancelled.callback, cancelled, 401],
  ] as const) {
    const response = await registry.request(url, init);
    expect([response.status, cookiesOf(response)]).toEqual([status, ""]);
    expect(await response.text()).toMatch(/(Sign in|Start) again/);
  }
});

test("sign-in returns to a page of this registry, and nowhere else", async () => {
  const registry = await createAuthorsRegistry();
  async function landing(next: string) {
    const { callback, headers } = await registry.authorize({ login: "olive" }, next);
    return (await registry.request(callback, { headers })).headers.get("location");
  }
  expect(await landing("/submit/keys?namespace=acme&provider=a%20b")).toBe(
    `${PUBLIC_URL}/submit/keys?namespace=acme&provider=a%20b`,
  );
  const elsewhere = [
    "https://other.test",
    "//other.test",
    "/\\other.test",
    "/\t/other.test",
    "@other.test",
    ".other.test",
    "/a\r\nb: c",
    "javascript:1",
    "",
    `/${"a".repeat(5000)}`,
  ];
  for (const next of elsewhere) expect(await landing(next), next).toBe(`${PUBLIC_URL}/account`);
});

test("signing out ends the session on the server, and so does GitHub by dropping the token", async () => {
  const registry = await createAuthorsRegistry();
  const owner = await registry.owner();
  expect((await owner.page("/logout", { csrf: "" })).status).toBe(403);
  registry.github.site.users.grants.clear();
  const dropped = await owner.post(ACME_KEYS, "key");
  expect([dropped.status, dropped.body.errors]).toEqual([401, ["GitHub has ended your sign-in. Sign in again."]]);
  const page = await owner.page("/submit/keys", { namespace: "acme", key: "key" });
  expect([page.status, page.html.includes("/login/github")]).toEqual([401, true]);
  expect((await owner.page("/logout", {})).status).toBe(303);
  expect((await owner.get("/session")).status).toBe(401);
});

test("one sign-in serves the forms and the private packages, the header names it, and one sign-out ends it", async () => {
  const registry = await createAuthorsRegistry();
  const rule = { source: "github", kind: "user", name: "olive", scope: "read", targets: ["vault"] };
  await registry.app.adapters.accessStore.addRule(rule);
  const olive = await registry.owner();
  const stateOf = async (client = olive) => [
    (await client.get("/whoami")).body.grants?.[0]?.targets,
    (await client.get("/session")).body.login,
    ...(await Promise.all(
      ["/", "/submit", "/modules/no/such/thing"].map(async (path) =>
        /Signed in as <\/span>(\w+)|>(Sign in)<\/a><\/nav>/
          .exec((await client.page(path)).html)
          ?.slice(1)
          .join(""),
      ),
    )),
  ];
  expect(await stateOf()).toEqual([["vault"], "olive", "olive", "olive", "olive"]);
  expect((await olive.page("/logout", {})).status).toBe(303);
  expect(await stateOf()).toEqual([undefined, undefined, "Sign in", "Sign in", "Sign in"]);
});

test("a token that a proxy adds keeps nobody from signing out", async () => {
  const registry = await createAuthorsRegistry();
  const olive = await registry.owner();
  const proxied = registry.client({ ...olive.credentials, authorization: "Bearer from-the-proxy" });
  expect((await proxied.page("/account")).status).toBe(200);
  expect((await proxied.page("/logout", {})).status).toBe(303);
  expect((await olive.get("/session")).status).toBe(401);
});

test("a second person who signs in at the same browser ends the first one's session", async () => {
  const registry = await createAuthorsRegistry();
  const olive = await registry.owner();
  const { callback, headers } = await registry.authorize({ login: "pat" });
  const done = await registry.request(callback, {
    headers: { cookie: `${headers.cookie}; ${olive.credentials.cookie}` },
  });
  expect((await registry.client({ cookie: cookiesOf(done) }).get("/session")).body.login).toBe("pat");
  expect((await olive.get("/session")).status).toBe(401);
});

test("an author whom no rule names gets no token from `tofu login`", async () => {
  const registry = await createAuthorsRegistry();
  const query = new URLSearchParams({
    response_type: "code",
    redirect_uri: "http://localhost:10000/login",
    code_challenge: "a".repeat(43),
    code_challenge_method: "S256",
  });
  const pat = await registry.signIn("pat");
  for (const fields of [undefined, {}]) {
    const { searchParams } = new URL((await pat.page(`/oauth/authorize?${query}`, fields)).headers.get("location"));
    expect(searchParams.get("error")).toBe("access_denied");
    const body = new URLSearchParams({ grant_type: "authorization_code", code: searchParams.get("code") });
    const answer = await registry.request("/oauth/token", { method: "POST", body });
    expect([answer.status, await answer.json()]).toEqual([
      400,
      { error: "access_denied", error_description: expect.stringContaining("No trust rule gives github:pat") },
    ]);
  }
});

test("a wrong client secret is named as the operator's to fix", async () => {
  const registry = await createAuthorsRegistry({ TOFU_REGISTRY_GITHUB_CLIENT_SECRET: "wrong" });
  const { callback, headers } = await registry.authorize({ login: "olive" });
  const response = await registry.request(callback, { headers });
  expect([response.status, await response.text()]).toEqual([502, expect.stringContaining("client id, secret")]);
});

test("changes are limited for each caller, before GitHub is asked", async () => {
  const registry = await createAuthorsRegistry();
  registry.advance(10 * MINUTE - (Date.now() % (10 * MINUTE)));
  const [busy, other] = [await registry.signIn("busy"), await registry.signIn("other")];
  const submit = (client = busy) => client.post("/submissions", { repository: WIDGET });
  for (let count = 0; count < 30; count++) expect((await submit()).status).toBe(404);
  registry.github.resetRequests();
  const refused = await submit();
  expect([refused.status, registry.github.requests]).toEqual([429, []]);
  expect((await busy.page("/submit", { repository: WIDGET })).status).toBe(429);
  expect((await submit(other)).status).toBe(404);
  registry.advance(Number(refused.headers.get("retry-after")) * 1000);
  expect((await submit()).status).toBe(404);
});

test("failed sign-ins are limited by address, before GitHub is asked, and write nothing", async () => {
  const registry = await createAuthorsRegistry();
  const { callback, headers } = await registry.authorize({ login: "olive" });
  const from = async (peer: string, forwarded = "", url = callback.replace(/code=[^&]*/, "code=wrong")) => {
    const init = { headers: { ...headers, "x-forwarded-for": forwarded, "cf-connecting-ip": `${Math.random()}` } };
    return (await registry.request(url, init, { incoming: { socket: { remoteAddress: peer } } })).status;
  };
  for (let count = 0; count < 20; count++) {
    expect(await from("::ffff:127.0.0.1", `192.0.2.${count}, 2001:db8:0:1::${count}`)).toBe(401);
  }
  registry.github.resetRequests();
  expect([await from("10.0.0.1", "2001:db8:0:1:a:b:c:d"), await from("2001:db8:0:1::9", "192.0.2.99")]).toEqual([
    429, 429,
  ]);
  expect(registry.github.requests).toEqual([]);
  expect(await registry.workspace.database.query(sql`SELECT * FROM rate_counters`)).toEqual([]);
  expect(await from("127.0.0.1", "198.51.100.7", callback)).toBe(303);
  registry.advance(MINUTE);
  expect(await from("2001:db8:0:1::9")).toBe(401);
});

test("many addresses together are limited too, and what succeeds does not count", async () => {
  const limit = new FailureLimit(FAILURE_LIMITS.signIns, { now: () => 1 });
  for (let count = 0; count < 400; count++) await limit.attempt("office", async () => undefined);
  const told = await Promise.all(
    Array.from({ length: 301 }, (_, who) => limit.attempt(`${who}`, () => Promise.reject("failed")).catch(String)),
  );
  expect(told.slice(-2)).toEqual(["failed", expect.stringContaining("Try again in 60 seconds")]);
});

test.each(["openid-configuration", "jwks"])("tokens cannot make the registry keep asking for %s", async (document) => {
  const registry = await createAuthorsRegistry();
  const job = await registry.job(registry.github.createRepo(WIDGET));
  const [, ...rest] = job.credentials.authorization.split(".");
  const unknownKey = Buffer.from('{"alg":"RS256","kid":"other"}').toString("base64url");
  const forger = registry.client({ authorization: [`Bearer ${unknownKey}`, ...rest].join(".") });
  const asked = () => registry.github.requests.filter(({ path }) => path.endsWith(document)).length;
  registry.github.fault(({ path }) => path.endsWith(document), { status: 503 });
  for (let count = 0; count < 35; count++) expect((await forger.get("/submissions")).status).toBe(502);
  expect(asked()).toBe(30);

  registry.github.clearFaults();
  registry.advance(MINUTE);
  expect((await job.get("/submissions")).status).toBe(200);
  for (let count = 0; count < 5; count++) expect((await forger.get("/submissions")).status).toBe(401);
  expect(asked()).toBe(31);
});

test("oversized and malformed requests are refused with the reason, and never quoted", async () => {
  const registry = await createAuthorsRegistry();
  const owner = await registry.owner();
  const asJson = registry.client({ ...owner.credentials, "content-type": "application/json" });
  const huge = "a".repeat(2 ** 21);
  for (const [answer, status, told] of [
    [await owner.post(ACME_KEYS, huge), 413, "1 MiB"],
    [await owner.post(ACME_KEYS, { key: huge }), 413, "limit"],
    [await owner.post("/submissions", { repository: "a".repeat(20_000) }), 413, "16 KiB"],
    [await asJson.post(ACME_KEYS, '{"key": SECRET'), 400, "not JSON"],
    [await asJson.post("/submissions", "[".repeat(8000) + "]".repeat(8000)), 400, "expected object"],
    [await owner.post(ACME_KEYS, { key: "SECRET", dryRun: true }), 400, "dryRun"],
    [await owner.post(`${ACME_KEYS}?dry-run=true`, "SECRET"), 400, "dry-run"],
    [await owner.post("/namespaces/..%2Fx/keys", "SECRET"), 400, "not a namespace"],
    [await owner.post(`${ACME_KEYS}/0123456789ABCDEF/revoke`, { reason: " \n" }), 400, "must say why"],
    [await owner.post(`${ACME_KEYS}/0123456789ABCDEF/revoke`, { reason: "x" }), 404, "not registered"],
  ] as const) {
    expect([answer.status, answer.body.errors[0]]).toEqual([status, expect.stringContaining(told)]);
    expect(answer.body.errors[0]).not.toContain("SECRET");
  }
  expect((await owner.page("/submit/keys", { namespace: "acme", key: huge })).status).toBe(413);
  expect((await registry.request("/submit", { method: "POST", headers: owner.credentials, body: "{}" })).status).toBe(
    400,
  );
});

test.each([
  [
    { TOFU_REGISTRY_GITHUB_CLIENT_ID: "", TOFU_REGISTRY_GITHUB_CLIENT_SECRET: "" },
    404,
    "TOFU_REGISTRY_GITHUB_CLIENT_ID",
  ],
  [{ TOFU_REGISTRY_SUBMISSIONS: "off" }, 403, "TOFU_REGISTRY_SUBMISSIONS"],
])("with %j submissions are off, and the page says how to turn them on", async (env, status, variable) => {
  const registry = await createAuthorsRegistry(env);
  const job = await registry.job(registry.github.createRepo(WIDGET));
  for (const path of ["/submit", "/submit/keys"]) expect((await job.page(path)).html).toContain(variable);
  expect((await job.post("/submissions", { repository: WIDGET })).status).toBe(status);
  expect(registry.snapshot()).toEqual({});
});

test.each([
  [{ TOFU_REGISTRY_GITHUB_CLIENT_SECRET: "" }, PUBLIC_URL, "Set both"],
  [{}, "", "--public-url"],
  [{}, "http://registry.example.test", "must be https"],
  [{ TOFU_REGISTRY_SUBMISSIONS: "yes" }, PUBLIC_URL, "open, owners, approval, off"],
  [{ TOFU_REGISTRY_SUBMISSIONS: "owners" }, PUBLIC_URL, "TOFU_REGISTRY_SUBMISSION_OWNERS"],
  [{ TOFU_REGISTRY_ACTIONS_ISSUER: "http://issuer.example.test" }, PUBLIC_URL, "https URL"],
])("the settings %j at %j are refused", async (env, url, told) => {
  const variables = { ...SIGN_IN_ENV, ...env, TOFU_REGISTRY_PUBLIC_URL: url };
  await expect(registryInProcess({ variables })).rejects.toThrow(told);
});
