// @module-tag quick
import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseTagListing } from "../../crawler/sources/git/packets.ts";
import { GITHUB_SETTINGS, gitHubSettingsOf } from "../../crawler/sources/github/settings.ts";
import { packet } from "../../registry/domain/git/protocol.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import type { Fault } from "../../testkit/github/index.ts";
import { TOKEN } from "../support/world.ts";
import { createHarness, NETWORK, versionsUpTo, WIDGET } from "./harness.ts";

describe("limits", () => {
  test.each<[string, Fault]>([
    ["graphql", "graphql-rate-limited"],
    ["graphql", "secondary-limit"],
    ["rest", "primary-limit"],
    ["download", "secondary-limit"],
  ])("a %s request that meets %s is not repeated before the stated time", async (limited, fault) => {
    const h = await createHarness();
    h.provider().publish("1.0.0");
    const times: number[] = [];
    const matches = ({ kind, body = "provider" }) => kind === limited && body.includes("provider");
    h.github.fault((request) => matches(request) && times.push(Date.now()) === 1, fault);
    expect((await h.sweep()).added).toBe(1);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
  });

  test("no request is sent against a quota that is known to be spent", async () => {
    const h = await createHarness({ rotation: true });
    for (const name of ["a", "b"]) h.provider(`acme/terraform-provider-${name}`).publish("1.0.0");
    h.github.setQuota("core", { limit: 5000, remaining: 1, resetInSeconds: 1 });
    expect((await h.sweep({ concurrency: 1 })).added).toBe(2);
    expect(h.github.requests.filter(({ status }) => status === 403)).toEqual([]);
  });

  test("an unchanged list of releases is asked for conditionally, and costs no quota", async () => {
    const h = await createHarness({ rotation: true });
    h.provider().publish("1.0.0");
    await h.sweep();
    expect(await h.sweep()).toMatchObject({ visited: 1, restRequests: 0 });
    expect(h.github.requests.filter(({ kind }) => kind === "rest")).toMatchObject([{ status: 304 }]);
  });
});

describe("GraphQL", () => {
  async function fourModules() {
    const h = await createHarness();
    for (const name of ["a", "b", "huge", "d"]) h.module(`acme/terraform-aws-${name}`).publish("1.0.0");
    return h;
  }

  test("a batch that times out is halved, and the repository to blame is read another way", async () => {
    const h = await fourModules();
    h.github.fault(({ kind, body }) => kind === "graphql" && body.includes("huge"), "graphql-timeout");
    expect((await h.sweep()).added).toBe(4);
    expect(h.asked("rest")).toEqual(["/api/v3/repos/acme/terraform-aws-huge"]);
  });

  test("partial data is used, and only NOT_FOUND counts as missing", async () => {
    const h = await fourModules();
    await h.sweep();
    h.watch("acme/missing/aws");
    h.module().publish("1.0.0");
    h.github.fault(({ kind }) => kind === "graphql", { graphqlFails: "acme/terraform-aws-huge" });
    expect(await h.sweep()).toMatchObject({ added: 1, withdrawn: 0 });
    expect((await h.ports.crawlStore.failing(9)).map(({ address }) => address)).toEqual(["acme/missing/aws"]);
  });

  test("without it, git and REST do the work", async () => {
    const h = await fourModules();
    h.provider().publish("1.0.0");
    h.github.fault(({ kind }) => kind === "graphql", { status: 404 });
    expect((await h.sweep()).added).toBe(5);
    await h.sweep();
    expect(h.asked("rest")).toEqual([]);
  });
});

describe("REST and git", () => {
  test("tags are paged through REST where git is closed", async () => {
    const h = await createHarness();
    h.module().repo.tagMany(versionsUpTo(230, "v1.0."));
    h.github.fault(({ kind }) => kind === "git", { status: 403 });
    expect((await h.sweep()).added).toBe(230);
  });

  test("a release past the thousand that GitHub lists is still found, and not taken for deleted", async () => {
    const h = await createHarness({ validate: false });
    const widget = h.provider();
    widget.publish("1.0.0");
    await h.sweep();
    widget.publish("1.1.0");
    for (const name of versionsUpTo(1000, "nightly-")) widget.repo.release(name);
    await h.sweep();
    expect(await h.listed()).toEqual(["1.1.0", "1.0.0"]);
  });

  test("an outage of any kind withdraws nothing, even in an audit", async () => {
    const h = await createHarness({ timeout: 60_000 });
    h.provider().publish("1.0.0");
    h.module().publish("1.0.0");
    await h.sweep();
    const before = h.snapshot();
    const outages: [string[], Fault][] = [
      [["download"], { status: 404 }],
      [["storage"], { status: 403 }],
      [["git"], { status: 401 }],
      [["rest"], { status: 404 }],
      [["rest", "git"], "cut"],
    ];
    for (const [kinds, fault] of outages) {
      h.github.clearFaults();
      h.github.resetRequests();
      h.github.fault(({ kind }) => kinds.includes(kind), fault);
      await Promise.all([h.audit(WIDGET), h.audit(NETWORK)]);
      expect(h.github.requests.some(({ kind }) => kinds.includes(kind))).toBe(true);
      expect(h.snapshot(), kinds.join()).toEqual(before);
    }
  });

  test("a tag whose name is not UTF-8 does not spoil the listing", () => {
    const lines = ["été", "v1.0.0"].map((name) => packet(`${"a".repeat(40)} refs/tags/${name}`));
    const tags = parseTagListing(Buffer.from(`${lines.join("")}0000`, "latin1"));
    expect(tags.map(({ name }) => name)).toEqual(["été", "v1.0.0"]);
  });

  test("a listing of tags that is cut anywhere is never taken for a whole one", () => {
    const id = fc.stringMatching(/^[0-9a-f]{40}$/);
    const tag = fc.record({ name: fc.stringMatching(/^[\w.+/-]{1,20}$/), commit: id, object: id });
    const property = fc.property(fc.array(tag), fc.nat(), (tags, cut) => {
      const lines = tags.map(({ name, commit, object }) => packet(`${object} refs/tags/${name} peeled:${commit}`));
      const whole = Buffer.from(`${lines.join("")}0000`);
      expect(parseTagListing(whole)).toEqual(tags);
      expect(parseTagListing(whole.subarray(0, cut % whole.length))).toBeUndefined();
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("credentials", () => {
  test("the token goes to the API and git alone: not to downloads, a redirect's target, or a host that a file names", async () => {
    const h = await createHarness({ keepArchives: true });
    const widget = h.provider();
    widget.publish("1.0.0");
    h.module().publish("1.0.0");
    // This sends the source's download through the API, which redirects to the other host.
    h.github.fault(({ path }) => path.includes("/archive/"), { status: 404 });
    await h.sweep();
    expect(h.asked("rest").join()).toContain("/tarball/");
    const authorized = h.github.requests.filter((request) => request.authorized).map(({ kind }) => kind);
    expect(new Set(authorized)).toEqual(new Set(["graphql", "rest", "git"]));

    const file = h.snapshot()[h.pathOf(WIDGET)];
    h.write(h.pathOf(WIDGET), file.replaceAll(h.github.url, h.github.storageUrl));
    h.github.resetRequests();
    expect(await h.audit()).toMatchObject({ foreign: 1, drift: [] });
    expect(h.asked("storage")).toEqual([]);
  });

  test("a refused token ends the crawl with one message, and withdraws nothing", async () => {
    const h = await createHarness({ tokens: [TOKEN] });
    h.provider().publish("1.0.0");
    await h.sweep();
    const before = h.snapshot();
    const { code, lines, output } = await h.run(["crawl"], { env: { GH_TOKEN: "ghp_expired" } });
    expect(code).toBe(1);
    expect(lines.filter(({ level }) => level === "ERROR")).toMatchObject([
      { msg: expect.stringContaining("GH_TOKEN") },
    ]);
    expect(output).not.toContain("ghp_expired");
    expect(h.snapshot()).toEqual(before);
  });

  test("a GitHub App signs in once, again when its token is refused, and takes its key as people paste it", async () => {
    const pair = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const key = pair.privateKey.export({ type: "pkcs1", format: "pem" }).toString();
    const env = { TOFU_REGISTRY_GITHUB_APP_ID: "42", TOFU_REGISTRY_GITHUB_APP_PRIVATE_KEY: key };
    const h = await createHarness({ token: false, tokens: [], env });
    h.github.installApp({ appId: 42, publicKeyPem: pair.publicKey.export({ type: "spki", format: "pem" }).toString() });
    const widget = h.provider();
    const signIns = () => h.asked("rest").filter((path) => path.endsWith("/access_tokens")).length;
    widget.publish("1.0.0");
    expect([(await h.sweep()).added, signIns()]).toEqual([1, 1]);
    widget.publish("1.1.0");
    h.github.fault(({ path }) => path.endsWith("/releases"), { status: 401 }, { times: 1 });
    expect([(await h.sweep()).added, signIns()]).toEqual([1, 1]);

    const crawlWith = (text: string) => h.run(["crawl"], { env: { TOFU_REGISTRY_GITHUB_APP_PRIVATE_KEY: text } });
    const pasted = await Promise.all([crawlWith(key.replaceAll("\n", "\r\n")), crawlWith(key.replaceAll("\n", "\\n"))]);
    expect(pasted.map(({ code }) => code)).toEqual([0, 0]);
    const damaged = await crawlWith(key.slice(0, 400));
    expect([damaged.code, damaged.output]).toEqual([1, expect.stringContaining("private key")]);
    expect(damaged.output).not.toContain(key.split("\n")[1]);
  });

  test("an Enterprise Server needs only its URL, and a mangled token is refused without being shown", () => {
    const settingsFrom = (variables) => gitHubSettingsOf(parseSettings(GITHUB_SETTINGS, variables));
    expect(settingsFrom({ GITHUB_SERVER_URL: "https://git.example.test/", GITHUB_TOKEN: " abc\n" })).toMatchObject({
      apiUrl: "https://git.example.test/api/v3",
      graphqlUrl: "https://git.example.test/api/graphql",
      token: "abc",
    });
    expect(() => settingsFrom({ GH_TOKEN: "ghp_one\ntwo" })).toThrow(/^(?!.*ghp_one).*Copy it again/s);
  });
});
