// @module-tag quick

import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { expect, test } from "vitest";
import { watchRepository } from "../../crawler/add-repository.ts";
import { parseRepository } from "../../crawler/naming.ts";
import { startRun } from "../../crawler/run.ts";
import { SourceError } from "../../crawler/sources/errors.ts";
import type { Source } from "../../crawler/sources/source.ts";
import { webhookRoute } from "../../crawler/webhooks.ts";
import { GitStore } from "../../testkit/git/git-store.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, type Harness, NETWORK } from "./harness.ts";

const SERVER = "https://git.example.test";
const NESTED = "platform/acme/terraform-aws-network";
const filesOf = (tag: string): [string, string][] => [["main.tf", `# ${tag}\n`]];

/** All that a source must be: this one has tags and archives, and no ids, releases, probes or accounts. */
function plainGit(repositories: Record<string, string[]>) {
  const host = { requests: 0, isDown: false };
  const store = new GitStore(temporaryFolder());
  const tagOf = new Map<string, string>();
  function commitOf(tag: string) {
    const person = "A <a@example.test> 0 +0000";
    const commit = store.add(
      "commit",
      `tree ${store.addTree(filesOf(tag))}\nauthor ${person}\ncommitter ${person}\n\n`,
    );
    tagOf.set(commit, tag);
    return commit;
  }
  const uploadPack = (input: string) =>
    runGit(["upload-pack", "--stateless-rpc", store.flush([])], { input: Buffer.from(input), protocol: "version=2" });
  const source: Source = {
    kind: "plain",
    label: "Plain git",
    url: `${SERVER}/platform`,
    timeout: 20_000,
    hasCredentials: false,
    repositoryPath: (segments) => segments,
    connect(session) {
      function tagsOf({ owner, name }) {
        session.spent.requests++;
        host.requests++;
        if (host.isDown) throw new SourceError("bad-credentials", "Plain git refuses the credentials.");
        return repositories[`platform/${owner}/${name}`];
      }
      return {
        repository: async (name) =>
          tagsOf(name) ? { owner: name.owner, name: name.name, isPrivate: false } : "missing",
        git: {
          tags: async (name) => tagsOf(name)?.map((tag) => ({ name: tag, commit: commitOf(tag) })) ?? "missing",
          branches: async () => [],
          areInHistory: async () => false,
          remote: () => ({
            post: async ({ body }, read) => read(new Blob([await uploadPack(body)]).stream()),
            download: async () => undefined,
          }),
        },
        archive: async (_, commit, read) =>
          read(new Blob([await tarGz({ "top/main.tf": `# ${tagOf.get(commit)}\n` })]).stream()),
      };
    },
  };
  return { host: Object.assign(host, { commitOf }), source };
}

async function withPlainGit(repositories: Record<string, string[]>, options?: Parameters<typeof createHarness>[0]) {
  const h = await createHarness(options);
  const { host, source } = plainGit(repositories);
  h.crawler.sources = [...h.crawler.sources, source];
  return { h, host };
}

async function add(h: Harness, url: string, acceptReplacement = false) {
  return watchRepository(await startRun(h.crawler), parseRepository(h.crawler.sources, url), { acceptReplacement });
}

test("a module is crawled from a source that has only tags, beside one on GitHub", async () => {
  const tags = ["v1.0.0", "nightly"];
  const { h, host } = await withPlainGit({ [NESTED]: tags });
  h.module("acme/terraform-aws-other").publish("3.0.0");
  await add(h, `${SERVER}/${NESTED}`);
  expect((await h.sweep()).added).toBe(2);
  expect(h.file(NETWORK)).toMatchObject({
    repository: `${SERVER}/${NESTED}`,
    repository_host: "git.example.test",
    versions: [{ version: "v1.0.0", commit: host.commitOf("v1.0.0") }],
  });
  expect(JSON.stringify(h.github.requests)).not.toContain("network");

  host.requests = 0;
  const quiet = await h.sweep();
  expect([host.requests, quiet.requests]).toEqual([1, h.github.requests.length + 1]);

  tags.splice(0, 1, "v1.1.0");
  expect(await h.sweep()).toMatchObject({ added: 1, withdrawn: 1 });
  expect(await h.listed(NETWORK)).toEqual(["1.1.0"]);
});

test.skipIf(lacks("tofu"))("its archives are kept, and tofu installs from them", async () => {
  const { h } = await withPlainGit({ [NESTED]: ["v1.0.0"] }, { keepArchives: true });
  await add(h, `${SERVER}/${NESTED}`);
  await h.sweep();
  expect((await h.installs(NETWORK)).moduleText()).toBe("# v1.0.0\n");
});

test("a provider is refused there, and so is a URL on a host that is no source", async () => {
  const { h } = await withPlainGit({ "platform/acme/terraform-provider-widget": ["v1.0.0"] }, { rotation: true });
  await expect(add(h, `${SERVER}/platform/acme/terraform-provider-widget`)).rejects.toThrow("has no releases");
  await expect(add(h, "https://elsewhere.test/acme/terraform-aws-network")).rejects.toThrow('on "elsewhere.test"');
  expect(h.snapshot()).toEqual({});
});

test("a repository of the same name on another host takes nothing over, until the operator accepts it", async () => {
  const { h } = await withPlainGit({ [NESTED]: ["v1.0.0"] });
  await add(h, `${SERVER}/${NESTED}`);
  h.module().publish("9.0.0");
  await expect(add(h, "acme/terraform-aws-network")).rejects.toThrow("on git.example.test");
  await h.sweep();

  const [github, plain] = h.crawler.sources;
  h.crawler.sources = [github];
  await h.sweep();
  expect([await h.listed(NETWORK), (await h.status(NETWORK)).problem]).toEqual([
    ["1.0.0"],
    expect.stringContaining("not crawled"),
  ]);

  h.crawler.sources = [github, plain];
  await add(h, "acme/terraform-aws-network", true);
  await h.sweep();
  expect([await h.listed(NETWORK), h.file(NETWORK).repository_host]).toEqual([["9.0.0"], undefined]);

  await expect(add(h, `${SERVER}/${NESTED}`)).rejects.toThrow("--accept-replacement");
  await add(h, `${SERVER}/${NESTED}`, true);
  await h.sweep();
  expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);
});

test("a webhook queues only the packages of the source that sent it", async () => {
  const { h } = await withPlainGit({ [NESTED]: ["v1.0.0"] }, { env: { TOFU_REGISTRY_WEBHOOK_SECRET: "secret" } });
  await add(h, `${SERVER}/${NESTED}`);
  const body = Buffer.from(JSON.stringify({ repository: { full_name: "acme/terraform-aws-network" } }));
  const headers = {
    "x-github-event": "release",
    "x-hub-signature-256": `sha256=${createHmac("sha256", "secret").update(body).digest("hex")}`,
  };
  const partitions = { public: { ports: h.ports }, private: async () => undefined };
  const { path, handle } = webhookRoute(partitions, h.crawler.sources);
  const app = new Hono().post(path, handle).onError((error) => Promise.reject(error));
  const receive = async (name: string) =>
    (await (await app.request(`/webhooks/${name}`, { method: "POST", headers, body })).json()).queued;

  expect(await receive("github")).toEqual([]);
  await expect(receive("plain")).rejects.toThrow("Webhooks are off");
  h.crawler.sources[1].readWebhook = async () => ({ repository: { owner: "acme", name: "terraform-aws-network" } });
  expect(await receive("plain")).toEqual([NETWORK]);
});

test("an outage of one source ends its part of the sweep, and the other's goes on", async () => {
  const names = Array.from({ length: 20 }, (_, at) => `platform/acme/terraform-aws-m${at}`);
  const { h, host } = await withPlainGit(Object.fromEntries(names.map((name) => [name, ["v1.0.0"]])));
  for (const name of names) await add(h, `${SERVER}/${name}`);
  h.module("zeta/terraform-aws-last").publish("1.0.0");
  Object.assign(host, { isDown: true, requests: 0 });

  expect(await h.trySweep({ concurrency: 1 })).toMatchObject({
    added: 1,
    skipped: 20,
    outage: { label: "Plain git" },
    problem: "Plain git refuses the credentials.",
  });
  expect(host.requests).toBe(1);
});
