import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../testkit/processes.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createWorld } from "../support/world.ts";

test("a closed registry's page links to a dependency only for those who may read it", async () => {
  const world = await createWorld({ validate: false });
  world.write(world.pathOf("other/secret/aws"), importedModule("1.0.0"));
  const token = async (name: string, ...flags: string[]) =>
    (await world.ok("token", "create", name, ...flags)).stdout.trim();
  const team = await token("team", "--scope", "publish", "--namespace", "acme");
  const admin = await token("admin", "--scope", "admin");
  const server = await world.serve(["--private"]);
  const folder = temporaryFolder();
  writeFileSync(join(folder, "main.tf"), 'module "m" { source = "other/secret/aws" }\n');
  const args = ["publish", "module", folder, "--address", "acme/vpc/aws", "--version", "1.0.0", "--registry"];
  expect((await world.run([...args, server.url], { env: { TOFU_REGISTRY_TOKEN: team } })).code).toBe(0);

  const get = (secret: string) =>
    server.get("/modules/acme/vpc/aws?tab=dependencies", { headers: { authorization: `Bearer ${secret}` } });
  const shown = await (await get(team)).text();
  expect(shown).toContain("<code>other/secret/aws</code>");
  // It was uploaded without a source.
  expect(shown).not.toContain('href=""');
  const page = await get(admin);
  expect(page.headers.get("content-encoding")).toBe("gzip");
  expect(await page.text()).toContain('href="/modules/other/secret/aws"');
});
