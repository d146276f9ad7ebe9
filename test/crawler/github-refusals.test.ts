import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { gitAuthorization } from "../../crawler/sources/github/settings.ts";
import { cloneInto } from "../../node/net/git-source.ts";
import { DAY, MINUTE, SECOND } from "../../registry/domain/time.ts";
import { createProject, HOST, requireProvider, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer, listenOn } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { createToken, privateFile, TOKEN_VARIABLE } from "../access/support.ts";
import { eventually, TOKEN } from "../support/world.ts";
import { createHarness, type Harness, NETWORK, versionsUpTo, WIDGET } from "./harness.ts";

// How the real GitHub turns requests away: throttled git, token scopes, query limits and private mode.

const queriesOf = (h: Harness) => h.github.requests.filter(({ kind }) => kind === "graphql");
const timeoutsOf = (h: Harness) => queriesOf(h).filter(({ status }) => status === 502).length;

function lightModules(h: Harness, count: number) {
  return versionsUpTo(count, "m").map((name) => {
    h.write(h.pathOf(`acme/${name}/aws`), { versions: [{ version: "v1.0.0" }] });
    return h.github.createLightRepo(`acme/terraform-aws-${name}`, { tags: ["v1.0.0"] });
  });
}

/** Takes over the time of day. It moves with the stand-in's queries, and by `step` whenever GitHub hears nothing. */
function fastClock(h: Harness, step: number) {
  vi.useFakeTimers({ toFake: ["Date"] });
  const pass = (milliseconds: number) => void vi.setSystemTime(Date.now() + milliseconds);
  h.github.site.limits.passTime = async (milliseconds) => {
    // Queries run side by side, so the clock gains less than the sum of their times.
    const end = Date.now() + milliseconds;
    await new Promise((resolve) => setTimeout(resolve, 20));
    pass(Math.max(0, end - Date.now()));
  };
  let heard = 0;
  const timer = setInterval(() => {
    const { requests } = h.github;
    if (heard === requests.length && requests.every(({ status }) => status > 0)) pass(step);
    heard = requests.length;
  }, 100);
  onTestFinished(() => {
    clearInterval(timer);
    vi.useRealTimers();
  });
  return pass;
}

describe("throttled git", () => {
  test("is asked with the token, so tags cost no quota", async () => {
    const h = await createHarness();
    const network = h.module();
    const first = network.publish("1.0.0");
    h.github.site.throttlesGit = true;
    expect((await h.sweep()).added).toBe(1);
    network.repo.commit({ "main.tf": "# moved" });
    network.repo.tag("v1.0.0");
    await h.sweep();
    expect(await h.versionStatus("1.0.0", NETWORK)).toMatchObject({ state: "listed", commit: first });
    expect(new Set(h.github.requests.map(({ status }) => status))).toEqual(new Set([200]));
    expect(h.asked("rest")).toEqual([]);
  });

  test.each([true, false])("proves no deletion, even beside a 404 from the API (token: %s)", async (token) => {
    const h = await createHarness({ token });
    const network = h.module();
    network.publish("1.0.0");
    await h.sweep();
    h.github.fault(({ kind }) => kind === "git", { status: 401 });
    h.github.fault(({ kind }) => kind === "rest", { status: 404 });
    await h.audit(NETWORK);
    expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);
    network.repo.delete();
    await h.audit(NETWORK);
    expect(await h.listed(NETWORK)).toEqual([]);
  });

  test("nor does a 404 that only the token gets", async () => {
    const h = await createHarness();
    h.module().publish("1.0.0");
    await h.sweep();
    h.github.fault(({ kind }) => kind === "git" || kind === "rest", { status: 404 });
    await h.audit(NETWORK);
    expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);
  });

  test("takes the token along on no redirect when it clones", async () => {
    const h = await createHarness();
    h.module().publish("1.0.0");
    const moved = await listenOn((request, response) =>
      response.writeHead(301, { location: h.github.url + request.url }).end(),
    );
    const folder = temporaryFolder();
    const source = { url: `${moved.url}/acme/terraform-aws-network`, ref: "v1.0.0", folder: "" };
    await cloneInto(folder, source, { serverUrl: moved.url, authorization: gitAuthorization(TOKEN) });
    expect(readdirSync(folder)).toContain("main.tf");
    expect(h.github.requests.filter(({ authorized }) => authorized)).toEqual([]);
  });

  test("is cloned from with the token for a bundle, and as before if the token is refused", async () => {
    const h = await createHarness({ tokens: [TOKEN] });
    h.module().publish("1.0.0");
    await h.sweep();
    const server = await h.serve();
    const project = folderWith({ "main.tf": useModule(NETWORK) });
    const create = async (GH_TOKEN?: string) => {
      const args = [
        "bundle",
        "create",
        project,
        "--registry",
        server.url,
        "--platform",
        "linux_amd64",
        "--output",
        join(project, "bundle.tar"),
      ];
      return (await h.run(args, { env: { HOME: project, GH_TOKEN } })).code;
    };
    expect(await create("ghp_expired")).toBe(0);
    h.github.site.throttlesGit = true;
    expect([await create(undefined), await create(TOKEN)]).toEqual([1, 0]);
  });

  test("is asked without the token where an organisation turns that away", async () => {
    const h = await createHarness();
    h.module().publish("1.0.0");
    h.github.fault(({ kind, path }) => kind === "git" && path.includes("acme"), { status: 403 }, { times: 1 });
    expect((await h.sweep()).added).toBe(1);
    expect(h.asked("rest")).toEqual([]);
  });
});

describe("a classic token with no scopes", () => {
  test("is refused an organisation's fields, which the crawler does not ask for", async () => {
    const h = await createHarness();
    lightModules(h, 30);
    const query =
      '{ repository(owner: "acme", name: "terraform-aws-m0") { owner { ... on Organization { databaseId } } } }';
    const answer = await fetch(h.env.GITHUB_GRAPHQL_URL, {
      ...bearer(h.env.GH_TOKEN),
      method: "POST",
      body: JSON.stringify({ query }),
    });
    expect(await answer.json()).toMatchObject({ data: null, errors: [{ type: "INSUFFICIENT_SCOPES" }] });
    expect(await h.sweep()).toMatchObject({ points: 1, fallbacks: 0 });
    expect(h.asked("git").length).toBeLessThanOrEqual(1);
  });

  test("that GraphQL refuses all the same is asked once a sweep, and the fallback is reported until it ends", async () => {
    const h = await createHarness();
    lightModules(h, 30);
    const errors = [{ type: "INSUFFICIENT_SCOPES", message: "Your token has not been granted the required scopes." }];
    h.github.fault(({ kind }) => kind === "graphql", { json: { data: null, errors } });
    const { output } = await h.ok("crawl");
    expect(output).toMatch(/public_repo.*through git.*GraphQL gave no answer for 31/s);
    expect(queriesOf(h)).toHaveLength(1);
    expect((await h.ok("status")).lines[0].crawl_problems).toMatchObject([
      { task: "graphql", problem: expect.stringContaining("scopes") },
    ]);
    h.github.clearFaults();
    await h.sweep();
    expect((await h.ok("status")).lines[0].crawl_problems).toEqual([]);
  });
});

describe("a query that times out", () => {
  test("is never sent again unchanged, and its repository is tried alone after ever longer pauses", async () => {
    const h = await createHarness();
    const [repos, pass] = [lightModules(h, 40), fastClock(h, 20 * SECOND)];
    repos[17].querySeconds = 11;
    const sent: string[] = [];
    h.github.fault(({ kind, body }) => kind === "graphql" && sent.push(body) < 0, "hang");
    expect((await h.sweep()).fallbacks).toBe(1);
    expect([timeoutsOf(h) > 0, new Set(sent).size]).toEqual([true, sent.length]);

    repos[17].tag("v1.1.0");
    const timeouts: number[] = [];
    for (const wait of [5 * MINUTE, 15 * MINUTE, 20 * MINUTE, 15 * MINUTE, 45 * MINUTE]) {
      pass(wait);
      await h.sweep();
      timeouts.push(timeoutsOf(h));
    }
    expect(timeouts).toEqual([0, 1, 0, 1, 0]);
    expect(await h.listed("acme/m17/aws")).toEqual(["1.1.0", "1.0.0"]);

    repos[17].querySeconds = 0;
    pass(7 * DAY);
    expect((await h.sweep()).fallbacks).toBe(0);
    expect((await h.sweep()).points).toBe(1);
  });

  test("for the weight of many is split at the next sweep too, by another process", async () => {
    const h = await createHarness();
    for (const repo of lightModules(h, 40)) repo.querySeconds = 0.3;
    h.github.site.limits.passTime = () => undefined;
    await h.ok("crawl");
    expect(timeoutsOf(h)).toBe(1);
    h.github.resetRequests();
    expect((await h.ok("crawl")).lines.at(-1)).toMatchObject({ fallbacks: 0, points: 2 });
    expect(timeoutsOf(h)).toBe(0);
  });
});

describe("secondary limits", () => {
  test("queries stay within a minute of response time a minute", async () => {
    const h = await createHarness();
    const [repo] = lightModules(h, 1);
    repo.querySeconds = 9;
    fastClock(h, 20 * SECOND);
    const { prober } = h.connect();
    const probe = () => prober.probe("module", [{ owner: "acme", name: repo.name }]);
    const probes = await Promise.all(Array.from({ length: 9 }, probe));
    expect(probes.flat().filter(Boolean)).toHaveLength(9);
    expect(queriesOf(h).map(({ status }) => status)).toEqual(Array(9).fill(200));
  });

  test("one repository that is always turned away holds up the others' downloads a minute at a time", async () => {
    const h = await createHarness();
    h.module().publish("1.0.0");
    const times: number[] = [];
    h.github.fault(({ path }) => path.includes("network.git") && times.push(Date.now()) <= 4, { status: 429 });
    fastClock(h, 20 * SECOND);
    expect((await h.sweep()).added).toBe(1);
    expect(times[4] - times[3]).toBeLessThan(8 * MINUTE);
  });

  test("a limit that names no time is left alone for a minute, then twice as long each time", async () => {
    const h = await createHarness();
    h.module().publish("1.0.0");
    const times: number[] = [];
    h.github.fault(({ kind }) => kind === "graphql" && times.push(Date.now()) <= 4, { status: 429 });
    fastClock(h, 30 * SECOND);
    expect((await h.sweep()).added).toBe(1);
    for (const [at, minutes] of [1, 2, 4, 8].entries())
      expect(times[at + 1] - times[at]).toBeGreaterThanOrEqual(minutes * MINUTE);
  });
});

describe("an Enterprise Server in private mode", () => {
  test("has its login page taken for no file, so nothing is refused, withdrawn or kept", async () => {
    const h = await createHarness({ keepArchives: true });
    const [widget, network] = [h.provider(), h.module()];
    widget.publish("1.0.0", { digests: false });
    await h.ok("crawl");
    h.github.site.privateMode = true;
    widget.publish("1.1.0");
    network.publish("1.0.0");
    expect(await h.trySweep()).toMatchObject({ refused: 0, withdrawn: 0, failed: 1 });
    expect((await h.audit()).drift).toEqual([]);
    expect([await h.listed(), h.entry("1.0.0", NETWORK).kept]).toEqual([["1.0.0"], undefined]);
    expect((await h.status()).problem).toMatch(/sign-in page.*private add/);
    expect((await h.versionStatus("1.0.0", NETWORK)).notes.join()).toContain("without signing in");
    expect((await h.run(["crawl"], { env: { GH_TOKEN: undefined } })).output).toContain("Set GH_TOKEN");
  });

  test("nor is the page of a sign-in proxy", async () => {
    const h = await createHarness();
    h.provider().publish("1.0.0");
    h.github.fault(({ kind }) => kind === "storage", { html: "<h1>Sign in</h1>" });
    expect(await h.trySweep()).toMatchObject({ refused: 0, failed: 1 });
    expect((await h.status()).problem).toContain("sign-in page");
  });

  test.skipIf(lacks("tofu"))("serves its packages, with their docs, once they are private here", async () => {
    const h = await createHarness({ rotation: true });
    h.github.site.privateMode = true;
    h.provider().publish("1.0.0");
    h.module().publish("1.0.0");
    expect((await h.run(["crawl"])).code).toBe(1);
    await h.ok("private", "add", "acme", "--move");
    expect((await h.ok("crawl", "--docs")).output).toContain("Fetched the docs of 2 versions; 0 could not");
    expect(privateFile(h, NETWORK).versions[0].kept).toBeDefined();
    const [token, server] = [await createToken(h, "read"), await h.serve()];
    const main = requireProvider(`${HOST}/${WIDGET}`) + useModule(`${HOST}/${NETWORK}`);
    const project = createProject("tofu", main, { registryUrl: server.url, env: { [TOKEN_VARIABLE]: token } });
    await eventually(async () => expect((await project.init()).output).toContain("successfully initialized"));
  });
});
