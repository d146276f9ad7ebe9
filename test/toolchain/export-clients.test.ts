import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CLIENTS, createProject, nullProviderBinary, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startNginx } from "../../testkit/nginx.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { findTool, lacks } from "../../testkit/tools.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createWarmWorld } from "../support/warm.ts";
import type { World } from "../support/world.ts";

/** A module whose only tag is short, so that clients ask for a path that no tag spells. */
async function addModule(world: World, name: string, ...flags: string[]) {
  const repo = world.github.createRepo(`acme/terraform-null-${name}`);
  repo.commit({ "main.tf": `output "greeting" { value = "hello from ${name}" }` });
  repo.tag("v1.2");
  await world.ok("add", repo.fullName, ...flags);
  if (flags.includes("--keep-archives")) repo.delete();
}

async function serveExport(world: World, ...flags: string[]) {
  const [site, tls] = [temporaryFolder(), createCertificate()];
  await world.ok("generate", "--destination", site, ...flags);
  const nginx = await startNginx(site, { tls });
  onTestFinished(nginx.stop);
  return { host: new URL(nginx.url).host, tls };
}

test.skipIf(lacks("tofu", "terraform", "null-provider", "nginx"))(
  "both clients install from nginx over an export",
  async () => {
    const world = await createWarmWorld();
    const [author, registry] = [createSigner(), createSigner()];
    const repository = "terraform-provider-null";
    const release = { repository, platforms: [THIS_PLATFORM], signer: author };
    const kept = world.github.createRepo(`acme/${repository}`);
    kept.release("v3.3.0", providerAssets({ ...release, version: "3.3.0", binary: nullProviderBinary() }));
    world.write("keys/a/acme/provider.asc", author.publicKey());
    await world.ok("add", kept.fullName, "--keep-archives");
    kept.delete();
    const keyless = world.github.createRepo("bare/terraform-provider-cloud");
    keyless.release("v0.1", providerAssets({ ...release, repository: keyless.name, version: "0.1" }));
    await world.ok("add", keyless.fullName);
    await addModule(world, "git");
    await addModule(world, "archive", "--keep-archives");
    const odd = world.github.createRepo("café/terraform-null-模块");
    odd.commit({ "main.tf": 'output "greeting" { value = "hello from odd" }' });
    odd.tag("v1.2");
    const oddFile = { repository: `${world.github.url}/${odd.fullName}`, ...importedModule("v1.2") };
    world.write(world.pathOf("acme/odd/null"), oddFile);
    world.write("aliases.json", { providers: { "old/null": "acme/null" } });
    world.write("secret.asc", registry.privateKey());
    const { host, tls } = await serveExport(world, "--signing-key", "secret.asc");

    const modules = ["git", "archive", "odd"].map(
      (name) =>
        `module "${name}" {\n source = "${host}/Acme/${name}/null"\n version = "~> 1.2"\n}\noutput "${name}" { value = module.${name}.greeting }\n`,
    );
    for (const client of CLIENTS) {
      const options = { env: { SSL_CERT_FILE: tls.cert } };
      const project = createProject(
        client,
        `${requireProvider(`${host}/old/null`)}${modules.join("")}resource "null_resource" "proof" {}`,
        options,
      );
      expect(await project.init()).toMatchObject({ code: 0, output: expect.stringContaining(author.keyId) });
      expect((await project.apply()).output).toMatch(/1 added.*hello from archive.*hello from git.*hello from odd/);
      const countersigned = await createProject(client, requireProvider(`${host}/bare/cloud`), options).init();
      expect(countersigned).toMatchObject({ code: 0, output: expect.stringContaining(registry.keyId) });
    }
  },
);

test.skipIf(lacks("tofu", "terragrunt", "nginx"))(
  "Terragrunt applies modules from the live server and from an export",
  async () => {
    const world = await createWarmWorld();
    await addModule(world, "git");
    await addModule(world, "archive", "--keep-archives");
    const { host, tls } = await serveExport(world, "--unsigned", "as-is");
    const live = await world.serve(["--tls-cert", tls.cert, "--tls-key", tls.key]);
    for (const registry of [new URL(live.url).host, host]) {
      for (const name of ["git", "archive"]) {
        const { env } = createProject("tofu", "", { env: { SSL_CERT_FILE: tls.cert, TG_TF_PATH: findTool("tofu") } });
        const cwd = temporaryFolder();
        writeFileSync(
          join(cwd, "terragrunt.hcl"),
          `terraform {\n  source = "tfr://${registry}/acme/${name}/null?version=1.2.0"\n}\n`,
        );
        const result = await run(findTool("terragrunt") as string, ["apply", "--non-interactive", "-auto-approve"], {
          cwd,
          env,
        });
        expect(result.code, result.output).toBe(0);
        expect(result.output).toContain(`hello from ${name}`);
      }
    }
  },
);
