import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CLIENTS, createProject, HOST, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { type Files, filesOfFolder, filesServed, moduleTree } from "../../testkit/module-trees.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { lacks } from "../../testkit/tools.ts";
import { from, openRegistry, startSite, UP } from "../mirror/support.ts";
import { ADMIN_TOKEN, cli, startRegistry } from "../publish/support.ts";
import { eventually } from "../support/world.ts";

// A clone is the oracle: git says which files a version has, and tofu whether it can be used.

const SAMPLE = { seed: 14, numRuns: 20 };
const [PUBLIC, PRIVATE] = ["acme/open/null", "acme/closed/null"];
const AUTHORIZED = { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };

/** Files, a git address, or the reason for a refusal. */
type Outcome = { served: Files | string } | { refused: string };

async function cloneOf(gitDirectory: string, version: string) {
  const folder = join(temporaryFolder(), "module");
  const cloning = runGit(["clone", "--quiet", "--branch", version, gitDirectory, folder]);
  const isCloned = await cloning.then(Boolean, () => false);
  const project = createProject("tofu", `module "m" {\n  source = "${folder}"\n}\n`);
  const loads = isCloned && (await project.command("get")).code === 0;
  return { version, folder, loads, files: isCloned ? filesOfFolder(folder) : undefined };
}

test.skipIf(lacks("tofu", "terraform"))(
  "by every route, a module gives the files of a clone or is refused with a reason",
  async () => {
    const { world, server, put, publish } = await startRegistry();
    const trees = fc.sample(moduleTree, SAMPLE);
    const repos = [
      world.github.createRepo("acme/terraform-null-open"),
      world.github.createRepo("acme/terraform-null-closed", { private: true }),
    ];
    const clones: Awaited<ReturnType<typeof cloneOf>>[] = [];
    for (const [minor, tree] of trees.entries()) {
      for (const repo of repos) repo.tag(`1.${minor}.0`, { commit: repo.commit(tree, { replacesAll: true }) });
      clones.push(await cloneOf(repos[0].gitDirectory(), `1.${minor}.0`));
    }
    const usable = clones.filter(({ loads }) => loads);
    expect(usable.length).toBeGreaterThan(clones.length / 2);
    expect(usable.length).toBeLessThan(clones.length);

    /** `mayRefuse` is for the reasons that the route has beyond those of a clone. */
    async function judge(route: string, outcomeOf: (clone: (typeof clones)[0]) => Promise<Outcome>, mayRefuse = /^$/) {
      let served = 0;
      for (const [at, clone] of clones.entries()) {
        const [outcome, what] = [await outcomeOf(clone), `${route} ${clone.version}: ${JSON.stringify(trees[at])}`];
        if ("refused" in outcome) expect(outcome.refused, what).toMatch(clone.loads ? mayRefuse : /\w+ \w+/);
        else {
          // These two pass on what another registry lists.
          if (route !== "mirror" && route !== "bundle") expect(clone.loads, what).toBe(true);
          if (typeof outcome.served !== "string" || clone.loads) expect(outcome.served, what).toEqual(clone.files);
          served++;
        }
      }
      expect(served, route).toBeGreaterThan(clones.length / 3);
    }
    async function download(address: string, version: string): Promise<Outcome> {
      const answer = await server.get(`/v1/modules/${address}/${version}/download`, AUTHORIZED);
      if (answer.ok) return { served: await filesServed(server.get, answer) };
      const status = await (await server.get(`/api/v1/modules/${address}/status`, AUTHORIZED)).json();
      return { refused: status.versions.find((entry) => entry.version === version).reason };
    }
    const pulledFrom =
      (registry: Awaited<ReturnType<typeof openRegistry>>) =>
      async ({ version }): Promise<Outcome> => {
        const answer = await registry.get(`/v1/mirror/${UP}/modules/${PUBLIC}/${version}/download`);
        return answer.ok ? { served: await filesServed(registry.get, answer) } : { refused: await answer.text() };
      };

    for (const repo of repos) await world.ok("add", repo.fullName);
    await eventually(async () => expect(await server.versions(PUBLIC)).toHaveLength(usable.length));
    await judge("crawl", ({ version }) => download(PUBLIC, version));
    await judge("private crawl", ({ version }) => download(PRIVATE, version));

    const brokenLink = /is a link that loops, is broken/;
    await judge(
      "publish module",
      async ({ version, folder, files }) => {
        if (!files) return { refused: "It cannot be cloned." };
        const { code, text } = await publish([
          "module",
          folder,
          "--address",
          "acme/published/null",
          "--version",
          version,
        ]);
        return code === 0 ? download("acme/published/null", version) : { refused: text };
      },
      brokenLink,
    );
    await judge(
      "upload",
      async ({ version, folder, files }) => {
        if (!files) return { refused: "It cannot be cloned." };
        const archive = join(temporaryFolder(), "module.tar.gz");
        await run("tar", ["-czf", archive, "--exclude=./.git", "-C", folder, "."]);
        const { status, text } = await put(`modules/acme/uploaded/null/${version}`, readFileSync(archive));
        return status === 201 ? download("acme/uploaded/null", version) : { refused: text };
      },
      brokenLink,
    );

    const site = await startSite();
    for (const { version } of clones)
      site.module(PUBLIC, version, `git::${world.github.url}/${repos[0].fullName}?ref=${version}`);
    const origins = [world.github.url, world.github.storageUrl].flatMap((url) => ["--upstream-origin", url]);
    await judge("mirror", pulledFrom(await openRegistry([...from(site), ...origins])));

    const calls = clones.map(({ version }, at) =>
      useModule(`${UP}/${PUBLIC}`, version).replace("under_test", `m${at}`),
    );
    const [data, bundle] = [temporaryFolder(), join(temporaryFolder(), "bundle.tar")];
    const flags = ["--platform", "linux_amd64", "--output", bundle, "--registry", `${UP}=${site.url}`];
    await cli(["bundle", "create", folderWith({ "main.tf": calls.join("") }), ...flags]);
    expect((await cli(["bundle", "import", bundle, "--data", data])).code).toBe(0);
    await judge("bundle", pulledFrom(await openRegistry([], { data })));

    for (const repo of repos) repo.delete();
    await world.run(["crawl"]);
    await judge("crawl, with the repository gone", ({ version }) => download(PUBLIC, version));

    const hasLinks = ({ version }) => Object.values(trees[Number(version.split(".")[1])]).some((entry) => entry.link);
    for (const [at, { version, files }] of usable.filter(hasLinks).slice(0, 4).entries()) {
      const project = createProject(CLIENTS[at % 2], useModule(`${HOST}/${PUBLIC}`, version), {
        registryUrl: server.url,
      });
      expect((await project.init()).code).toBe(0);
      const { Modules } = JSON.parse(readFileSync(join(project.folder, ".terraform/modules/modules.json"), "utf8"));
      expect(filesOfFolder(join(project.folder, Modules.find(({ Key }) => Key === "under_test").Dir))).toEqual(files);
    }
  },
  600_000,
);
