import { expect, onTestFinished, test } from "vitest";
import { startGitLab } from "../../testkit/gitlab/index.ts";
import { EVENTS, webhookRequest } from "../../testkit/gitlab/webhooks.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { registryForTest } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";

const SECRET = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;

test("a Worker crawls GitLab: its links, its archives, git and its webhooks", async () => {
  const gitlab = await startGitLab();
  onTestFinished(() => gitlab.close());
  const registry = await registryForTest("workerd", { ...gitlab.env, TOFU_REGISTRY_WEBHOOK_SECRET: SECRET });
  const provider = gitlab.createProject("acme/tools/terraform-provider-widget");
  provider.commit({ "docs/index.md": "# Widgets from afar\n" });
  provider.release("v1.0.0", providerAssets({ repository: provider.name, version: "1.0.0" }));
  const module = gitlab.createProject("acme/terraform-aws-network");
  module.commit({ "main.tf": "# network\n" });
  module.tag("v1.0.0");
  const added = await registry.command(["add", `${gitlab.url}/groups/acme`]);
  expect([added.code, await registry.versions("acme/widget")], added.output).toEqual([0, ["1.0.0"]]);

  module.tag("v1.1.0");
  const hook = await registry.get(
    "/webhooks/gitlab",
    webhookRequest(EVENTS.tag(module, "v1.1.0"), { signingToken: SECRET }),
  );
  expect(await hook.json()).toEqual({ queued: ["acme/network/aws"] });
  await eventually(async () => expect(await registry.versions("acme/network/aws")).toEqual(["1.1.0", "1.0.0"]));
  // The docs come from an archive, which is asked for with a `mode`.
  await eventually(async () =>
    expect(await (await registry.get("/providers/acme/widget/1.0.0")).text()).toContain("Widgets from afar"),
  );
});
