import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MODULE_FILES, PROVIDER_FILES } from "../../demo/sample-docs.ts";
import { createProject, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks } from "../../testkit/tools.ts";
import { expectSound, launchBrowser, mainText, openPage, PHONE } from "../support/browser.ts";
import { createWorld, eventually } from "../support/world.ts";
import { HOSTILE_MARKDOWN, HOSTILE_TEXT } from "./hostile.ts";

const DOCS = "/providers/acme/weather/1.1.0/docs";

/** Crawls with a server that polls, and waits until it has the docs of these pages. */
async function serveUntilDocumented(world: Awaited<ReturnType<typeof createWorld>>, ...pages: string[]) {
  const server = await world.serve(["--poll", "1h"]);
  for (const path of pages)
    await eventually(async () => expect(await (await server.get(path)).text()).toContain('class="prose"'));
  return server;
}

async function sampleRegistry() {
  const world = await createWorld({ validate: false });
  const [signer, repository] = [createSigner(), "terraform-provider-weather"];
  const weather = world.github.createRepo(`acme/${repository}`, {
    description: "Stations and their alerts",
    stars: 12,
  });
  weather.commit(PROVIDER_FILES);
  for (const version of ["1.0.0", "1.1.0", "1.2.0"]) {
    const assets = providerAssets({
      repository,
      version,
      platforms: [THIS_PLATFORM],
      signer: version === "1.2.0" ? undefined : signer,
    });
    weather.release(`v${version}`, assets);
  }
  const greeting = world.github.createRepo("acme/terraform-null-greeting");
  greeting.commit(MODULE_FILES);
  greeting.tag("v1.0.0");
  world.write("keys/a/acme/provider.asc", signer.publicKey());
  for (const address of ["acme/weather", "acme/greeting/null"]) world.watch(address);
  await world.ok("crawl");
  const server = await serveUntilDocumented(world, DOCS, "/modules/acme/greeting/null");
  await eventually(async () => expect((await server.json("/api/v1/search?q=forecast")).total).toBe(1));
  return server;
}

const link = (page: Page, name: string) => page.getByRole("link", { name }).first();

describe.skipIf(lacks("chromium", "tofu"))("in Chromium", { timeout: 300_000 }, () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  test("a reader searches, reads docs, copies snippets that install, and learns why a tag is missing", async () => {
    const { url: baseURL } = await sampleRegistry();
    const { page, errors } = await openPage(browser, { baseURL, permissions: ["clipboard-read", "clipboard-write"] });
    async function copy(name: string) {
      await page.getByRole("button", { name: `Copy ${name}` }).click();
      await page.getByText("Copied").waitFor();
      return page.evaluate<string>("navigator.clipboard.readText()");
    }

    // Suggestions, by keyboard alone.
    await page.goto("/");
    const cliConfig = await copy("the configuration for this host");
    await page.keyboard.press("/");
    await page.keyboard.type("weather_al");
    await page.getByRole("option", { name: "weather_alert" }).waitFor();
    await page.keyboard.press("ArrowDown");
    await expectSound(page);
    await page.keyboard.press("Enter");
    await page.waitForURL("**/docs/resources/alert");

    // Docs: highlighting, the sidebar, relative links, and an older version that is fetched on demand.
    expect(await page.locator(".prose .hl-keyword").first().innerText()).toBe("resource");
    await expectSound(page);
    await page.getByRole("searchbox", { name: "Search these docs" }).fill("start");
    expect(await page.locator(".sidebar a:visible").allInnerTexts()).toEqual(["Getting started"]);
    await link(page, "Getting started").click();
    await link(page, "the alert's reference").click();
    await page.waitForURL(`${DOCS}/resources/alert#doc-metrics`);
    expect(await page.locator(":target").innerText()).toBe("Metrics");
    await page.locator(".menu summary").click();
    await link(page, "1.0.0").click();
    await page.getByText("docs/resources/alert.md at v1.0.0").waitFor({ timeout: 60_000 });
    expect(new URL(page.url()).hash).toBe("#doc-metrics");
    for (const key of ["/", "Shift+Tab", "Shift+Tab", "Enter", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await page.waitForURL(`${DOCS}/resources/alert#doc-metrics`);
    await page.goto(DOCS);
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Search these docs");
    await page.goto(`${DOCS}/resources/alert`);
    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
    expect(await page.locator(":focus").innerText()).toMatch(/^weather_alert/);

    // The provider's page and its status.
    await page.goto("/providers/acme/weather");
    expect(await mainText(page)).toMatch(
      /Stations and their alerts.*Verified against the author's key.*2 Resources.*Protocols 5\.0/,
    );
    const providerSnippet = await copy("the configuration");
    await expectSound(page);
    await link(page, "Status").click();
    await page.waitForURL("**/status");
    expect(await mainText(page)).toMatch(/1\.2\.0 Refused .*SHA256SUMS\.sig/);

    // The search page follows the text and the filters.
    await page.goto("/search");
    await page.getByRole("searchbox").fill("acm");
    await page.getByLabel("Modules", { exact: true }).check();
    await page.waitForURL("/search?q=acm&kind=module");
    expect(await page.locator(".packages .name").allInnerTexts()).toEqual(["acme/greeting/null"]);
    await expectSound(page);

    // A search that fails says so, and leaves no earlier results.
    const { page: cutOff } = await openPage(browser, { baseURL });
    await cutOff.goto("/search?q=acme");
    await cutOff.route("**/search?*", (route) => route.abort());
    await cutOff.getByRole("searchbox").fill("weather");
    await cutOff.getByText("The registry cannot be reached.").waitFor();
    expect(await cutOff.locator(".packages").count()).toBe(0);
    await cutOff.goto("/");
    await cutOff.route("**/search?*", (route) => route.fulfill({ status: 502 }));
    await cutOff.getByRole("combobox").fill("weather");
    await cutOff.getByRole("option", { name: "Search again" }).waitFor();
    expect(await cutOff.getByRole("status").first().textContent()).toContain("answered with an error (502)");
    await cutOff.close();

    // The module's page, a submodule, and an example.
    await page.locator(".packages .name").click();
    const moduleSnippet = await copy("the configuration");
    expect(await mainText(page)).toMatch(
      /Submodules 1 banner 1 required Examples 1 team.*Inputs 2, 0 required.*Says hello/,
    );
    await expectSound(page);

    // From "Skip to content" to a filtered list, by keyboard alone.
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.reload();
    await press("Tab", "Enter", "Tab", "Tab", "Enter");
    await page.waitForURL("**?tab=inputs");
    await press("Tab", "Tab", "Tab", "Tab", "Tab");
    await page.keyboard.type("LOUD");
    expect(await page.locator(".body [role=status]").innerText()).toBe("1 of 2 match");
    expect(await page.locator(".declarations .version:visible").allInnerTexts()).toEqual(["style"]);
    await press("Enter");
    await page.waitForURL("**?tab=inputs&filter=LOUD");
    await page.reload();
    await page.getByLabel("Filter the inputs").fill("");
    expect(await page.locator(".declarations .version:visible").allInnerTexts()).toEqual(["name", "style"]);
    await expectSound(page);

    await link(page, "README").click();
    await link(page, "The banner submodule").click();
    await page.waitForURL("**/modules/banner");
    const submoduleSnippet = await copy("the configuration");
    expect(submoduleSnippet).toContain('text = ""');
    await link(page, "team").click();
    expect(await copy("main.tf")).toBe(MODULE_FILES["examples/team/main.tf"]);
    await link(page, "Dependencies").click();
    await page.waitForURL("**?tab=dependencies");
    expect(await mainText(page)).toMatch(/Required providers.* dice hobbyist\/dice ~> 0\.3/);

    const init = await createProject("tofu", [providerSnippet, moduleSnippet, submoduleSnippet].join("\n"), {
      cliConfig,
    }).init();
    expect(init.code, init.output).toBe(0);
    expect(init.output).toContain("acme/weather v1.1.0");

    const phone = await openPage(browser, { baseURL, ...PHONE });
    const packagePages = ["", "/versions", "/status", "/1.1.0/docs/resources/station"].map(
      (path) => `/providers/acme/weather${path}`,
    );
    for (const path of [
      "/",
      "/search?q=station",
      ...packagePages,
      ...["", "?tab=inputs", "/1.0.0/examples/team"].map((path) => `/modules/acme/greeting/null${path}`),
      "/namespaces/acme",
      "/health",
      "/nothing",
    ]) {
      await phone.page.goto(path);
      await expectSound(phone.page);
    }
    const signIn = await link(phone.page, "Sign in").boundingBox();
    expect(signIn?.y, "The header's links are beside its logo").toBeLessThan(30);
    await phone.page.setViewportSize({ width: 760, height: 740 });
    await phone.page.goto("/health");
    await expectSound(phone.page);

    const plain = await openPage(browser, { baseURL, javaScriptEnabled: false });
    await plain.page.goto("/");
    await plain.page.getByRole("searchbox").fill("forecast");
    await plain.page.keyboard.press("Enter");
    await link(plain.page, "weather_forecast data source").click();
    await plain.page.getByText("The coming days").waitFor();
    await plain.page.goto("/modules/acme/greeting/null?tab=inputs");
    await plain.page.getByLabel("Filter the inputs").fill("greeted");
    await plain.page.keyboard.press("Enter");
    await plain.page.getByText("1 of 2 match").waitFor();
    await plain.page.locator(".folders a", { hasText: "banner" }).click();
    await plain.page.waitForURL("**/modules/banner");
    expect([...errors, ...phone.errors, ...plain.errors]).toEqual([]);
  });

  test("hostile text stays text, even without the content security policy", async () => {
    const world = await createWorld({ validate: false });
    const repo = world.github.createRepo("mallory/terraform-null-trap", { description: HOSTILE_TEXT });
    const quoted = JSON.stringify(HOSTILE_TEXT);
    repo.commit({
      "README.md": HOSTILE_MARKDOWN,
      "main.tf": `variable ${quoted} {\n description = ${quoted}\n default = ${quoted}\n}`,
    });
    repo.tag("v1.0.0");
    world.watch("mallory/trap/null");
    const path = "/modules/mallory/trap/null";
    const server = await serveUntilDocumented(world, path);

    const { page, errors } = await openPage(browser, { baseURL: server.url, bypassCSP: true, ...PHONE });
    await page.goto(path);
    expect(await page.locator(".prose").innerText()).toMatch(/Verified, honestly.*The end/s);
    const intruders =
      ":is(script, img, iframe, object, link, style, base, meta, form, input, [style], [onclick], .prose svg, .prose .passed)";
    expect(await page.locator(`#content ${intruders}`).count()).toBe(0);
    expect(await page.locator(".prose a[href]:not([href^=http], .self)").count()).toBe(0);
    expect(await page.locator("#main").count()).toBe(1);
    await expectSound(page);
    await page.goto(`${path}?tab=inputs`);
    expect(await page.locator(".description").innerText()).toBe(HOSTILE_TEXT);
    expect(await page.locator(`#content ${intruders}`).count()).toBe(0);
    await expectSound(page);
    await eventually(async () => {
      await page.goto(`/search?q=${encodeURIComponent(HOSTILE_TEXT)}`);
      expect(await page.locator(".packages").innerText({ timeout: 500 })).toContain(HOSTILE_TEXT);
    });
    expect(errors).toEqual([]);

    const guarded = await openPage(browser, { baseURL: server.url });
    await guarded.page.goto(path);
    await guarded.page.evaluate(
      'document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = 1" }))',
    );
    expect(await guarded.page.evaluate("window.ran")).toBeUndefined();
    await eventually(() => expect(guarded.errors).toEqual([expect.stringContaining("Content Security Policy")]));
  });
});
