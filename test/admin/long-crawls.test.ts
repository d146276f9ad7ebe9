import { expect, test } from "vitest";
import type { GitHub } from "../../testkit/github/index.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { createWorld, eventually } from "../support/world.ts";
import { finished, moduleRepo } from "./crawls.cases.ts";
import { operate } from "./harness.ts";

const versionsUpTo = (count: number) => Array.from({ length: count }, (_, minor) => `1.${minor}.0`);
const isZip = ({ path }: { path: string }) => path.endsWith(".zip");

function providerRepo(github: GitHub, name: string, count: number) {
  const repo = github.createRepo(`acme/terraform-provider-${name}`);
  for (const version of versionsUpTo(count))
    repo.release(`v${version}`, providerAssets({ repository: repo.name, version, platforms: ["linux_amd64"] }));
  return repo;
}

test("a Worker finishes an owner, a long history, an audit and a sweep that each take several invocations", async () => {
  const share = { queries: 60, subrequests: 60 };
  const { admin, github, registry, command } = await operate("workerd", { TEST_SHARE: JSON.stringify(share) });
  const cloud = providerRepo(github, "cloud", 16);
  const tags = versionsUpTo(15).map((version) => `v${version}`);
  github.createLightRepo("acme/terraform-aws-long", { tags });
  const small = Array.from({ length: 5 }, (_, at) =>
    github.createLightRepo(`acme/terraform-aws-m${at}`, { tags: ["v1.0.0"] }),
  );

  const added = await command("add", "acme");
  expect(added.code, added.output).toBe(0);
  const counts = Object.fromEntries(
    added.lines.flatMap((line) => ("listed" in line ? [[line.package, line.listed]] : [])),
  );
  expect(counts).toEqual({
    "acme/cloud": 16,
    "acme/long/aws": 15,
    ...Object.fromEntries(small.map((_, at) => [`acme/m${at}/aws`, 1])),
  });
  expect(await registry.versions("acme/cloud")).toHaveLength(16);

  for (const release of cloud.releases().filter(({ tag }) => ["v1.0.0", "v1.15.0"].includes(tag))) release.delete();
  github.resetRequests();
  const [audit] = (await admin.audit({ address: "acme/cloud" })).crawls;
  expect((await finished(admin, audit)).reports).toMatchObject([
    { drift: [{ version: "1.15.0" }, { version: "1.0.0" }] },
  ]);
  expect(github.requests.length).toBeGreaterThan(share.subrequests);

  for (const repo of small) repo.tag("v2.0.0");
  const swept = await command("crawl");
  expect([swept.code, swept.lines.at(-1)]).toMatchObject([0, { packages: 7, skipped: 0, added: 5 }]);
});

test("a Worker gives up on a package that no invocation gets further with, and does the others", async () => {
  const { github, command } = await operate("workerd", { TEST_SHARE: JSON.stringify({ milliseconds: 1000 }) });
  providerRepo(github, "cloud", 1);
  moduleRepo(github, "acme/terraform-aws-net", ["v1.0.0"]);
  github.fault(isZip, "hang");
  const { code, output } = await command("add", "acme");
  expect(output).toContain("acme/cloud: It was cut short 4 times in a row");
  expect(output).toContain("acme/net/aws is watched: 1 versions listed");
  expect(code).toBe(1);
});

test("a crawl that a command left queued is finished by the next server, after this one was killed", async () => {
  const world = await createWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const { github } = world;
  const repo = providerRepo(github, "cloud", 3);
  github.fault(isZip, "hang");
  const first = await world.serve();
  const { lines } = await world.ok("add", repo.fullName, "--no-wait", "--registry", first.url);
  expect(lines.map(({ msg }) => msg)).toEqual([
    expect.stringContaining("queued, and not done yet"),
    "acme/cloud is watched.",
  ]);
  await eventually(() => expect(github.requests.some(isZip)).toBe(true));
  await first.kill("SIGKILL");

  github.clearFaults();
  const second = await world.serve();
  await eventually(async () => expect(await second.versions("acme/cloud")).toHaveLength(3));
  const { lines: events } = await world.ok("log", "acme/cloud");
  expect(new Set(events.map(({ actor }) => actor))).toEqual(new Set(["admin"]));
});
