import { expect, onTestFinished, test } from "vitest";
import { createProject, HOST, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { freePort } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { launchBrowser, openPage, seriousAxeFindings } from "../support/browser.ts";
import { createWorld, eventually } from "../support/world.ts";
import { release, SIGN_IN_ENV, WIDGET } from "./fixtures.ts";

/** The public URL must be known before the server starts. */

test.skipIf(lacks("chromium", "tofu"))(
  "an author signs in and submits, and tofu goes from the registry's key to theirs",
  async () => {
    const world = await createWorld({ env: SIGN_IN_ENV });
    const [author, spare] = [createSigner({ name: "Olive <i>Author" }), createSigner()];
    const repo = world.github.createRepo(WIDGET);
    release(repo, "0.9.0", author, { binaryName: "widget" });
    release(repo, "1.0.0", author);
    world.github.addMember("acme", "olive", { role: "admin", public: false });
    const port = await freePort();
    const url = `http://localhost:${port}`;
    const server = await world.serve(["--port", `${port}`, "--public-url", url]);
    async function installedKeyId() {
      const init = await createProject("tofu", requireProvider(`${HOST}/acme/widget`), { registryUrl: url }).init();
      expect(init.code, init.output).toBe(0);
      return /key ID (\w+)/.exec(init.output)?.[1];
    }

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const { page, errors } = await openPage(browser, { viewport: { width: 360, height: 800 } });
    const press = (name: string) => page.getByRole("button", { name }).or(page.getByRole("link", { name })).click();
    async function expectPage(text: string) {
      await page.getByText(text).first().waitFor();
      await page.waitForLoadState();
      expect(await seriousAxeFindings(page)).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    }

    await page.goto(`${url}/submit`);
    await expectPage("Name your repository");
    await press("Sign in with GitHub");
    await page.getByLabel("Username").fill("olive");
    await press("Authorize");
    await page.getByLabel("Repository").fill(`${world.github.url}/${WIDGET}`);
    await press("Submit repository");
    await expectPage("Listed: 1 of 2 versions");

    const { signing_keys } = await server.json(
      `/v1/providers/acme/widget/1.0.0/download/${THIS_PLATFORM.replace("_", "/")}`,
    );
    const registryKeyId = signing_keys.gpg_public_keys[0].key_id;
    expect(registryKeyId).not.toBe(author.keyId);
    expect(await installedKeyId()).toBe(registryKeyId);

    await press("Add your signing key");
    await page
      .getByLabel("Public key")
      .fill(`$ gpg --armor --export\n\`\`\`\n${author.publicKey().replaceAll(/^/gm, "  ")}\`\`\``);
    await press("Check and register");
    await expectPage("Listed as signed: acme/widget 1.0.0");
    expect(await installedKeyId()).toBe(author.keyId);

    await page.emulateMedia({ colorScheme: "dark" });
    await page.getByLabel("Or its file").setInputFiles({
      name: "key.gpg",
      mimeType: "application/octet-stream",
      buffer: Buffer.from(spare.publicKeyBinary()),
    });
    await press("Check and register");
    await expectPage("this key verifies no release");
    await press("Register it for future releases");
    const card = page.locator("section", { hasText: spare.keyId });
    await card.getByText("Retire or revoke").click();
    await card.getByLabel("Retire:").check();
    await card.getByLabel("Reason").fill("Made by mistake.");
    await expectPage("Olive <i>Author");
    await card.getByRole("button").click();
    await card.getByText("retired").waitFor();
    const used = page.locator("section", { hasText: author.keyId });
    await used.getByText("Retire or revoke").click();
    await used.getByLabel("Revoke:").check();
    await used.getByLabel("Reason").fill("Leaked.");
    await used.getByRole("button").click();
    await expectPage("Would be withdrawn: acme/widget 1.0.0");
    await press("Cancel");
    await used.getByText("active").waitFor();
    spare.revoke();
    await page.getByLabel("Public key").fill(spare.publicKey());
    await press("Check and register");
    await expectPage("Nothing is revoked yet");
    await press("Revoke for good");
    await expectPage("The revocation is recorded");
    await page.goto(`${url}/submit`);
    await expectPage("Your submissions");
    await press("Signed in as olive");
    await press("Sign out");
    await page.getByText("Sign in with GitHub").waitFor();
    expect(errors).toEqual([]);

    // From here on the author's workflow does it, even if it asks before the release is there.
    const headers = { authorization: `Bearer ${await world.github.actionsToken(repo, url)}` };
    const asked = await server.get("/api/v1/providers/acme/widget/crawl", {
      method: "POST",
      headers,
      body: '{"tag": "v1.1.0"}',
    });
    expect(asked.status).toBe(200);
    release(repo, "1.1.0", author);
    await eventually(async () => expect(await server.versions("acme/widget")).toContain("1.1.0"));
    expect(server.output()).not.toMatch(/gho_|MustNeverBeLogged|eyJ/);
  },
);
