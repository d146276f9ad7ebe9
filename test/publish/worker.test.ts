import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { ADMIN_TOKEN, registryForTest } from "../http/runtimes.ts";
import { uploader } from "./support.ts";

test("a Worker refuses an upload after which D1 could not hold the package's versions", async () => {
  const registry = await registryForTest("workerd");
  const versions = [{ version: "1.0.0", notes: ["x".repeat(1_899_900)] }];
  await registry.write({ "modules/a/acme/net/aws.json": { published: true, versions } });
  const answer = await uploader(registry.get, ADMIN_TOKEN).module("acme/net/aws", "2.0.0", { "main.tf": "" });
  expect(answer).toMatchObject({ status: 409, errors: [expect.stringContaining("D1's limit")] });
  expect(await registry.versions("acme/net/aws")).toEqual(["1.0.0"]);
});

test("a Worker takes a zip in parts, and refuses what Node does", async () => {
  const registry = await registryForTest("workerd");
  const assets = providerAssets({
    repository: "terraform-provider-big",
    version: "1.0.0",
    platforms: ["linux_amd64"],
    binary: randomBytes(17 * 2 ** 20),
  });
  const published = await registry.command(
    ["publish", "provider", folderWith(assets), "--namespace", "acme", "--public"],
    {
      TOFU_REGISTRY_TOKEN: ADMIN_TOKEN,
    },
  );
  expect(published.code, published.output).toBe(0);
  const zip = sha256(assets["terraform-provider-big_1.0.0_linux_amd64.zip"]);
  expect(sha256(await registry.bytes(`/v1/files/${zip}/big.zip`))).toBe(zip);

  const { put, module, listOf } = uploader(registry.get, ADMIN_TOKEN);
  expect((await put(`providers/acme/other/parts/${sha256("a")}`, "b")).status).toBe(422);
  expect(
    await put("providers/acme/other/1.0.0", listOf({ "terraform-provider-other_1.0.0_SHA256SUMS": "a" })),
  ).toMatchObject({ missing: [sha256("a")] });
  const archive = await tarGz({ "main.tf": "" });
  for (const bad of [archive.subarray(0, -12), await tarGz({ "main.tf": "", "../x": "" }), "text"]) {
    expect(await put("modules/acme/net/aws/1.0.0", bad)).toMatchObject({ status: 422, outcome: "refused" });
  }
  for (const [text, status] of [
    ["", 201],
    ["", 200],
    ["# other", 409],
  ] as const) {
    expect((await module("acme/net/aws", "1.0.0", { "main.tf": text })).status).toBe(status);
  }
  expect((await registry.worker.control()).violations).toEqual([]);
});
