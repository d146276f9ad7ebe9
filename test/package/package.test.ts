import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks, ROOT } from "../../testkit/tools.ts";
import { createWorld } from "../support/world.ts";

test("the packed program runs outside the checkout, with only its declared dependencies", async () => {
  const folder = temporaryFolder();
  const packed = await run("npm", ["pack", "--ignore-scripts", "--pack-destination", folder], {
    cwd: ROOT,
    env: { HOME: folder },
  });
  expect((await run("tar", ["xzf", packed.stdout.trim().split("\n").at(-1) ?? ""], { cwd: folder })).code).toBe(0);
  const installed = join(folder, "package");
  const { bin, dependencies, bundleDependencies } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  for (const name of Object.keys(dependencies).filter((name) => !bundleDependencies.includes(name))) {
    mkdirSync(dirname(join(installed, "node_modules", name)), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), join(installed, "node_modules", name));
  }

  const world = await createWorld();
  const signer = createSigner();
  const repository = "terraform-provider-cloud";
  world.github
    .createRepo(`acme/${repository}`)
    .release("v1.0.0", providerAssets({ repository, version: "1.0.0", signer }));
  const options = { cwd: world.data, env: world.env, input: signer.publicKey() };
  for (const args of [
    ["key", "add", "-", "--namespace", "acme"],
    ["add", `acme/${repository}`],
  ]) {
    const result = await run(join(installed, bin["tofu-registry"]), args, options);
    expect(result.code, result.output).toBe(0);
  }
  expect(world.file("acme/cloud").versions[0].signer).toBe(signer.fingerprint);
});

test("the starter tree is a watch list that indexes cleanly", async () => {
  const world = await createWorld();
  for (const root of ["providers", "modules", "keys"])
    cpSync(join(ROOT, root), join(world.data, root), { recursive: true });
  const summary = (await world.ok("index")).lines.at(-1);
  expect(summary.invalidFiles).toBe(0);
  expect(Math.min(summary.providers, summary.modules)).toBeGreaterThan(0);
});

test.skipIf(lacks("tofu"))("the demo refuses the forged release, and tofu installs the one before", async () => {
  const options = { cwd: ROOT, env: { HOME: temporaryFolder() } };
  const demo = await run(process.execPath, ["--import", "tsx", "demo/main.ts", "--once"], options);
  expect(demo.code, demo.output).toBe(0);
  expect(demo.output).toMatch(/It was refused: .*1\.2\.0_linux_amd64\.zip has the checksum/);
  expect(demo.output).toContain("Installed acme/weather v1.1.0 (signed");
  expect(demo.output).toContain("Installed hobbyist/dice v0.3.0");
  expect(demo.output).toMatch(/1\.0\.0 is deprecated.*1\.1\.0 held for approval.*Sign in with +tfr_.*\/admin\n/s);
});
