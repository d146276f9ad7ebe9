import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { hostBlock } from "../../registry/client/client-config.ts";
import {
  CLIENTS,
  type Client,
  createProject,
  HOST,
  requireProvider,
  THIS_PLATFORM,
  useModule,
} from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startNginx } from "../../testkit/nginx.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets, zipOf } from "../../testkit/releases.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import type { World } from "../support/world.ts";
import { startSite, stateFiles, tarball } from "./support.ts";
import { quickWorld } from "./world.ts";

const DEFAULT_HOSTS = { tofu: "registry.opentofu.org", terraform: "registry.terraform.io" };
const sourcesAt = (prefix = "") => requireProvider(`${prefix}acme/null`) + useModule(`${prefix}acme/greeting/null`);
const GREETING = { "main.tf": 'output "greeting" { value = "hello from upstream" }' };
const standingIn = (url: string) => Object.values(DEFAULT_HOSTS).flatMap((host) => ["--upstream", `${host}=${url}`]);

/** A registry of ours that has crawled one signed provider and one module. */
async function publishedWorld() {
  const world = await quickWorld();
  const signer = createSigner();
  const repository = "terraform-provider-null";
  const assets = providerAssets({ repository, version: "3.3.0", platforms: [THIS_PLATFORM], signer });
  const release = world.github.createRepo(`acme/${repository}`).release("v3.3.0", assets);
  const module = world.github.createRepo("acme/terraform-null-greeting");
  module.commit(GREETING);
  module.tag("v1.0.0");
  world.write("keys/a/acme/provider.asc", signer.publicKey());
  for (const address of ["acme/null", "acme/greeting/null"]) world.watch(address);
  await world.ok("crawl", "--no-keep-archives");
  const zipName = `${repository}_3.3.0_${THIS_PLATFORM}.zip`;
  return { ...world, signer, release, zipName, zip: assets[zipName] };
}

async function serveMirror(world: World, args: string[]) {
  const { cert, key } = createCertificate();
  const server = await world.serve(["--tls-cert", cert, "--tls-key", key, ...args]);
  const cliConfig = (await world.ok("client-config", "mirror", "--registry", server.url)).stdout;
  const env = { SSL_CERT_FILE: cert };
  const project = (client: Client, mainTf = sourcesAt(), more = "") =>
    createProject(client, mainTf, { cliConfig: cliConfig + more, env });
  return { ...server, env, project };
}

function moduleIn({ folder }: { folder: string }) {
  const { Modules } = JSON.parse(readFileSync(join(folder, ".terraform/modules/modules.json"), "utf8"));
  return readFileSync(join(folder, Modules.find(({ Key }) => Key === "under_test").Dir, "main.tf"), "utf8");
}

async function succeeds(result: Promise<{ code: number | null; output: string }>) {
  const { code, output } = await result;
  expect(code, output).toBe(0);
  return output;
}

describe.skipIf(lacks("tofu", "terraform", "nginx"))("real clients, with unqualified sources", () => {
  test("install through a mirror of a second instance and of a static site, untampered, and with both stopped", async () => {
    const origin = await publishedWorld();
    const folder = temporaryFolder();
    await origin.ok("generate", "--destination", folder, "--unsigned", "as-is");
    const [site, instance, world] = [await startNginx(folder), await origin.serve(), await quickWorld()];
    onTestFinished(site.stop);
    const args = [
      ...["--upstream", `${DEFAULT_HOSTS.tofu}=${site.url},${DEFAULT_HOSTS.terraform}=${instance.url}`],
      ...["--upstream-origin", `${origin.github.url},${origin.github.storageUrl}`],
    ];
    const mirror = await serveMirror(world, args);
    const direct = createProject("tofu", requireProvider("acme/null"), {
      cliConfig: hostBlock(DEFAULT_HOSTS.tofu, site.url),
    });
    await succeeds(direct.init());

    const forged = zipOf({ "terraform-provider-null": "forged" });
    origin.release.upload(origin.zipName, forged);
    const refused = await mirror.project("tofu").init();
    expect(refused).toMatchObject({ code: 1, output: expect.stringContaining("Failed to install provider") });
    expect(mirror.output()).toContain("was refused");
    expect(stateFiles(world.data)).not.toContain(sha256(forged));

    origin.release.upload(origin.zipName, origin.zip);
    for (const client of CLIENTS) await succeeds(mirror.project(client).init());
    await site.stop();
    const gc = await world.run(["gc", "--cache-size", "0", "--dry-run", ...args]);
    expect([gc.code, gc.lines.filter(({ spared }) => spared).length]).toEqual([1, 2]);
    expect(gc.output).toContain("Would remove 2 files");
    await instance.stop();

    origin.github.resetRequests();
    for (const client of CLIENTS) {
      const project = mirror.project(client);
      if (client === "tofu") writeFileSync(join(project.folder, ".terraform.lock.hcl"), direct.lockFile());
      await succeeds(client === "tofu" ? project.init("-lockfile=readonly") : project.init());
      expect(project.lockFile()).toContain(`provider "${DEFAULT_HOSTS[client]}/acme/null"`);
      expect(moduleIn(project)).toBe(GREETING["main.tf"]);
    }
    expect(origin.github.requests).toEqual([]);
  });

  test("check the author's signature themselves when the registry stands in for the upstream", async () => {
    const [site, signer] = [await startSite(), createSigner()];
    site.provider("acme/null", "3.3.0", { signer, platforms: [THIS_PLATFORM, "plan9_arm"] });
    site.provider("acme/keyless", "1.0.0+build", { platforms: [THIS_PLATFORM] });
    site.module("acme/greeting/null", "1.0.0", "/greeting.zip");
    site.files.set("/greeting.zip", zipOf(GREETING));
    const server = await (await quickWorld()).serve(standingIn(site.url));
    for (const client of CLIENTS) {
      const keyless = requireProvider(`${HOST}/acme/keyless`);
      const project = createProject(client, `${sourcesAt(`${HOST}/`)}module "local" { source = "./local" }\n`, {
        registryUrl: server.url,
      });
      mkdirSync(join(project.folder, "local"));
      writeFileSync(join(project.folder, "local/main.tf"), keyless);
      expect(await succeeds(project.init())).toContain(signer.keyId);
      const [, ofKeyless, ofSigned] = project.lockFile().split('provider "');
      expect(ofKeyless).toContain("1.0.0+build");
      expect(ofSigned.match(/zh:/g)).toHaveLength(3);
    }
  });

  test("need a token for a closed registry, as a mirror and as a stand-in", async () => {
    const site = await startSite();
    site.provider("acme/null", "3.3.0", { platforms: [THIS_PLATFORM] });
    site.module("acme/greeting/null", "1.0.0", "/greeting.tgz//top");
    site.files.set("/greeting.tgz", await tarball({ "top/main.tf": GREETING["main.tf"] }));
    const world = await quickWorld();
    const token = (await world.ok("token", "create", "ci", "--scope", "read", "--namespace", "acme")).stdout.trim();
    const mirror = await serveMirror(world, ["--private", ...standingIn(site.url)]);
    expect((await mirror.project("tofu", requireProvider("acme/null")).init()).code).toBe(1);
    expect(site.requests).toEqual([]);
    const credentials = [new URL(mirror.url).host, ...Object.values(DEFAULT_HOSTS)]
      .map((host) => `credentials "${host}" { token = "${token}" }\n`)
      .join("");
    for (const client of CLIENTS) await succeeds(mirror.project(client, sourcesAt(), credentials).init());
    const cliConfig = (await world.ok("client-config", "stand-in", "--registry", mirror.url)).stdout + credentials;
    const locking = mirror.project("terraform", requireProvider("acme/null"), credentials);
    await succeeds(locking.command("providers", "lock"));
    expect(locking.lockFile()).toContain("zh:");
    await succeeds(createProject("tofu", sourcesAt(), { cliConfig, env: mirror.env }).init());
    expect(JSON.stringify(site.requests)).not.toContain(token);
  });
});
