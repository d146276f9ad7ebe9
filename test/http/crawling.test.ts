import { describe, expect, test } from "vitest";
import {
  createProject,
  HOST,
  nullProviderBinary,
  requireProvider,
  THIS_PLATFORM,
  useModule,
} from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks } from "../../testkit/tools.ts";
import { eventually } from "../support/world.ts";
import { RUNTIMES, refusal, registryWithGitHub } from "./runtimes.ts";

const SECRET = "webhook-secret";
const [author, stranger] = [createSigner({ algorithm: "rsa2048" }), createSigner()];
const WATCHED = { versions: [] };

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.skipIf(lacks("tofu", "null-provider"))(
    "a sweep finds a signed release, which tofu installs from the kept files",
    async () => {
      const variables = {
        TOFU_REGISTRY_POLL: "1s",
        TOFU_REGISTRY_KEEP_ARCHIVES: "true",
        TOFU_REGISTRY_AUDIT_BUDGET: "0",
      };
      const { github, registry } = await registryWithGitHub(runtime, variables);
      const repository = "terraform-provider-null";
      const release = { repository, platforms: [THIS_PLATFORM] };
      const provider = github.createRepo(`acme/${repository}`);
      provider.release(
        "v3.3.0",
        providerAssets({ ...release, version: "3.3.0", binary: nullProviderBinary(), signer: author }),
      );
      provider.release("v3.4.0", providerAssets({ ...release, version: "3.4.0", signer: stranger }));
      const module = github.createRepo("acme/terraform-null-greeting");
      module.commit({ "main.tf": 'output "greeting" { value = "hello from the module" }' });
      module.tag("v1.0.0");
      await registry.write({ "keys/a/acme/author.asc": author.publicKey() });
      await registry.write({ "providers/a/acme/null.json": WATCHED, "modules/a/acme/greeting/null.json": WATCHED });

      await registry.worker?.cron();
      await eventually(async () => {
        expect([await registry.versions("acme/null"), await registry.versions("acme/greeting/null")]).toEqual([
          ["3.3.0"],
          ["1.0.0"],
        ]);
      });
      const file = await registry.file("providers/a/acme/null.json");
      expect(file).toMatchObject({
        versions: [{ signer: author.fingerprint }],
        versions_errors: [{ version: "3.4.0" }],
      });
      github.fault(() => true, { status: 503 });

      const mainTf = `${requireProvider(`${HOST}/acme/null`)}${useModule(`${HOST}/acme/greeting/null`)}
resource "null_resource" "proof" {}
output "greeting" { value = module.under_test.greeting }`;
      const project = createProject("tofu", mainTf, { registryUrl: registry.url });
      const init = await project.init();
      expect(init.code, init.output).toBe(0);
      expect(init.output).toContain(author.keyId);
      expect(project.lockFile()).toContain(file.versions[0].targets[0].h1);
      expect((await project.apply()).output).toMatch(/1 added.*hello from the module/);
    },
  );

  test("a webhook lists a release, also one whose files come later, and only with the secret", async () => {
    const { github, registry } = await registryWithGitHub(runtime, { TOFU_REGISTRY_WEBHOOK_SECRET: SECRET });
    const url = `${registry.url}/webhooks/github`;
    const repo = github.createRepo("acme/terraform-provider-widget");
    await registry.write({ "keys/a/acme/author.asc": author.publicKey(), "providers/a/acme/widget.json": WATCHED });
    const release = repo.release("v1.0.0");
    expect(await refusal(github.sendWebhook(url, "another secret", "release", repo), 401)).toContain("secret");
    const unwatched = github.createRepo("acme/terraform-provider-unwatched");
    expect(await (await github.sendWebhook(url, SECRET, "repository", unwatched)).json()).toEqual({ queued: [] });
    expect(github.requests).toEqual([]);

    for (const _ of ["sent", "sent again"])
      expect(await (await github.sendWebhook(url, SECRET, "release", repo)).json()).toEqual({
        queued: ["acme/widget"],
      });
    await eventually(async () =>
      expect((await registry.file("providers/a/acme/widget.json")).versions_errors).toHaveLength(1),
    );
    expect(await registry.versions("acme/widget")).toEqual([]);
    const assets = providerAssets({ repository: repo.name, version: "1.0.0", signer: author });
    for (const [name, content] of Object.entries(assets)) release.upload(name, content);
    await eventually(async () => expect(await registry.versions("acme/widget")).toEqual(["1.0.0"]));
    expect(await registry.json("/api/v1/providers/acme/widget/status")).toMatchObject({
      versions: [{ trust: "signed" }],
    });
  });
});
