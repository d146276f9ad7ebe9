// Takes the pictures in docs/images from the demo. It needs Chromium and tofu.

import { join } from "node:path";
import { launchBrowser } from "../test/support/browser.ts";
import { launch, whenPrinted } from "../testkit/processes.ts";
import { ROOT } from "../testkit/tools.ts";

const WIDTH = 1200;
const PICTURES = {
  website: { path: "/providers/acme/weather", height: 760 },
  module: { path: "/modules/acme/office/null/latest?tab=inputs", height: 820 },
  compare: { path: "/modules/acme/office/null/compare", height: 820 },
  admin: { path: "/admin/package?address=acme/weather", height: 1400 },
};

const demo = launch(process.execPath, ["--import", "tsx", "demo/main.ts"], { cwd: ROOT });
const browser = await launchBrowser();
try {
  await whenPrinted(demo, "Run tofu");
  const printed = (label: string): string => new RegExp(`^${label} +(\\S+)$`, "m").exec(demo.output())?.[1] ?? "";
  const page = await browser.newPage({ baseURL: printed("Registry") });
  for (const [name, { path, height }] of Object.entries(PICTURES)) {
    if (path.startsWith("/admin")) {
      await page.goto("/login");
      await page.getByLabel("Token").fill(printed("Sign in with"));
      await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
    }
    await page.setViewportSize({ width: WIDTH, height });
    const response = await page.goto(path);
    if (!response?.ok()) throw new Error(`${path} answers ${response?.status()}.`);
    await page.locator("body:not([data-refresh])").waitFor();
    await page.screenshot({ path: join(ROOT, `docs/images/${name}.png`) });
  }
} finally {
  await browser.close();
  await demo.stop();
}
