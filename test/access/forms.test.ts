import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { HOUR } from "../../registry/domain/time.ts";
import { selectRecords, sql } from "../../registry/storage/sql/driver.ts";
import { giveGroups } from "../../testkit/identity-providers.ts";
import { bearer } from "../../testkit/servers.ts";
import { PUBLIC_URL, SIGN_IN_ENV } from "../authors/fixtures.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWorld } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";
import { createVisitor } from "./visitor.ts";

const [VERIFIER, CLIENT] = ["a-verifier-of-the-length-that-the-standard-asks-for", "http://localhost:10000/login"];
const CONSENT = `/oauth/authorize?${new URLSearchParams({
  response_type: "code",
  redirect_uri: CLIENT,
  code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
  code_challenge_method: "S256",
})}`;

async function setUp(isClosed: boolean) {
  const world = await createWorld({ validate: false });
  giveGroups(world.github, { olive: ["acme", "platform"], kim: ["acme"] });
  const { app, clock, ports, request, workspace } = await registryInProcess({
    variables: { ...world.env, ...SIGN_IN_ENV, TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN },
    flags: { publicUrl: PUBLIC_URL, private: isClosed },
  });
  const send = ((url: string, init) => (url.startsWith(PUBLIC_URL) ? request : fetch)(url, init)) as typeof fetch;
  const rule = { source: "github", kind: "group", name: "acme", scope: "read", targets: ["*"] };
  await apiOf(PUBLIC_URL, send).admin("POST", "rules", rule);
  await apiOf(PUBLIC_URL, send).admin("POST", "rules", { ...rule, name: "platform", scope: "admin" });
  function person(login: string) {
    const visitor = createVisitor(send);
    return { ...visitor, signIn: (path = "/login/github") => visitor.signIn(PUBLIC_URL + path, login) };
  }
  const log = () => ports.auditLog.read({ limit: 1000 });
  return { app, clock, request, person, log, workspace };
}

const hrefOf = (html: string, label: string) =>
  new RegExp(`href="([^"]+)">${label}`).exec(html)?.[1].replaceAll("&amp;", "&");

test.each([
  { name: "an open", isClosed: false },
  { name: "a closed", isClosed: true },
])("in $name registry, each form of an earlier session does nothing, and leads back", async ({ isClosed }) => {
  const { app, clock, person, log } = await setUp(isClosed);
  const olive = person("olive");
  const paths = (await app.router.routes()).flatMap(({ method, page, path }) =>
    method === "POST" && page ? path : [],
  );
  expect(paths).toEqual(expect.arrayContaining(["/submit", "/submit/keys/decision", "/account", "/logout", "/login"]));

  for (const path of paths) {
    const action = path === "/oauth/authorize" ? CONSENT : path.replace(":action", "create-token");
    const page =
      path === "/oauth/authorize" ? CONSENT : path.startsWith("/submit") ? "/submit/keys?namespace=acme" : "/account";
    const { csrf } = await olive.signIn();
    async function send(headers: Record<string, string> = { referer: PUBLIC_URL + page }) {
      const before = await log();
      const { status, location } = await olive.request(PUBLIC_URL + action, { csrf, token: "tfr_a" }, headers);
      expect([status, await log()], path).toEqual([303, before]);
      return (await olive.open(location as string)).text;
    }

    // These two need no session.
    if (!["/login", "/logout"].includes(path)) {
      clock.ahead += 9 * HOUR;
      const signIn = await send();
      expect(signIn, path).toContain("Your session had ended");
      // Also from the answer to that very form, which may have no address that can be opened.
      for (const headers of [{}, { referer: PUBLIC_URL + action }]) {
        const back = await person("olive").signIn(hrefOf(await send(headers), "Sign in with GitHub"));
        expect([back.status, back.csrf], `${path} to ${back.url}`).toEqual([200, expect.stringMatching(/./)]);
      }
      expect((await olive.signIn(hrefOf(signIn, "Sign in with GitHub"))).url, path).toBe(PUBLIC_URL + page);
    } else await olive.signIn();

    expect(hrefOf(await send(), "Go back"), path).toBe(page);
    expect((await olive.request(PUBLIC_URL + action, { csrf }, { origin: "https://other.test" })).status).toBe(403);
  }

  const { csrf } = await olive.open(`${PUBLIC_URL}/account`);
  clock.ahead += 9 * HOUR;
  expect((await olive.open(`${PUBLIC_URL}/logout`, { csrf })).url).toBe(`${PUBLIC_URL}/login`);
  // The header's link leads back to the page that it is on.
  const from = (referer: string) => olive.request(`${PUBLIC_URL}/login`, undefined, { referer });
  expect((await from(`${PUBLIC_URL}/search?q=a`)).text).toContain("next=%2Fsearch%3Fq%3Da");
  expect((await from("https://other.test/search")).text).toContain("next=%2Faccount");
});

test("Cancel gives the waiting client a code, which is refused with the reason", async () => {
  const { request, person } = await setUp(false);
  const { text } = await person("olive").signIn(CONSENT);
  const cancel = hrefOf(text, "Cancel") as string;
  expect(cancel).toMatch(new RegExp(`^${CLIENT}\\?.*\\bcode=`));
  const code = new URL(cancel).searchParams.get("code") as string;
  const body = new URLSearchParams({ grant_type: "authorization_code", code });
  expect(await (await request("/oauth/token", { method: "POST", body })).json()).toEqual({
    error: "access_denied",
    error_description: "The login was cancelled in the browser.",
  });
});

test("people see and revoke their own tokens, and nobody else's", async () => {
  const { request, person } = await setUp(false);
  const [olive, laptop, kim] = [person("olive"), person("olive"), person("kim")];
  for (const one of [olive, laptop, kim]) await one.signIn();
  async function logIn(one: typeof olive): Promise<string> {
    const { url, csrf } = await one.open(PUBLIC_URL + CONSENT);
    const code = new URL((await one.request(url, { csrf })).location as string).searchParams.get("code") as string;
    const body = new URLSearchParams({
      grant_type: "authorization_code",
      code,
      code_verifier: VERIFIER,
      redirect_uri: CLIENT,
    });
    return (await (await request("/oauth/token", { method: "POST", body })).json()).access_token;
  }
  const tokens = [await logIn(olive), await logIn(kim)];
  const statuses = () =>
    Promise.all(tokens.map(async (token) => (await request("/api/v1/whoami", bearer(token))).status));

  const account = `${PUBLIC_URL}/account`;
  const namesOn = ({ text }: { text: string }) =>
    [...text.matchAll(/name="revoke" value="([^"]+)"/g)].map(([, name]) => name).sort();
  const page = await olive.open(account);
  const [{ csrf }, names, [kimsLogin]] = [page, namesOn(page), namesOn(await kim.open(account))];
  expect([...names, kimsLogin].map((name) => name?.split(":")[0])).toEqual(["login", "session", "login"]);

  expect((await olive.request(account, { csrf, revoke: kimsLogin })).status).toBe(404);
  expect((await olive.request(account, { revoke: names[0] })).status).toBe(403);
  expect(await statuses()).toEqual([200, 200]);
  for (const revoke of names) {
    const { url, text } = await olive.open(account, { csrf, revoke });
    expect(text).not.toContain(revoke);
    expect((await olive.open(url)).text).toContain("The token is revoked.");
  }
  expect(await statuses()).toEqual([401, 200]);
  expect((await laptop.open(account)).url).toBe(`${PUBLIC_URL}/login`);
});

test("a reload repeats no admin's change, and the state reveals no form's result", async () => {
  const { person, log, workspace } = await setUp(false);
  const [olive, laptop] = [person("olive"), person("olive")];
  const [{ csrf }] = [await olive.signIn(), await laptop.signIn()];
  const name = "the-ci-token";
  async function sendTwice(action: string, fields: Record<string, string>) {
    const url = `${PUBLIC_URL}/admin/actions/${action}`;
    const [, form_id = ""] =
      /name="form_id" value="([^"]+)"/.exec((await olive.open(`${url}?name=${name}`)).text) ?? [];
    const form = { csrf, form_id, name, ...fields };
    const [first, before] = [await olive.open(url, form), await log()];
    const reloaded = await olive.open(first.url, first.url === url ? form : undefined);
    expect(await log()).toEqual(before);
    return { first, reloaded };
  }
  for (const action of ["create-token", "rotate-token", "rotate-token"]) {
    const { first, reloaded } = await sendTwice(action, { scope: "read", targets: "acme", overlap: "1h" });
    const secret = /tfr_[\w-]{20,}/;
    expect(first.text).toMatch(secret);
    expect([reloaded.status, reloaded.text.includes("sent before"), secret.test(reloaded.text)]).toEqual([
      409,
      true,
      false,
    ]);
  }
  const { first, reloaded } = await sendTwice("revoke-token", {});
  for (const { text } of [first, reloaded]) expect(text).toMatch(new RegExp(`role="status"><div.*${name} is revoked`));
  expect((await laptop.open(first.url)).text).not.toContain("is revoked");

  const mistyped = await olive.open(`${PUBLIC_URL}/submit`, { csrf, repository: "a-pasted-password" });
  expect(mistyped.text).toContain("a-pasted-password");
  const rows = await selectRecords(workspace.database, ["id", "sender", "sealed"], sql`FROM form_results`);
  expect(rows).toHaveLength(5);
  for (const text of [name, csrf, "tfr_", "a-pasted-password", mistyped.url.split("result=")[1]])
    expect(JSON.stringify(rows)).not.toContain(text);
});
