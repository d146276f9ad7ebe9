// @module-tag quick

import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { expect, onTestFinished, test } from "vitest";
import { webhookRoute } from "../../crawler/webhooks.ts";
import { startGitHost } from "../../testkit/git/http-backend.ts";
import { NETWORK } from "../crawler/harness.ts";
import { createOnGitHost } from "./drivers/plain-git.ts";
import { crawlerFor, moduleFiles, WEBHOOK_SECRET, watchRequests } from "./harness.ts";

const PATH = "acme/terraform-aws-network";

/** A plain git host under a path of its own, beside GitHub. */
async function withPlainGit(...paths: string[]) {
  const host = await startGitHost();
  onTestFinished(host.close);
  const h = await crawlerFor("git", { url: `${host.url}/platform` });
  for (const path of paths) {
    await createOnGitHost(host, `platform/${path}`).publish("v1.0.0", moduleFiles(path));
    await h.add(path);
  }
  return { h, host, hostName: new URL(host.url).host };
}

test("one sweep reads each package from its own host, and a quiet one costs a request for each", async () => {
  const { h, host, hostName } = await withPlainGit(PATH);
  h.module("acme/terraform-aws-other").publish("3.0.0");
  expect((await h.sweep()).added).toBe(2);
  expect(h.file(NETWORK)).toMatchObject({ repository: `${host.url}/platform/${PATH}`, repository_host: hostName });
  expect(JSON.stringify(h.github.requests)).not.toContain("network");
  expect((await h.sweep()).requests).toBe(h.github.requests.length + 1);
});

test("a provider is refused on a host without releases, and so is a URL on a host that is no source", async () => {
  const { h } = await withPlainGit();
  const before = h.snapshot();
  await expect(h.add("acme/terraform-provider-widget")).rejects.toThrow("has no releases");
  await expect(h.add(`https://elsewhere.test/${PATH}`)).rejects.toThrow('on "elsewhere.test"');
  expect(h.snapshot()).toEqual(before);
});

test("a repository of the same name on another host takes nothing over, until the operator accepts it", async () => {
  const { h, hostName } = await withPlainGit(PATH);
  const onGitHub = `${h.github.url}/${PATH}`;
  h.module().publish("9.0.0");
  await expect(h.add(onGitHub)).rejects.toThrow(`on ${hostName}`);
  await h.sweep();

  const [github, plain] = h.crawler.sources;
  h.crawler.sources = [github];
  await h.sweep();
  expect([await h.listed(NETWORK), (await h.status(NETWORK)).problem]).toEqual([
    ["1.0.0"],
    expect.stringContaining("not crawled"),
  ]);

  h.crawler.sources = [github, plain];
  await h.add(onGitHub, { acceptReplacement: true });
  await h.sweep();
  expect([await h.listed(NETWORK), h.file(NETWORK).repository_host]).toEqual([["9.0.0"], undefined]);

  await expect(h.add(PATH)).rejects.toThrow("--accept-replacement");
  await h.add(PATH, { acceptReplacement: true });
  await h.sweep();
  expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);
});

test("a webhook queues only the packages of the source that sent it", async () => {
  const { h } = await withPlainGit(PATH);
  const body = Buffer.from(JSON.stringify({ repository: { full_name: PATH } }));
  const headers = {
    "x-github-event": "release",
    "x-hub-signature-256": `sha256=${createHmac("sha256", WEBHOOK_SECRET).update(body).digest("hex")}`,
  };
  const partitions = { public: { ports: h.ports }, private: async () => undefined };
  const { path, handle } = webhookRoute(partitions, h.crawler.sources);
  const app = new Hono().post(path, handle).onError((error) => Promise.reject(error));
  const receive = async (name: string) =>
    (await (await app.request(`/webhooks/${name}`, { method: "POST", headers, body })).json()).queued;

  expect(await receive("github")).toEqual([]);
  await expect(receive("git")).rejects.toThrow("Webhooks are off");
  h.module();
  await h.add(`${h.github.url}/${PATH}`, { acceptReplacement: true });
  expect(await receive("github")).toEqual([NETWORK]);
});

test("an outage of one source ends its part of the sweep, and the other's goes on", async () => {
  const { h, host, hostName } = await withPlainGit(
    ...Array.from({ length: 20 }, (_, at) => `acme/terraform-aws-m${at}`),
  );
  h.module("zeta/terraform-aws-last").publish("1.0.0");
  const sent = watchRequests(({ url }) => {
    if (url.startsWith(host.url)) throw new TypeError("fetch failed", { cause: { code: "ECONNREFUSED" } });
    return undefined;
  });

  expect(await h.trySweep({ concurrency: 1 })).toMatchObject({
    added: 1,
    skipped: 20,
    outage: { label: hostName },
    problem: expect.stringContaining(`${hostName} cannot be reached`),
  });
  expect(new Set(sent.flatMap(({ url }) => /terraform-aws-m\d+/.exec(url) ?? [])).size).toBe(1);
});
