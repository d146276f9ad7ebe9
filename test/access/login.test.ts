import { createHash } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { FAILURE_LIMITS } from "../../registry/auth/rate-limit.ts";
import { giveGroups, startIssuer } from "../../testkit/identity-providers.ts";
import { lacks } from "../../testkit/tools.ts";
import { launchBrowser, openPage, seriousAxeFindings } from "../support/browser.ts";
import { GITHUB_APP, setUp } from "./sign-in-support.ts";
import { ADMIN_TOKEN } from "./support.ts";

describe.skipIf(lacks("tofu", "terraform", "chromium"))("real clients log in", () => {
  test("tofu, through GitHub in a browser, which then shows the private pages", async () => {
    const { world, server, api, trust, startLogin } = await setUp(GITHUB_APP);
    giveGroups(world.github, { alice: [...Array.from({ length: 60 }, (_, at) => `acme/team-${at}`), "acme"] });
    await trust("github", "group", "acme");
    const { id } = await trust("github", "group", "@Acme/team-59", "publish");

    const [browser, login] = await Promise.all([launchBrowser(), startLogin("tofu")]);
    onTestFinished(() => browser.close());
    const { page, errors } = await openPage(browser, { ignoreHTTPSErrors: true });
    await page.goto(login.url);
    await page.getByLabel("Username").fill("alice");
    await page.getByRole("button", { name: "Authorize" }).click();
    await page.getByText("publish acme").waitFor();
    expect(await seriousAxeFindings(page)).toEqual([]);
    expect(errors).toEqual([]);
    await page.getByRole("button", { name: "Give it a token" }).click();
    const token = await login.finish();

    expect((await api.read(token, "finance/vpc/aws")).status).toBe(404);
    expect((await api.publish(token, "acme/vpc/aws", "1.1.0")).status).toBe(201);
    await api.admin("DELETE", `rules/${id}`);
    expect((await api.publish(token, "acme/vpc/aws", "1.2.0")).status).toBe(403);

    await page.goto(`${server.url}/account`);
    expect(await seriousAxeFindings(page)).toEqual([]);
    expect(await page.locator("main").innerText()).not.toContain("finance");
    await page.getByRole("link", { name: "acme/vpc/aws" }).click();
    await page.getByText("1.1.0").first().waitFor();
    expect((await page.goto(`${server.url}/modules/finance/vpc/aws`))?.status()).toBe(404);

    const { holder } = (await api.admin("GET", "tokens")).find(({ kind }) => kind === "login");
    expect(await api.admin("DELETE", `tokens/${encodeURIComponent(holder)}`)).toEqual({ revoked: 2 });
    expect((await api.read(token, "acme/vpc/aws")).status).toBe(401);
    expect((await page.goto(`${server.url}/modules/acme/vpc/aws`))?.status()).toBe(404);
  });

  test("terraform, through an OIDC provider, to a closed registry", async () => {
    const issuer = await startIssuer();
    issuer.people.bob = { userInfo: { groups: ["Platform Team"], email: "bob@example.com", email_verified: true } };
    const { api, trust, startLogin, visitor } = await setUp(issuer.env, ["--private"]);
    await trust("oidc", "group", "Platform Team");
    const [login, bob] = [await startLogin("terraform"), visitor()];
    const consent = await bob.signIn(login.url, "bob");
    const { location } = await bob.request(consent.url, { csrf: consent.csrf });
    // The client may close its listener before it has answered, once it has the code.
    await bob.request(location as string).catch(() => undefined);
    expect(await (await api.call(await login.finish(), "GET", "/api/v1/whoami")).json()).toMatchObject({
      actor: "oidc:bob@example.com",
      grants: [{ scope: "read", targets: ["acme"] }],
    });
  });
});

test("sign-in and the code exchange refuse what is not their own", async () => {
  const issuer = await startIssuer();
  Object.assign(issuer.people, {
    bob: { idToken: { realm: { roles: ["platform"] } } },
    carol: { idToken: { email: "Carol@example.com", email_verified: true } },
    eve: { idToken: { realm: { roles: ["guests"] }, email: "carol@example.com" } },
    kim: { idToken: { email: "kim@example.com", email_verified: true } },
    kelvin: { idToken: { email: "\u212aim@example.com", email_verified: true } },
    mallory: { idToken: { realm: { roles: ["platform"] } }, forged: { nonce: "another" } },
    oscar: { idToken: { realm: { roles: ["platform"] } }, forged: { aud: "another client" } },
  });
  const { server, api, trust, visitor, send } = await setUp(
    { ...issuer.env, TOFU_REGISTRY_OIDC_GROUPS_CLAIM: "realm.roles" },
    ["--private"],
  );
  await trust("oidc", "group", "platform");
  await trust("oidc", "user", "carol@example.com");
  await trust("oidc", "user", "Kim@Example.com");
  const signIn = `${server.url}/login/oidc`;
  expect((await visitor().signIn(signIn, "kelvin")).status).toBe(403);
  expect((await visitor().signIn(signIn, "kim")).status).toBe(200);
  expect(await visitor().signIn(signIn, "eve")).toMatchObject({ status: 403, text: expect.stringContaining("guests") });
  for (const login of ["mallory", "oscar"]) expect((await visitor().signIn(signIn, login)).status).toBe(401);
  expect((await visitor().signIn(`${signIn}?next=//example.com`, "carol")).url).toBe(`${server.url}/account`);

  const [bob, other] = [visitor(), visitor()];
  const { location: resume } = await bob.request((await bob.open(signIn)).url, { login: "bob" });
  const { location: callback } = await bob.request(resume as string);
  await other.open(signIn);
  expect((await other.open(callback as string)).text).toContain("another browser");
  expect((await bob.open(callback as string)).text).toContain("oidc:bob");

  const verifier = "a-verifier-of-the-length-that-the-standard-asks-for";
  const redirect_uri = "http://localhost:10000/login";
  const code_challenge = createHash("sha256").update(verifier).digest("base64url");
  const query = { response_type: "code", redirect_uri, code_challenge, code_challenge_method: "S256", state: "s" };
  const authorize = (change = {}) => `${server.url}/oauth/authorize?${new URLSearchParams({ ...query, ...change })}`;
  for (const change of [
    { redirect_uri: "http://localhost.example.com:10000/login" },
    { redirect_uri: "http://localhost:10000@example.com/login" },
    { redirect_uri: "http://localhost:99999/login" },
    { code_challenge_method: "plain" },
    { code_challenge: "" },
  ]) {
    expect(await bob.request(authorize(change))).toMatchObject({ status: 400, location: null });
  }
  const { csrf } = await bob.open(authorize());
  expect((await bob.request(authorize(), {})).status).toBe(403);
  expect((await bob.request(authorize(), { csrf }, { "sec-fetch-site": "cross-site" })).status).toBe(403);

  const newCode = async () =>
    new URL((await bob.request(authorize(), { csrf })).location as string).searchParams.get("code") as string;
  async function redeem(code: string, change = {}) {
    const body = new URLSearchParams({
      grant_type: "authorization_code",
      code,
      code_verifier: verifier,
      redirect_uri,
      ...change,
    });
    const { access_token, error } = await (await send(`${server.url}/oauth/token`, { method: "POST", body })).json();
    return access_token ?? error;
  }
  const [guessed, diverted, good] = [await newCode(), await newCode(), await newCode()];
  expect([await redeem(guessed, { code_verifier: "wrong" }), await redeem(guessed)]).toEqual([
    "invalid_grant",
    "invalid_grant",
  ]);
  expect(await redeem(diverted, { redirect_uri: "http://localhost:10001/login" })).toBe("invalid_grant");
  expect((await api.read(good, "acme/vpc/aws")).status).toBe(401);
  const token = await redeem(good);
  expect([await redeem(good), await redeem(token)]).toEqual(["invalid_grant", "invalid_grant"]);
  expect((await api.read(token, "acme/vpc/aws")).status).toBe(200);

  // A token opens the website, and cannot be traded for a longer-lived one.
  const holder = visitor();
  const form = await holder.open(`${server.url}/modules/acme/vpc/aws`);
  expect(form.url).toBe(`${server.url}/login?next=%2Fmodules%2Facme%2Fvpc%2Faws`);
  expect((await holder.open(`${server.url}/login`, { token: "tfr_wrong" })).status).toBe(401);
  expect((await holder.open(`${server.url}/login`, { token: ADMIN_TOKEN })).text).toContain("The website takes");
  expect(await holder.open(`${server.url}/login`, { token, next: "/modules/acme/vpc/aws" })).toMatchObject({
    status: 200,
    text: expect.stringContaining("1.0.0"),
  });
  expect((await holder.request(authorize())).location).toContain("/login/oidc");

  const headers = { cookie: bob.cookie() };
  const reads = async () => (await send(`${server.url}/v1/modules/acme/vpc/aws/versions`, { headers })).status;
  expect(await reads()).toBe(200);
  await bob.request(`${server.url}/logout`, { csrf });
  expect(await reads()).toBe(401);

  // Each wrong code costs a request to the provider, so one network gets only so many. Others still sign in.
  const guesser = visitor();
  const state = new URL((await guesser.request(signIn)).location as string).searchParams.get("state");
  const guess = () =>
    send(`${server.url}/auth/callback/oidc?code=wrong&state=${state}`, {
      headers: { cookie: guesser.cookie(), "x-forwarded-for": "192.0.2.1" },
    });
  // Enough to pass the limit even if its minute ends on the way.
  const guesses = await Promise.all(Array.from({ length: 2 * FAILURE_LIMITS.signIns.each + 1 }, guess));
  expect(new Set(guesses.map(({ status }) => status))).toEqual(new Set([401, 429]));
  expect(guesses.find(({ status }) => status === 429)?.headers.get("retry-after")).toMatch(/^\d+$/);
  expect((await visitor().signIn(signIn, "kim")).status).toBe(200);
});
