// @module-tag quick

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { moduleRepo } from "../admin/crawls.cases.ts";
import { operate } from "../admin/harness.ts";
import { createWarmWorld } from "../support/warm.ts";

const sourcesFor = (variables: Record<string, string>) =>
  createSources(parseSettings(SOURCE_SETTINGS, variables), console);

/** A second GitHub serves as any host of --forge. */
async function otherHost() {
  const other = await startGitHub();
  onTestFinished(() => other.close());
  const url = other.env.GITHUB_SERVER_URL;
  const env = { TOFU_REGISTRY_FORGE: `github=${url}`, TOFU_REGISTRY_FORGE_TOKENS: `${new URL(url).host}=other-token` };
  return { other, url, env };
}

test("a group is previewed, added with its private repositories in private, and watched for later ones", async () => {
  const { other, url, env } = await otherHost();
  const world = await createWarmWorld({ env });
  for (const name of ["terraform-aws-net", "terraform-aws-taken", "website"])
    moduleRepo(other, `acme/${name}`, ["v1.0.0"]);
  moduleRepo(other, "acme/terraform-aws-secret", ["v1.0.0"], { private: true });
  moduleRepo(world.github, "acme/terraform-aws-taken", ["v3.0.0"]);
  await world.ok("add", "acme/terraform-aws-taken");
  const before = world.snapshot();

  const { lines } = await world.ok("add", `${url}/acme/`, "--dry-run");
  expect(lines.filter(({ state }) => state).map((line) => [line.package, line.state, line.private])).toEqual([
    ["acme/net/aws", "new", false],
    ["acme/taken/aws", "skipped", false],
    [undefined, "skipped", false],
    ["acme/secret/aws", "new", true],
  ]);
  expect([world.snapshot(), world.exists(".registry/private")]).toEqual([before, false]);

  const { output } = await world.ok("add", `${url}/acme`);
  expect(output).toContain("acme/secret/aws is watched, in private: 1 versions listed");
  expect(JSON.stringify(world.snapshot())).not.toContain("secret");
  expect(world.file("acme/net/aws")).toMatchObject({ repository_host: new URL(url).host, repository_kind: "github" });
  expect([world.file("acme/net/aws").owner_id, world.file("acme/taken/aws").versions.length]).toEqual([undefined, 1]);

  moduleRepo(other, "acme/terraform-aws-later", ["v1.0.0"]);
  moduleRepo(world.github, "acme/terraform-aws-unwatched", ["v1.0.0"]);
  await world.ok("crawl");
  expect(world.file("acme/later/aws").versions).toHaveLength(1);
  expect(world.exists(world.pathOf("acme/unwatched/aws"))).toBe(false);

  const unconfigured = await world.run(["crawl", "acme/net/aws"], { env: { TOFU_REGISTRY_FORGE: undefined } });
  expect(unconfigured.output).toContain(`--forge github=${url}`);
});

test("a dry run of one repository shows its versions, and makes no data folder", async () => {
  const world = await createWarmWorld();
  moduleRepo(world.github, "acme/all", ["net-v1.9.0", "net-v1.10.0", "db-v2.0.0"]);
  const data = join(world.data, "new");
  const flags = ["--address", "acme/net/aws", "--tag-prefix", "net-", "--dry-run", "--data", data];
  const { lines } = await world.ok("add", "acme/all", ...flags);
  expect([lines[0].versions, existsSync(data)]).toEqual([["1.10.0", "1.9.0"], false]);
});

test("a namespace's admin reaches no other owner's private repository through an address of their own", async () => {
  const { other, url, env } = await otherHost();
  const { admin, as } = await operate("local", env);
  moduleRepo(other, "rival/terraform-aws-secret", ["v1.0.0"], { private: true });
  moduleRepo(other, "acme/own", ["v1.0.0"], { private: true });
  moduleRepo(other, "acme/terraform-aws-open", ["v1.0.0"]);
  const mine = await as("mine", "admin", ["acme"]);
  for (const dry_run of [true, false]) {
    const secret = { repository: `${url}/rival/terraform-aws-secret`, address: "acme/x/aws", dry_run };
    await expect(mine.add(secret)).rejects.toMatchObject({ code: "not-found" });
    await expect(mine.add({ repository: `${url}/rival`, address: "acme", dry_run })).rejects.toMatchObject({
      code: "forbidden",
    });
  }
  const own = await mine.add({ repository: `${url}/acme/own`, address: "acme/own/aws" });
  expect(own.crawl).toMatchObject({ private: true, reports: [{ listed: 1 }] });

  await admin.add({ repository: `${url}/acme/terraform-aws-open` });
  await expect(admin.add({ repository: `${url}/acme/own`, address: "acme/open/aws" })).rejects.toThrow(
    "is a public package",
  );
});
