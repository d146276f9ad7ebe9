import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { createHarness, versionsUpTo } from "./harness.ts";

/** One GitHub, and data folders that are crawled from it side by side. */
async function createEcosystem(...folders: string[]) {
  const h = await createHarness({ rotation: true });
  const signer = createSigner();
  const providers = ["acme", "other"].map((owner) => h.provider(`${owner}/terraform-provider-widget`, { signer }));
  const modules = ["a", "b", "c"].map((name) => h.module(`acme/terraform-aws-${name}`));
  const releases = providers.map(({ publish }) => versionsUpTo(5).map((version) => publish(version)));
  for (const { publish } of modules) for (const version of versionsUpTo(2)) publish(version);
  providers[0].publish("1.1.0", { signer: createSigner() });
  providers[1].repo.tag("v1.1.0");
  h.putKey(signer);
  for (const [path, content] of Object.entries(h.snapshot()))
    for (const folder of folders) h.write(`${folder}/${path}`, content);

  return {
    h,
    crawlOf: (folder: string, flags: string[], state = folder) => [
      ...["crawl", "--data", folder, "--state", `.registry/${state}`],
      ...flags,
    ],
    treeOf(folder: string) {
      const files = Object.entries(h.snapshot()).filter(
        ([path]) => path.startsWith(`${folder}/`) && !path.includes("/.registry-note/"),
      );
      return files.map(([path, text]) => [
        path.slice(folder.length),
        text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME"),
      ]);
    },
    /** What authors do between two crawls. */
    change() {
      providers[0].publish("2.0.0");
      releases[0][4].delete();
      releases[1][4].upload(providers[1].fileName("1.0.4"), "replaced");
      modules[0].publish("2.0.0");
      modules[1].publish("1.0.0", "moved");
      modules[2].repo.rename("newco/terraform-aws-c");
    },
  };
}

test.each([
  { seed: 1, flags: [] },
  { seed: 2, flags: ["--keep-archives"] },
])("5xx, limits, cut bodies and kill -9 end in the same tree as a clean crawl (%o)", async ({ seed, flags }) => {
  const { h, crawlOf, treeOf, change } = await createEcosystem("clean", "faulty");
  const kills: (string | null)[] = [];

  for (const round of [0, 1]) {
    h.github.clearFaults();
    h.github.resetRequests();
    await h.ok(...crawlOf("clean", flags));
    const requests = h.github.requests.length;

    for (const share of [0.2 + seed / 10, 0.7]) {
      let left = Math.ceil(share * requests * (share > 0.5 ? 0.4 : 1));
      h.github.clearFaults();
      h.github.chaos(100 * seed + kills.length, 0.1);
      const { child, finished } = h.spawn(crawlOf("faulty", flags));
      h.github.fault(() => --left === 0 && child.kill("SIGKILL"), "hang");
      await finished;
      kills.push(child.signalCode);
      for (const [path, text] of treeOf("faulty")) if (path.endsWith(".json")) JSON.parse(text);
    }
    h.github.clearFaults();
    h.github.chaos(seed + round, 0.1);
    // A crawl that says that it succeeded must have done everything.
    for (let attempts = 0; (await h.run(crawlOf("faulty", flags))).code !== 0; attempts++)
      expect(attempts).toBeLessThan(5);
    expect(treeOf("faulty")).toEqual(treeOf("clean"));
    if (round === 0) change();
  }
  expect(kills.filter((signal) => signal === "SIGKILL").length).toBeGreaterThanOrEqual(3);
  expect(treeOf("clean").join()).toContain(flags.length > 0 ? "kept_shasums" : "release was deleted");
  const keptBy = (state: string) =>
    readdirSync(join(h.data, ".registry", state), { recursive: true })
      .filter((path) => /[0-9a-f]{64}$/.test(String(path)))
      .sort();
  expect(keptBy("faulty")).toEqual(keptBy("clean"));
});

test("three crawlers at once, two of them sharing a state, write the tree that one would", async () => {
  const { h, crawlOf, treeOf, change } = await createEcosystem("alone", "shared");
  for (const round of [0, 1]) {
    const crawls = [crawlOf("alone", []), crawlOf("shared", []), crawlOf("shared", []), crawlOf("shared", [], "apart")];
    const [alone, ...together] = await Promise.all(crawls.map((args) => h.ok(...args)));
    expect(treeOf("shared")).toEqual(treeOf("alone"));
    const added = together.reduce((total, { lines }) => total + lines.at(-1).added, 0);
    expect(added).toBe(alone.lines.at(-1).added);
    if (round === 0) change();
  }
});
