import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import { expect, onTestFinished, test } from "vitest";
import { startGitHub } from "../../testkit/github/index.ts";
import { registryForTest } from "../http/runtimes.ts";
import { startSite, tarball, UP } from "../mirror/support.ts";
import { eventually } from "../support/world.ts";

test("a Worker mirrors modules from git, slow ones, and one that was refused at first, and shows docs", async () => {
  const [site, github] = [await startSite(), await startGitHub({ validate: false })];
  onTestFinished(() => github.close());
  const registry = await registryForTest("workerd", {
    TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}`,
    TOFU_REGISTRY_UPSTREAM_ORIGIN: `${github.url},${github.storageUrl}`,
  });
  const at = (name: string) => `/v1/mirror/${UP}/modules/acme/${name}/aws`;
  const locationOf = async (name: string) => (await registry.json(`${at(name)}/1.0.0/download`)).location;

  const repository = github.createRepo("acme/git");
  repository.commit({ ".gitattributes": "hidden export-ignore\n", hidden: "# text", "main.tf": { link: "hidden" } });
  repository.tag("v1");
  site.module("acme/git/aws", "1.0.0", `git::${github.url}/acme/git.git?ref=v1`);
  const copy = await eventually(async () => registry.bytes((await locationOf("git")).match(/^.*\.tar\.gz/)[0]));
  const main = (await unpackTar(gunzipSync(copy))).find(({ header }) => header.name.endsWith("/main.tf"));
  expect(Buffer.from(main.data).toString()).toBe("# text");

  // The first download never ends, and the Worker drops it with its request.
  const archive = await tarball({ "main.tf": "" });
  site.module("acme/slow/aws", "1.0.0", "/slow.tgz");
  site.files.set("/slow.tgz", archive);
  site.once("/slow.tgz", () => undefined);
  const named = (await registry.get(`${await locationOf("slow")}?terraform-get=1`)).headers.get("x-terraform-get");
  expect(Buffer.from(await registry.bytes(named))).toEqual(archive);

  // The next try ends only after the list that started it has been answered.
  site.module("acme/late/aws", "1.0.0", "/late.tgz");
  expect((await registry.get(`${at("late")}/1.0.0/download`)).status).toBe(404);
  const waiting = [];
  site.files.set("/late.tgz", (response) => waiting.push(response));
  const listed = async () => (await registry.json(`${at("late")}/versions`)).modules[0].versions;
  expect(await listed()).toEqual([]);
  site.files.delete("/late.tgz");
  for (const response of waiting) response.end(archive);
  await eventually(async () => expect(registry.output()).toContain("Fetched up.example.test/acme/late/aws"));
  expect(await listed()).toEqual([{ version: "1.0.0" }]);

  site.files.set("/2.tgz", await tarball({ "main.tf": 'variable "cidr_block" {}' }));
  site.module("acme/paged/aws", "1.0.0", "/slow.tgz");
  site.module("acme/paged/aws", "2.0.0", "/2.tgz");
  const [module, provider] = [`/mirror/${UP}/modules/acme/paged/aws`, `/mirror/${UP}/providers/acme/cloud`];
  expect(await registry.json(`/api/v1${module}/compare?from=1.0.0&to=latest`)).toMatchObject({ breaking: true });
  expect(await (await registry.get(`${module}/latest?tab=inputs`)).text()).toContain("cidr_block");

  const source = github.createRepo("acme/terraform-provider-cloud");
  source.commit({ "docs/resources/server.md": "Runs a machine." });
  source.tag("v1.0.0");
  site.provider("acme/cloud", "1.0.0");
  site.files.set("/p/acme/cloud/1.0.0", { source: `${github.url}/${source.fullName}` });
  await registry.bytes(`/v1/mirror/${UP}/acme/cloud/1.0.0/linux_amd64.zip`);
  await eventually(async () =>
    expect(await (await registry.get(`${provider}/1.0.0/docs/resources/server`)).text()).toContain("Runs a machine."),
  );
});
