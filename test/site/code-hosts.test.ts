// @module-tag quick
import { expect, test } from "vitest";
import { linksIn, partOf } from "../../trial/read-page.ts";
import { createWarmWorld } from "../support/warm.ts";
import { createSite, pathOf, textOf } from "./harness.ts";

const NET = "acme/net/aws";
const PAGE = `/modules/${NET}/1.0.0`;
const README = [
  "# The network",
  "[Tags](../tags), [licence](/LICENSE), [root](../../README.md), [usage](examples/small/), [own](./README.md)",
  "![Plan](img/a%20plan.png)",
].join("\n\n");
const FILES = {
  "README.md": "# All our modules",
  "main.tf": 'variable "of_the_root" {}\n',
  "modules/net/README.md": README,
  "modules/net/main.tf": 'variable "range" {}\nmodule "tags" {\n  source = "../tags"\n}\n',
  "modules/net/modules/subnet/main.tf": 'output "id" {\n  value = 1\n}\n',
  "modules/net/examples/small/main.tf": 'module "net" {\n  source = "../../../net"\n}\n',
  "modules/net-extra/main.tf": 'variable "of_a_namesake" {}\n',
  "modules/tags/main.tf": 'variable "of_a_sibling" {}\n',
};

async function monorepo(flags: string[]) {
  const world = await createWarmWorld({ validate: false });
  const repo = world.github.createRepo("acme/infrastructure");
  repo.commit(FILES);
  repo.tag("net/v1.0.0");
  await world.ok(
    "add",
    repo.fullName,
    "--address",
    NET,
    "--directory",
    "modules/net",
    "--tag-prefix",
    "net/",
    ...flags,
  );
  return { world, file: world.file(NET) };
}

async function expectOwnDocs(open: (path: string) => Promise<string>) {
  const root = (await open(PAGE)) + (await open(`${PAGE}?tab=inputs`));
  expect(textOf(root)).toMatch(/The network.*Required 1 range required/);
  expect(root).not.toMatch(/All our modules|of_the_root|of_a_/);
  expect(linksIn(partOf(root, '<nav class="folders"', "</nav>"))).toEqual([
    PAGE,
    `${PAGE}/modules/subnet`,
    `${PAGE}/examples/small`,
  ]);
  const example = await open(`${PAGE}/examples/small?tab=dependencies`);
  expect(linksIn(partOf(example, '<section id="module-calls">', "</section>"))).toEqual([PAGE]);
}

test("a monorepo's module has its own directory's docs, from a kept archive", async () => {
  const { world, file } = await monorepo([]);
  expect(file.versions[0].kept).toBeDefined();
  world.github.resetRequests();
  const server = await world.serve();
  const open = async (path: string) => (await server.get(path)).text();
  await expectOwnDocs(open);
  expect(world.github.requests).toEqual([]);
});

test("it has them from its host's archive too, with links in the shape of that host", async () => {
  const { world, file } = await monorepo(["--no-keep-archives"]);
  const { commit, kept } = file.versions[0];
  expect(kept).toBeUndefined();
  const site = await createSite({ [NET]: file }, { env: world.env });
  await site.settle();
  const open = async (path: string) => (await site.get(path)).text();
  await expectOwnDocs(open);
  expect(textOf(await open(`/modules/${NET}/status`))).toContain("Directory modules/net Tag prefix net/");

  const repository = "https://code.example.test/group/sub/infrastructure";
  const shapes = {
    github: ["releases/tag/net/v1.0.0", `tree/${commit}`, `blob/${commit}`],
    gitlab: ["-/tags/net%2Fv1.0.0", `-/tree/${commit}`, `-/blob/${commit}`],
    gitea: ["src/tag/net/v1.0.0", `src/commit/${commit}`, `src/commit/${commit}`],
    git: [],
  };
  for (const [kind, [tag, folder, blob]] of Object.entries(shapes)) {
    site.write(pathOf(NET), { ...file, repository, repository_host: "code.example.test", repository_kind: kind });
    await site.settle();
    const html = await open(PAGE);
    const files = ["modules/tags", "LICENSE", "README.md", "modules/net/img/a%20plan.png"];
    const deep = [...files.map((path) => `${blob}/${path}`), tag, `${folder}/modules/net`, `${folder}/modules/tags`];
    const calls = partOf(await open(`${PAGE}?tab=dependencies`), '<section id="module-calls">', "</section>");
    const toHost = [...(html + calls).matchAll(/href="(https:\/\/code[^"]*)"/g)].map(([, url]) => url);
    expect(toHost, kind).toEqual([repository, ...(tag ? deep.map((rest) => `${repository}/${rest}`) : [])]);
    expect(linksIn(partOf(html, '<article class="prose">', "</article>")).filter((url) => url.startsWith("/"))).toEqual(
      [`${PAGE}/examples/small`, PAGE],
    );
    expect(textOf(html)).toContain("Tag net/v1.0.0 Directory modules/net");
  }

  const onGitea = { ...file, repository, repository_host: "code.example.test", repository_kind: "gitea" };
  site.write(pathOf(NET), { ...onGitea, replaced_by: { repository_id: 99 } });
  await site.settle();
  const replaced = await open(PAGE);
  expect(textOf(replaced)).toMatch(/another has taken the name.*The network/);
  expect(replaced).not.toContain("code.example.test");
});
