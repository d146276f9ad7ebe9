import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { lacks } from "../../testkit/tools.ts";
import { launchBrowser, openPage, seriousAxeFindings } from "../support/browser.ts";
import { registryInProcess } from "../support/registry.ts";
import { eventually } from "../support/world.ts";
import { setUp } from "./sign-in-support.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";
import { createVisitor } from "./visitor.ts";

const PUBLIC_URL = "https://registry.example.test";
const BOB = { groups: ["platform"], email: "bob@example.com", email_verified: true };

const press = (page: Page, name: string) =>
  page.getByRole("button", { name }).or(page.getByRole("link", { name })).click({ noWaitAfter: true });

async function signInAs(page: Page, login: string) {
  await page.getByLabel("Username").fill(login);
  await press(page, "Authorize");
}

describe.skipIf(lacks("tofu", "terraform", "chromium"))("in Chromium, with oidc-provider", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  test("a login that is cancelled or refused ends, and one that is approved installs until it is revoked", async () => {
    const issuer = await startIssuer();
    Object.assign(issuer.people, { bob: { userInfo: BOB }, eve: { idToken: { groups: ["guests"] } } });
    const { server, api, trust, startLogin } = await setUp(issuer.env, ["--private"]);
    await trust("oidc", "group", "platform");
    const { page } = await openPage(browser, { ignoreHTTPSErrors: true, baseURL: server.url });
    async function begin(client: "tofu" | "terraform") {
      const login = await startLogin(client);
      // A new tab, since the last may still be on its way to a client that has ended.
      const tab = await page.context().newPage();
      await tab.goto(login.url);
      return { ...login, tab };
    }

    const atProvider = await begin("tofu");
    await press(atProvider.tab, "Cancel");
    expect(await atProvider.refusal()).toMatch(/access_denied.*did not sign you in/);
    const untrusted = await begin("terraform");
    await signInAs(untrusted.tab, "eve");
    expect(await untrusted.refusal()).toMatch(/No trust rule gives oidc:eve access.*guests/);
    await page.context().clearCookies();

    for (const client of ["tofu", "terraform"] as const) {
      const { tab, refusal } = await begin(client);
      if (client === "tofu") await signInAs(tab, "bob");
      await tab.getByText("read acme").waitFor();
      await press(tab, "Cancel");
      expect(await refusal()).toContain("The login was cancelled in the browser.");
    }

    // The session ends while the consent page is open.
    const { tab, finish } = await begin("tofu");
    await api.admin("DELETE", `tokens/${encodeURIComponent("oidc:bob@example.com")}`);
    await press(tab, "Give it a token");
    await tab.getByText("Your session had ended").waitFor();
    expect(await seriousAxeFindings(tab)).toEqual([]);
    await press(tab, "Sign in with 127.0.0.1");
    await press(tab, "Give it a token");
    const token = await finish();

    const search = async () => (await api.call(token, "GET", "/api/v1/search?q=vpc")).json();
    await eventually(async () => expect((await search()).total).toBe(1));
    await page.goto("/");
    await page.keyboard.press("/");
    await page.keyboard.type("vpc");
    await page.getByRole("option").first().waitFor();
    expect(await page.getByRole("option").allTextContents()).toEqual(["acme/vpc/awsmodule"]);

    // The same token serves an admin, once the group is one.
    const create = async (namespace: string) => {
      const wanted = { name: `${namespace}-ci`, scope: "publish", targets: [namespace] };
      return (await api.call(token, "POST", "/api/v1/access/tokens", JSON.stringify(wanted))).status;
    };
    expect(await create("acme")).toBe(403);
    await trust("oidc", "group", "platform", "admin");
    expect([await create("acme"), await create("finance")]).toEqual([201, 403]);

    await page.setViewportSize({ width: 360, height: 740 });
    await page.getByRole("link", { name: "bob@example.com" }).click();
    await page.getByText("this browser").waitFor();
    expect(await page.getByRole("row", { name: "acme-ci" }).innerText()).toContain("May publish acme");
    expect(await seriousAxeFindings(page)).toEqual([]);
    expect(await page.evaluate("document.documentElement.scrollWidth - innerWidth")).toBe(0);
    await press(page, "Revoke login:");
    await page.getByText("The token is revoked.").waitFor();
    expect((await api.read(token, "acme/vpc/aws")).status).toBe(401);
  });
});

async function registryWith(issuer: Awaited<ReturnType<typeof startIssuer>>, variables = {}) {
  const { request } = await registryInProcess({
    variables: { ...issuer.env, TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, ...variables },
    flags: { publicUrl: PUBLIC_URL },
  });
  const send = ((url: string, init) => (url.startsWith(PUBLIC_URL) ? request : fetch)(url, init)) as typeof fetch;
  const api = apiOf(PUBLIC_URL, send);
  await api.admin("POST", "rules", {
    source: "oidc",
    kind: "group",
    name: "platform",
    scope: "read",
    targets: ["acme"],
  });
  const start = `${PUBLIC_URL}/login/oidc`;
  return {
    api,
    open: () => createVisitor(send).open(start),
    signIn: (login: string) => createVisitor(send).signIn(start, login),
  };
}

test.each([
  ["a confidential client", {}],
  ["a public client", { isPublic: true }],
  ["a client that is registered to post its secret", { client: { token_endpoint_auth_method: "client_secret_post" } }],
  ["ID tokens signed with RS256", { client: { id_token_signed_response_alg: "RS256" } }],
  ["ID tokens signed with PS256", { client: { id_token_signed_response_alg: "PS256" } }],
  ["ID tokens signed with EdDSA", { client: { id_token_signed_response_alg: "EdDSA" } }],
  ["a signed UserInfo", { client: { userinfo_signed_response_alg: "ES256" } }],
])("groups are found in the ID token, or else in UserInfo, for %s", async (_, registration) => {
  const issuer = await startIssuer(registration);
  Object.assign(issuer.people, { early: { idToken: BOB }, late: { userInfo: BOB } });
  const { signIn } = await registryWith(issuer);
  for (const login of ["early", "late"])
    expect((await signIn(login)).text, login).toMatch(/oidc:bob@example\.com.*read acme/);
});

test("a provider that refuses the registry's secret or scopes is quoted", async () => {
  const issuer = await startIssuer({ client: { scope: "openid email" } });
  const wrongSecret = { TOFU_REGISTRY_OIDC_CLIENT_SECRET: "wrong", TOFU_REGISTRY_OIDC_SCOPES: "email" };
  expect((await (await registryWith(issuer, wrongSecret)).signIn("bob")).text).toMatch(/invalid_client.*id and secret/);
  expect((await (await registryWith(issuer)).open()).text).toContain("invalid_scope");
});
