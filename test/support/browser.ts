import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { expect } from "vitest";
import { findTool } from "../../testkit/tools.ts";

/** Chromium, able to reach loopback and nothing else. Skip with `lacks("chromium")`, and close it in `afterAll`. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: findTool("chromium"),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--no-proxy-server",
      "--disable-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });
}

/**
 * A page with cookies of its own. `errors` collects console errors, uncaught exceptions, dialogs and requests that
 * would leave the machine. The status of the page itself is no error: tests see it in the response.
 */
export async function openPage(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const errors: string[] = [];
  const documents = new Set<string>();
  page.on("request", (request) => {
    if (request.isNavigationRequest()) documents.add(request.url());
    if (!["127.0.0.1", "localhost"].includes(new URL(request.url()).hostname)) errors.push(`Asked ${request.url()}`);
  });
  page.on("console", (message) => {
    const ownStatus = message.text().includes("responded with a status") && documents.has(message.location().url);
    if (message.type() === "error" && !ownStatus) errors.push(message.text());
  });
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("dialog", (dialog) => {
    errors.push(`Dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  return { page, errors, close: () => context.close() };
}

/** What axe finds serious or critical on the page as it is now. */
export async function seriousAxeFindings(page: Page) {
  // Evaluated, since the pages' policy refuses an injected script element.
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })');
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html.slice(0, 160)).join(" | ")}`);
}

export const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: "dark" } as const;

export const mainText = async (page: Page) => (await page.locator("main").innerText()).replace(/\s+/g, " ");

/** Expects no serious finding by axe, and nothing that scrolls sideways. */
export async function expectSound(page: Page) {
  expect(await seriousAxeFindings(page), page.url()).toEqual([]);
  expect(await page.evaluate("document.documentElement.scrollWidth - innerWidth"), page.url()).toBe(0);
}
