// @module-tag quick

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseNamed } from "../../crawler/naming.ts";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { formatRepository } from "../../registry/domain/repository.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { startGitLab } from "../../testkit/gitlab/index.ts";
import { text } from "../../testkit/replies.ts";
import { moduleRepo } from "../admin/crawls.cases.ts";
import { operate } from "../admin/harness.ts";
import { createWarmWorld } from "../support/warm.ts";

const sourcesFor = (variables: Record<string, string>) =>
  createSources(parseSettings(SOURCE_SETTINGS, variables), console);

const HOSTS = sourcesFor({
  TOFU_REGISTRY_FORGE: "gitlab=https://gitlab.test, Forgejo=https://code.test:3000/tea/ git=https://plain.test",
});

test.for([
  ["acme/net", "github.com acme/net repository"],
  ["Acme", "github.com Acme owner"],
  ["@acme", "github.com acme owner"],
  ["https://github.com/Acme/", "github.com Acme owner"],
  ["https://github.com/orgs/acme/repositories", "github.com acme owner"],
  ["https://GitLab.test/acme/infra/net.git/", "gitlab.test acme/infra/net either"],
  ["gitlab.test/acme/infra/net/-/tree/main/modules?ref_type=heads", "gitlab.test acme/infra/net either"],
  ["https://gitlab.test/acme/net/-/tags/v1.0.0#notes", "gitlab.test acme/net either"],
  ["https://gitlab.test/groups/acme/infra/-/issues", "gitlab.test acme/infra either"],
  ["https://oauth2:secret@gitlab.test:443/acme/net.git", "gitlab.test acme/net either"],
  ["git@gitlab.test:acme/infra/net.git", "gitlab.test acme/infra/net either"],
  ["ssh://git@gitlab.test:2222/acme/infra/net.git", "gitlab.test acme/infra/net either"],
  ["git::https://gitlab.test/acme/net.git//modules/a?ref=v1.0.0", "gitlab.test acme/net either"],
  [" https://code.test:3000/tea/acme/net/src/tag/db/2.0.0\n", "code.test:3000 acme/net repository"],
  ["git@code.test:acme/net.git", "code.test:3000 acme/net repository"],
  ["https://code.test:3000/tea/acme/", "code.test:3000 acme owner"],
  ["https://plain.test/net.git", "plain.test net repository"],
  ["https://plain.test/a/b/net/src/main/", "plain.test a/b/net repository"],
])("%j names %s", ([text, expected]) => {
  const named = parseNamed(HOSTS, text);
  expect(`${named.host} ${formatRepository(named)} ${named.is}`).toBe(expected);
});

test.for([
  ["https://gitlab.other.test/acme/net", "--forge gitlab=https://gitlab.other.test."],
  ["git@codeberg.test:acme/net.git", "--forge gitea=https://codeberg.test."],
  ["http://me:secret@other.test:8080/acme/net", "--forge KIND=http://other.test:8080, where KIND is one of"],
  ["https://gitlab.test.other.test/acme/net", "does not crawl"],
  ["https://gitlab.test:8443/acme/net", "does not crawl"],
  ["https://code.test:3000/acme/net", "not a repository"],
  ["https://gitlab.test/acme/../net", "not a repository"],
  ["https://plain.test/acme/%2e%2e/net", "not a repository"],
])("%j is refused: %s", ([text, message]) => {
  expect(() => parseNamed(HOSTS, text)).toThrow(message);
  expect(() => parseNamed(HOSTS, text)).not.toThrow("secret");
});

test("each of two hosts of one kind has its own token, and a token that could be for either is refused", () => {
  const TOFU_REGISTRY_FORGE = "gitlab=https://one.test gitlab=https://two.test:8443 gitea=https://tea.test";
  const tokensWith = (variables: Record<string, string>) =>
    sourcesFor({ TOFU_REGISTRY_FORGE, ...variables }).map((source) =>
      atob(source.gitAuthorization?.()?.slice("Basic ".length) ?? "")
        .split(":")
        .at(-1),
    );
  const usual = { GH_TOKEN: "hub", TOFU_REGISTRY_GITLAB_TOKEN: "lab" };
  expect(tokensWith({ ...usual, TOFU_REGISTRY_FORGE_TOKENS: "Two.test:8443=own" })).toEqual(["hub", "lab", "own", ""]);
  expect(() => tokensWith(usual)).toThrow("could be for one.test or two.test:8443");
  expect(() => tokensWith({ TOFU_REGISTRY_FORGE_TOKENS: "secret" })).toThrow(/^(?!.*secret).*HOST=TOKEN/);
  expect(() => sourcesFor({ TOFU_REGISTRY_FORGE: "gitea=https://a.test git=https://a.test/git" })).toThrow("one host");
});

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

test("a group that has only private repositories is not named in the public tree", async () => {
  const { other, url, env } = await otherHost();
  const world = await createWarmWorld({ env });
  moduleRepo(other, "skunkworks/terraform-aws-secret", ["v1.0.0"], { private: true });
  const { output } = await world.ok("add", `${url}/skunkworks`, "--address", "acme");
  expect(output).toContain("acme/secret/aws is watched, in private: 1 versions listed");
  expect(output).not.toContain("as they appear");
  expect(world.snapshot()).toEqual({});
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

async function operateWithGitLab() {
  const gitlab = await startGitLab();
  onTestFinished(() => gitlab.close());
  return { gitlab, ...(await operate("local", gitlab.env)) };
}

test("nor another owner's repository that calls itself public, on a host where everyone must sign in", async () => {
  const { gitlab, as } = await operateWithGitLab();
  const [rival, own] = ["rival/net", "acme/net"].map((path) => gitlab.createProject(path));
  const mine = await as("mine", "admin", ["acme"]);
  const add = ({ url }: { url: string }) => mine.add({ repository: url, address: "acme/net/aws", dry_run: true });
  expect((await add(rival)).found).toMatchObject([{ state: "new" }]);

  gitlab.overrides.add(({ authorized }) => (authorized ? undefined : text("Sign in.", 401)));
  await expect(add(rival)).rejects.toMatchObject({ code: "not-found" });
  expect((await add(own)).found).toMatchObject([{ state: "new" }]);
});

test("a group's private repository does not hide a public namesake that is added with it", async () => {
  const { gitlab, admin } = await operateWithGitLab();
  gitlab.createProject("acme/old/terraform-aws-net", { visibility: "private" });
  gitlab.createProject("acme/new/terraform-aws-net");
  const { found } = await admin.add({ repository: `${gitlab.url}/acme`, dry_run: true });
  expect(found?.map((one) => [one.private, one.state])).toEqual([
    [true, "skipped"],
    [false, "new"],
  ]);
});

test("adding a GitHub owner again reports a package whose repository was created again", async () => {
  const world = await createWarmWorld();
  const repo = moduleRepo(world.github, "acme/terraform-aws-net", ["v1.0.0"]);
  await world.ok("add", "acme");
  repo.delete();
  moduleRepo(world.github, "acme/terraform-aws-net", ["v2.0.0"]);
  expect((await world.run(["add", "acme"])).output).toContain("--accept-replacement");
});

test("a private package's status names the token that is lacking, and a public one's how to follow it into private", async () => {
  const { other, url, env } = await otherHost();
  const world = await createWarmWorld({ env });
  moduleRepo(other, "acme/terraform-aws-secret", ["v1.0.0"], { private: true });
  const open = moduleRepo(other, "team/terraform-aws-open", ["v1.0.0"]);
  for (const path of ["acme/terraform-aws-secret", open.fullName]) await world.ok("add", `${url}/${path}`);
  const statusOf = async (address: string) => (await world.ok("status", address)).output;

  open.private = true;
  await world.run(["crawl"], { env: { TOFU_REGISTRY_FORGE_TOKENS: "" } });
  expect(await statusOf("acme/secret/aws")).toContain(`Give the registry a token for ${new URL(url).host}.`);
  expect(await statusOf("team/open/aws")).toContain("private add team --move");

  await world.ok("private", "add", "team", "--move");
  await world.ok("crawl");
  for (const address of ["acme/secret/aws", "team/open/aws"])
    expect(await statusOf(address)).not.toContain("kept copy are");
});
