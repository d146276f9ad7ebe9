import { describe, expect, test } from "vitest";
import {
  CLIENTS,
  createProject,
  HOST,
  nullProviderBinary,
  requireProvider,
  THIS_PLATFORM,
  useModule,
} from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";

function configuration(host: string) {
  return `${requireProvider(`${host}/acme/null`)}${useModule(`${host}/acme/greeting/null`)}
resource "null_resource" "proof" {}
output "greeting" { value = module.under_test.greeting }`;
}

describe.skipIf(lacks("tofu", "terraform", "null-provider"))("the real null provider and a module", () => {
  test.each([
    { name: "with its author's key", registered: true, flags: [] },
    { name: "with no key", registered: false, flags: [] },
    { name: "from kept archives", registered: true, flags: ["--keep-archives"] },
  ])("install and apply $name", async ({ registered, flags }) => {
    const world = await createWarmWorld();
    const signer = createSigner({ algorithm: "rsa2048" });
    const repository = "terraform-provider-null";
    const assets = providerAssets({
      repository,
      version: "3.3.0",
      platforms: [THIS_PLATFORM],
      binary: nullProviderBinary(),
      signer,
    });
    const provider = world.github.createRepo(`Acme/${repository}`);
    provider.release("v3.3.0", assets);
    const module = world.github.createRepo("Acme/terraform-null-greeting");
    module.commit({ "main.tf": 'output "greeting" { value = "hello from the module" }' });
    module.tag("v1.0.0", { annotated: true });

    if (registered) await world.addKey(signer.publicKey(), "acme");
    await world.ok("add", "ACME/Terraform-Provider-Null", ...flags);
    await world.ok("add", `${world.github.url}/acme/terraform-null-greeting.git`, ...flags);
    const [recorded] = world.file("acme/null").versions;
    expect(recorded.signer).toBe(registered ? signer.fingerprint : "none");
    if (flags.length > 0) for (const repo of [provider, module]) repo.delete();

    const { cert, key } = createCertificate();
    const [secure, plain] = [await world.serve(["--tls-cert", cert, "--tls-key", key]), await world.serve()];
    for (const client of CLIENTS) {
      const overHttps = createProject(client, configuration(new URL(secure.url).host), {
        env: { SSL_CERT_FILE: cert },
      });
      const throughHostBlock = createProject(client, configuration(HOST), { registryUrl: plain.url });
      for (const project of [overHttps, throughHostBlock]) {
        const init = await project.init();
        expect(init.code, init.output).toBe(0);
        expect(init.output.includes(signer.keyId)).toBe(registered);
        expect(init.output.includes("attested by this registry")).toBe(!registered);
        expect(project.lockFile()).toContain(`"${recorded.targets[0].h1}"`);
        const apply = await project.apply();
        expect(apply.code, apply.output).toBe(0);
        expect(apply.output).toContain("1 added");
        expect(apply.output).toContain("hello from the module");
      }
    }
  });
});
