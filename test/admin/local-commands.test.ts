import { expect, test } from "vitest";
import { temporaryFolder } from "../../testkit/processes.ts";
import { runWarm } from "../support/warm.ts";

test("a command works beside a Kubernetes service that is named tofu-registry", async () => {
  const env = { TOFU_REGISTRY_PORT: "tcp://10.0.0.1:80" };
  const { code, output } = await runWarm(["private", "add", "acme", "--data", temporaryFolder()], { env });
  expect([code, output]).toEqual([0, expect.stringContaining("acme is private")]);
});
