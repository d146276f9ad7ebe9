import { describe, expect, test } from "vitest";
import { HOUR, isoTime } from "../../registry/domain/time.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { freePort } from "../../testkit/servers.ts";
import { startRegistry } from "../publish/support.ts";
import { textOf } from "../site/harness.ts";
import { eventually, type Server, TOKEN } from "../support/world.ts";
import { createHarness, type Harness, NETWORK } from "./harness.ts";

/** What each place that reports on the crawl says. */
async function reports(h: Harness, server: Server) {
  const page = async (path: string) => (await server.get(path)).text();
  const health = await page("/health");
  return {
    isGreen: health.includes('class="notice passed"'),
    health: textOf(health),
    metrics: await page("/metrics"),
    statusPage: textOf(await page(`/modules/${NETWORK}/status`)),
    package: await server.json(`/api/v1/modules/${NETWORK}/status`),
    status: (await h.ok("status")).lines[0],
  };
}

const UPLOADED = { published: true, versions: [] };

const isApi = ({ kind }) => kind === "graphql" || kind === "rest";

const OUTAGES: [string, string, RegExp, (h: Harness) => unknown][] = [
  ["401", "bad-credentials", /refuses the credentials/, () => ({ GH_TOKEN: "ghp_expired" })],
  ["429", "rate-limited", /rate limit until.*fewer requests/, (h) => h.github.fault(isApi, { status: 429 })],
  [
    "a spent quota",
    "rate-limited",
    /quota is spent/,
    (h) => h.github.setQuota("graphql", { limit: 5000, remaining: 0 }),
  ],
  ["503", "flaky", /no usable answers/, (h) => h.github.fault(() => true, { status: 503 })],
  [
    "a refused connection",
    "unreachable",
    /cannot be reached \(ECONNREFUSED/,
    async () => {
      const url = `http://127.0.0.1:${await freePort()}`;
      return { GITHUB_SERVER_URL: url, GITHUB_API_URL: url, GITHUB_GRAPHQL_URL: url };
    },
  ],
];

test.each(OUTAGES)(
  "under %s, everything says that the crawl is failing, why and since when",
  async (_, cause, why, begin) => {
    const h = await createHarness({ rotation: true, tokens: [TOKEN] });
    h.module().publish("1.0.0");
    h.write(h.pathOf("acme/uploaded/aws"), UPLOADED);
    const good = await h.sweep();
    const server = await h.serve(["--poll", "200ms", "--docs-budget", "0"], { env: (await begin(h)) ?? {} });
    await eventually(async () => expect(await (await server.get("/metrics")).text()).toContain("crawl_failing 1"));

    const said = await reports(h, server);
    const [{ since }] = said.status.crawl_problems;
    expect(Date.parse(since)).toBeGreaterThan(good.startedAt);
    for (const problems of [said.status.crawl_problems, said.package.crawl_problems])
      expect(problems[0]).toMatchObject({ cause, since, problem: expect.stringMatching(why) });
    for (const text of [said.health, said.statusPage]) {
      expect(text).toContain(`The crawl is failing, since ${since.slice(0, 10)} ${since.slice(11, 16)} UTC`);
      expect(text).toMatch(why);
    }
    expect([said.isGreen, said.status.last_sweep.startedAt]).toEqual([false, good.startedAt]);
    expect(said.metrics).toContain(`cause="${cause}"} ${Date.parse(since) / 1000}\n`);
    expect(said.metrics).toContain(`sweep_start_time_seconds ${good.startedAt / 1000}\n`);
    expect((await server.stop()).code).toBe(0);

    h.github.clearFaults();
    h.github.setQuota("graphql", {});
    await h.sweep();
    const after = await reports(h, await h.serve());
    expect([after.isGreen, after.package.crawl_problems, after.package.failing_since]).toEqual([true, [], undefined]);
    expect(after.metrics).toContain("crawl_failing 0");
  },
);

test("before the first sweep, everything says that none has run", async () => {
  const h = await createHarness({ rotation: true });
  h.module().publish("1.0.0");
  const said = await reports(h, await h.serve());
  for (const text of [said.health, said.statusPage])
    expect(text).toContain("The crawl is not running. No sweep has run");
  for (const { crawl_problems } of [said.status, said.package])
    expect(crawl_problems).toMatchObject([{ cause: "never-run" }]);
  expect([said.isGreen, said.metrics]).toEqual([false, expect.stringContaining("crawl_failing 1")]);
});

test("a registry of uploads needs no sweep, and an uploaded provider no docs", async () => {
  const { world, server, provider } = await startRegistry();
  await provider("acme/cloud", "1.0.0", providerAssets({ repository: "terraform-provider-cloud", version: "1.0.0" }));
  expect(await server.versions("acme/cloud")).toEqual(["1.0.0"]);
  expect(await (await server.get("/metrics")).text()).toContain("crawl_failing 0");
  await world.ok("crawl", "--docs");
  expect((await world.ok("status")).lines[0]).toMatchObject({ crawl_problems: [], failing_docs: [] });
});

test("a sweep fails when a kind of request is never answered, and not for one package or owner", async () => {
  const h = await createHarness({ rotation: true });
  const [network, other] = [h.module(), h.module("acme/terraform-aws-other")];
  for (const { publish } of [network, other]) publish("1.0.0");
  h.write("namespaces/g/gone.json", { watch_all: true });
  h.github.fault(({ path }) => path.includes("-other"), { status: 400 });
  expect(await h.trySweep()).toMatchObject({ added: 1, failed: 2, problem: undefined });
  h.github.fault(({ kind }) => kind === "git", { status: 400 });
  expect((await h.trySweep()).problem).toContain("no usable answers");
});

test("a crawl that runs out of time under a limit fails, and one that asks GitHub nothing does not mend that", async () => {
  const h = await createHarness({ rotation: true });
  h.module().publish("1.0.0");
  h.github.fault(isApi, { status: 429 });
  const { code, output } = await h.run(["crawl", "--target-duration", "2s"]);
  expect([code, output]).toEqual([1, expect.stringContaining("The sweep failed")]);
  await h.sweep({ moduleNamespace: "nobody" });
  const { last_sweep, crawl_problems } = (await h.ok("status")).lines[0];
  expect([last_sweep, crawl_problems]).toMatchObject([undefined, [{ task: "sweep" }]]);
});

test("a failure keeps its first time, and the last good sweep outlasts any number of failed ones", async () => {
  const h = await createHarness({ rotation: true });
  h.module().publish("1.0.0");
  const good = await h.sweep();
  h.github.fault(({ kind }) => kind !== "graphql", { status: 400 });
  const first = await h.trySweep();
  const { failing_since } = await h.status(NETWORK);
  h.advance(HOUR);
  const second = await h.trySweep();
  for (let count = 0; count < 510; count++) await h.ports.crawlStore.recordSweep(second);
  expect(Date.parse(failing_since) - first.startedAt).toBeLessThan(HOUR);
  expect(await h.status(NETWORK)).toMatchObject({
    failing_since,
    crawl_problems: [{ since: isoTime(first.startedAt) }],
  });
  expect((await h.ports.crawlStore.lastSweep()).startedAt).toBe(good.startedAt);
});

test("a registry of private packages alone shows its failing crawl, and names none of them", async () => {
  const h = await createHarness({ rotation: true });
  h.github.createRepo("vault/terraform-aws-plans", { private: true }).tag("v1.0.0");
  await h.ok("add", "vault/terraform-aws-plans");
  h.github.fault(() => true, { status: 403, message: "The `vault` organization has an IP allow list." });
  await h.run(["crawl"]);
  const lastSweep = async () => (await h.ports.crawlStore.lastSweep()).startedAt;
  const before = await lastSweep();
  await h.run(["crawl"]);
  expect(await lastSweep()).toBe(before);
  const server = await h.serve();
  const said = await Promise.all(["/health", "/metrics"].map(async (path) => (await server.get(path)).text()));
  expect(said).toEqual([expect.stringContaining("The crawl is failing"), expect.stringContaining("crawl_failing 1")]);
  expect(said.join()).not.toMatch(/vault|plans|private/i);
});

describe("docs that cannot be read", () => {
  async function withFailedDocs() {
    const h = await createHarness({ rotation: true });
    const network = h.module();
    network.publish("1.0.0");
    network.publish("1.1.0");
    h.github.fault(({ path }) => path.includes("/archive/"), { status: 404 });
    await h.ok("crawl", "--docs");
    h.github.clearFaults();
    return { h, network };
  }
  const failingDocs = async (h: Harness) => (await h.ok("status")).lines[0].failing_docs;

  test("show everywhere, until a later version's are read", async () => {
    const { h, network } = await withFailedDocs();
    const said = await reports(h, await h.serve());
    const problem = {
      task: "docs",
      version: "1.1.0",
      problem: expect.stringContaining("answered 404"),
      since: expect.any(String),
    };
    expect([said.status.failing_docs, said.package.crawl_problems]).toMatchObject([[problem], [problem]]);
    expect([said.isGreen, said.health]).toEqual([
      false,
      expect.stringMatching(/docs is failing for 1 package.*UTC.*answered 404/),
    ]);
    expect(said.statusPage).toMatch(/Reading the docs is failing, since.*answered 404/);
    expect(said.metrics).toContain("docs_failing_packages 1");
    network.publish("1.2.0");
    await h.ok("crawl", "--docs");
    expect(await failingDocs(h)).toEqual([]);
  });

  test("no longer count once that version is withdrawn", async () => {
    const { h } = await withFailedDocs();
    await h.ok("withdraw", NETWORK, "1.1.0", "--reason", "Broken.");
    await h.sweep();
    expect(await failingDocs(h)).toEqual([]);
  });
});
