import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bearer, listenOn } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { startSite, UP } from "../mirror/support.ts";
import { HOSTILE_TEXT } from "../site/hostile.ts";
import { expectSound, launchBrowser, mainText, openPage, PHONE } from "../support/browser.ts";
import { eventually } from "../support/world.ts";
import { type Operated, operate } from "./harness.ts";

const NET = "acme/net/aws";

/** Reaches a control with Tab alone, and presses Enter on it. */
async function press(page: Page, role: "link" | "button", name: string) {
  const control = page.getByRole(role, { name, exact: true }).last();
  await tabTo(page, control);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

async function tabTo(page: Page, control: ReturnType<Page["locator"]>) {
  await control.evaluate((element) => element.setAttribute("data-wanted", ""));
  for (let presses = 0; !(await page.evaluate("document.activeElement.hasAttribute('data-wanted')")); presses++) {
    expect(presses, `Tab never reaches it on ${page.url()}`).toBeLessThan(100);
    await page.keyboard.press("Tab");
  }
  await control.evaluate((element) => element.removeAttribute("data-wanted"));
}

async function type(page: Page, label: string, text: string) {
  await tabTo(page, page.getByLabel(label));
  await page.keyboard.type(text);
}

async function signIn(page: Page, token: string, path = "/admin") {
  await page.goto(path);
  await page.locator("input[name=token]").fill(token);
  await Promise.all([page.waitForURL("**/admin/**"), page.keyboard.press("Enter")]);
}

async function publish({ module }: Operated, ...versions: string[]) {
  for (const version of versions) await module(NET, version, { "main.tf": `# ${version}` });
}

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  test("by keyboard, an admin sees who uses a version, and deprecates, withdraws, reinstates and deletes it", async () => {
    const operated = await operate("node");
    const { registry, admin } = operated;
    await publish(operated, "1.0.0", "2.0.0");
    await registry.json(`/v1/modules/${NET}/1.0.0/download`, bearer(await registry.token("payments", "read")));
    const { page, errors } = await openPage(browser, { baseURL: registry.url });
    await signIn(page, await registry.token("ada", "admin", ["acme"]));
    await press(page, "link", NET);
    expect(await page.getByRole("img", { name: "Downloads by day" }).getAttribute("aria-label")).toContain(
      "1 download in",
    );
    await expectSound(page);

    async function decide(action: string, reason: string, consequence: string) {
      await press(page, "link", `${action} 1.0.0`);
      expect(await mainText(page)).toContain(consequence);
      await type(page, "Reason", reason);
      await press(page, "button", action);
    }
    await decide("Deprecate", HOSTILE_TEXT, "It still installs");
    expect(await mainText(page)).toContain(`Version 1.0.0 is deprecated. ${HOSTILE_TEXT}`);
    await decide("Withdraw", "Broken.", "token:payments 1.0.0 1");
    expect(await registry.versions(NET)).toEqual(["2.0.0"]);
    await decide("Reinstate", "Not broken.", "It installs again");
    expect(await registry.versions(NET)).toEqual(["2.0.0", "1.0.0"]);

    await press(page, "link", "Delete 1.0.0");
    expect(await mainText(page)).toMatch(/cannot be undone.*Files that go.*archive.*token:payments/);
    await expectSound(page);
    await type(page, "Type 1.0.0 to confirm", "2.0.0");
    await type(page, "Reason", "It holds a key.");
    await press(page, "button", "Delete");
    expect(await page.getByRole("alert").innerText()).toContain("Nothing was deleted");
    expect(await registry.versions(NET)).toEqual(["2.0.0", "1.0.0"]);
    await type(page, "Type 1.0.0 to confirm", "1.0.0");
    await press(page, "button", "Delete");
    expect(await page.getByRole("main").getByRole("status").innerText()).toContain(
      `${NET} 1.0.0 is deleted, with 1 file.`,
    );
    expect((await admin.packageStatus({ address: NET })).versions[1]).toMatchObject({ state: "deleted" });

    await press(page, "link", "Audit log");
    expect(await mainText(page)).toContain(`token:ada version-deleted ${NET} 1.0.0 It holds a key.`);
    expect(errors).toEqual([]);
  });

  test("on a phone, an admin of a Worker's registry adds, approves, and manages tokens, receivers and mirror rules", async () => {
    const upstream = await startSite();
    const operated = await operate("workerd", { TOFU_REGISTRY_UPSTREAM: `${UP}=${upstream.url}` });
    const { registry, github } = operated;
    // A new Worker builds its private index when that is first needed.
    await eventually(() => operated.admin.listPackages());
    const received: string[] = [];
    const receiver = await listenOn(async (request, response) => {
      received.push(Buffer.concat(await request.toArray()).toString());
      response.end();
    });
    const repo = github.createRepo("acme/terraform-aws-dns");
    repo.commit({ "main.tf": "" });
    repo.tag("v1.0.0");
    repo.commit({ "main.tf": "not { hcl" });
    repo.tag("v1.1.0");
    const { page, errors } = await openPage(browser, { baseURL: registry.url, ...PHONE });
    await signIn(page, await registry.token("ada", "admin"));

    async function act(tab: string, link: string, button: string, fields: Record<string, string> = {}) {
      await page.getByRole("navigation", { name: "Admin" }).getByRole("link", { name: tab }).click();
      await page.getByRole("link", { name: link }).click();
      for (const [label, text] of Object.entries(fields)) await page.getByLabel(label).first().fill(text);
      await expectSound(page);
      await page.getByRole("button", { name: button }).click();
      const outcome = await page.getByRole("main").getByRole("status").innerText();
      await expectSound(page);
      return outcome;
    }
    await act("Approvals", "Require approval", "Require approval", { Namespace: "acme" });
    expect(await act("Packages", "Add a repository", "Add", { Repository: repo.fullName })).toContain(
      "0 versions listed, 1 waiting for approval, 1 refused",
    );
    await act("Approvals", "Approve acme/dns/aws 1.0.0", "Approve", { Reason: "Read it." });
    expect(await registry.versions("acme/dns/aws")).toEqual(["1.0.0"]);

    const made = await act("Tokens", "Create a token", "Create", { Name: "ci", Namespaces: "acme, other/one" });
    const whoami = () => registry.get("/api/v1/whoami", bearer(/tfr_[\w-]+/.exec(made)[0]));
    expect(await (await whoami()).json()).toMatchObject({
      grants: [{ scope: "read", targets: ["acme", "other/one"] }],
    });
    await act("Tokens", "Revoke ci", "Revoke");
    expect((await whoami()).status).toBe(401);

    expect(await act("Notifications", "Add a receiver", "Add", { URL: `${receiver.url}/hush` })).toContain("whsec_");
    expect(await act("Notifications", "Test", "Send")).toContain("It arrived.");
    expect([received.length, await page.content()]).toEqual([1, expect.not.stringContaining("hush")]);

    await act("Health", "Deny packages", "Add the rule", { Rule: "shady/*", Reason: "Not vetted." });
    await eventually(async () => {
      await registry.get("/v1/providers/shady/tool/versions");
      await page.goto("/admin/health");
      expect(await mainText(page)).toMatch(/acme\/dns\/aws v?1\.1\.0 .*main\.tf.*shady\/tool .*Not vetted\./);
    });
    for (const path of ["health", "log", "package?address=acme/dns/aws"]) {
      await page.goto(`/admin/${path}`);
      await expectSound(page);
    }
    expect(errors).toEqual([]);
  });
});

test("the pages keep a reviewer and a reader within their rights, and take a change only from their own form", async () => {
  const operated = await operate("node");
  const { registry, admin } = operated;
  await admin.setApproval({ subject: "acme", required: true });
  await publish(operated, "1.0.0");
  const as = async (scope: string) => ({
    cookie: `registry_access=${await registry.token(scope, scope, ["acme"])}`,
    accept: "text/html",
  });
  const [reader, reviewer, owner] = [await as("read"), await as("approve"), await as("admin")];
  const open = async (path: string, headers: Record<string, string>, form?: Record<string, string>) => {
    const sent = form && { method: "POST", body: new URLSearchParams(form) };
    const response = await registry.get(`/admin/${path}`, { headers, redirect: "manual", ...sent });
    return { status: response.status, text: await response.text(), location: response.headers.get("location") };
  };

  expect(await open("tokens", { accept: "text/html" })).toMatchObject({
    status: 302,
    location: "/login?next=%2Fadmin%2Ftokens",
  });
  expect((await open("packages", reader)).status).toBe(403);
  expect((await open("tokens", reviewer)).status).toBe(403);
  const { text } = await open(`package?address=${NET}`, reviewer);
  expect([...text.matchAll(/\/admin\/actions\/(\w+)/g)].map(([, action]) => action)).toEqual(["approve", "reject"]);
  expect((await open("actions/add-receiver?url=https://planted.example&name=planted", owner)).text).not.toContain(
    "planted",
  );

  const decision = { address: NET, version: "1.0.0", reason: "Fine." };
  const [, csrf] = /name="csrf" value="([^"]+)"/.exec(
    (await open(`actions/approve?address=${NET}&version=1.0.0`, reviewer)).text,
  );
  expect((await open("actions/approve", reviewer, decision)).status).toBe(403);
  expect(
    (await open("actions/approve", { ...reviewer, "sec-fetch-site": "cross-site" }, { ...decision, csrf })).status,
  ).toBe(403);
  expect((await open("actions/delete", reviewer, { ...decision, csrf, confirmation: "1.0.0" })).status).toBe(403);
  expect((await admin.listPending()).pending).toHaveLength(1);
  const { status, location } = await open("actions/approve", reviewer, { ...decision, csrf });
  expect([status, (await open(location.replace("/admin/", ""), reviewer)).text]).toEqual([
    303,
    expect.stringContaining("1.0.0 is approved."),
  ]);
  expect(await registry.versions(NET)).toEqual(["1.0.0"]);
});

test("the pages say which deprecations an undoing ends, and which stay", async () => {
  const operated = await operate("node");
  const { registry, admin } = operated;
  await publish(operated, "1.0.0", "2.0.0");
  for (const versions of [undefined, "1.x", "2.x"]) await admin.deprecate({ address: NET, versions, reason: "Old." });
  const init = bearer(await registry.token("ada", "admin"));
  const open = async (path: string, form?: Record<string, string>) =>
    (
      await registry.get(`/admin/${path}`, {
        ...init,
        ...(form && { method: "POST", body: new URLSearchParams(form) }),
      })
    ).text();

  expect((await open(`package?address=${NET}`)).match(/Undo [\w ]+/g)).toEqual([
    "Undo all deprecations",
    "Undo this deprecation",
    "Undo this deprecation",
  ]);
  expect(await open("actions/undeprecate", { address: NET, version: "1.x" })).toContain(
    "These stay deprecated: all versions; ~&gt; 2.0.",
  );
  expect(await open("actions/undeprecate", { address: NET })).toContain(`${NET} is no longer deprecated.`);
});

test.skipIf(lacks("chromium"))("an admin previews a monorepo's module, and adds it from the same form", async () => {
  const { github, registry, admin } = await operate("node");
  const repo = github.createRepo("acme/infrastructure");
  repo.commit({ "modules/net/main.tf": "" });
  for (const tag of ["net-v1.0.0", "db-v2.0.0"]) repo.tag(tag);
  await using browser = await launchBrowser();
  const { page, errors } = await openPage(browser, { baseURL: registry.url, ...PHONE });
  await signIn(page, await registry.token("ada", "admin"), "/admin/actions/add");
  const typed = {
    Repository: `${github.url}/${repo.fullName}`,
    Address: NET,
    Directory: "modules/net",
    "Tag prefix": "net-",
  };
  for (const [label, text] of Object.entries(typed)) await page.getByLabel(label).fill(text);
  await press(page, "button", "Preview");
  expect(await mainText(page)).toMatch(/1 package would be added.*acme\/net\/aws.*New Its tags name 1\.0\.0\./);
  expect((await admin.listPackages({})).packages).toEqual([]);
  await expectSound(page);

  await press(page, "button", "Add");
  await eventually(async () => expect(await registry.versions(NET)).toEqual(["1.0.0"]));
  await page.goto(`/admin/package?address=${NET}`);
  expect(await mainText(page)).toContain("Directory modules/net Tag prefix net-");
  expect(errors).toEqual([]);
});
