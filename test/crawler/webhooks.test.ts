// @module-tag quick
import { createHmac } from "node:crypto";
import { expect, test, vi } from "vitest";
import { crawlJobs } from "../../crawler/schedule/jobs.ts";
import { serveRequest } from "../../crawler/schedule/requests.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { HOUR, MINUTE } from "../../registry/domain/time.ts";
import { requestCrawl } from "../../registry/tree/request-crawl.ts";
import { eventually, type Server } from "../support/world.ts";
import { createHarness, type Harness, NETWORK, uploadAll, WIDGET } from "./harness.ts";

const SECRET = "a webhook secret";
const env = { TOFU_REGISTRY_WEBHOOK_SECRET: SECRET };

const announce = (h: Harness, server: Server, event, repo, extra = {}) =>
  h.github.sendWebhook(`${server.url}/webhooks/github`, SECRET, event, repo, extra);
const queued = async (h: Harness) => (await h.ports.crawlStore.health()).queued;

test("an event gets a release listed, even if its assets come later, and with no polling", async () => {
  const h = await createHarness({ env });
  const [widget, network] = [h.provider(), h.module()];
  const server = await h.serve();
  network.publish("1.0.0");
  expect((await announce(h, server, "push", network.repo)).status).toBe(202);
  const release = widget.repo.release("v1.0.0");
  await announce(h, server, "release", widget.repo);
  await eventually(async () => expect(await h.versionStatus("1.0.0")).toMatchObject({ code: "no-checksums" }));
  uploadAll(release, widget.assets("1.0.0"));
  for (const address of [WIDGET, NETWORK]) {
    await eventually(async () => expect(await server.versions(address)).toEqual(["1.0.0"]));
  }
  await eventually(async () => expect(await queued(h)).toBe(0));

  // The payload is a hint. GitHub says which release is gone.
  const second = widget.publish("1.1.0");
  await announce(h, server, "release", widget.repo, { action: "deleted", release: { tag_name: "v1.0.0" } });
  await eventually(async () => expect(await server.versions(WIDGET)).toHaveLength(2));
  second.delete();
  widget.repo.rename("newco/terraform-provider-renamed");
  await announce(h, server, "repository", widget.repo, { action: "renamed" });
  await eventually(async () => expect(await server.versions(WIDGET)).toEqual(["1.0.0"]));
  expect(h.asked("graphql")).toEqual([]);
  expect(server.output()).not.toContain(SECRET);
});

test("only a signed event about a watched repository's tags is queued", async () => {
  const h = await createHarness({ env });
  const { repo } = h.provider();
  const [server, without] = await Promise.all([h.serve(), h.serve([], { env: { TOFU_REGISTRY_WEBHOOK_SECRET: "" } })]);
  const post = async (body: string, secret: string | undefined, event = "release") => {
    const signature = secret && `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    const headers = { "x-github-event": event, ...(signature && { "x-hub-signature-256": signature }) };
    return (await server.get("/webhooks/github", { method: "POST", headers, body })).status;
  };
  const payload = JSON.stringify({ repository: { full_name: "ACME/terraform-provider-widget" } });
  expect(await post(payload, undefined)).toBe(401);
  expect(await post(payload, "another secret")).toBe(401);
  expect(await post("{", SECRET)).toBe(400);
  expect(await post(payload, SECRET, "issues")).toBe(200);
  expect(await post(payload.replace("ACME", "../.."), SECRET)).toBe(200);
  expect((await announce(h, server, "ping", repo)).status).toBe(200);
  expect((await announce(h, server, "push", repo, { ref: "refs/heads/main" })).status).toBe(200);
  expect((await announce(h, server, "release", h.github.createRepo("other/terraform-provider-x"))).status).toBe(200);
  expect((await announce(h, without, "release", repo)).status).toBe(404);
  expect(await post("x".repeat(6 << 20), SECRET).catch(() => 413)).toBe(413);
  expect([await queued(h), h.github.requests]).toEqual([0, []]);
  expect(await post(`payload=${encodeURIComponent(payload)}`, SECRET)).toBe(202);
});

test("a queued request survives kill -9, and a watched owner's new repository is found by its event", async () => {
  const h = await createHarness({ env, rotation: true });
  h.github.createRepo("acme/website");
  await h.ok("add", "acme");
  const repo = h.github.createLightRepo("acme/terraform-aws-network", { tags: ["v1.0.0"] });
  h.github.fault(() => true, "hang");
  const first = await h.serve();
  expect((await announce(h, first, "create", repo)).status).toBe(202);
  first.child.kill("SIGKILL");
  await first.finished;
  h.github.clearFaults();
  const second = await h.serve();
  await eventually(async () => expect(await second.versions(NETWORK)).toEqual(["1.0.0"]));
});

/** Serves whatever is queued, once. */
async function serveQueue(h: Harness, seen = new Map()) {
  h.github.resetRequests();
  for (const request of await h.ports.crawlStore.dueRequests(Date.now() + 9 * HOUR, 99)) {
    await serveRequest(h.crawler, request, seen, new AbortController().signal);
  }
}

test("a burst is one visit that awaits all of its tags, cheaply, and for half an hour", async () => {
  const h = await createHarness();
  const widget = h.provider();
  widget.repo.tagMany(["v1.0.0", "v1.1.0"]);
  widget.publish("2.0.0");
  for (const tag of ["v1.0.0", "v1.1.0", "v1.1.0", undefined, "v2.0.0"]) {
    await requestCrawl(h.ports, parseAddress(WIDGET), tag);
  }
  const seen = new Map();
  await serveQueue(h, seen);
  expect(h.asked("git")).toHaveLength(1);
  await serveQueue(h, seen);
  expect(h.github.requests).toMatchObject([{ status: 304, points: 0 }]);
  widget.publish("1.0.0");
  await serveQueue(h, seen);
  expect([await h.listed(), await queued(h)]).toEqual([["2.0.0", "1.0.0"], 1]);
  h.advance(30 * MINUTE);
  await serveQueue(h, seen);
  expect(await queued(h)).toBe(0);
});

test("neither an event that arrives during a visit nor one whose visit fails is lost", async () => {
  const h = await createHarness();
  h.module().publish("1.0.0");
  await requestCrawl(h.ports, parseAddress(NETWORK));
  h.github.fault(({ kind }) => kind === "rest", { status: 400 });
  await serveQueue(h);
  h.github.clearFaults();
  const [request] = await h.ports.crawlStore.dueRequests(Date.now() + HOUR, 1);
  await requestCrawl(h.ports, parseAddress(NETWORK));
  await serveRequest(h.crawler, request, new Map(), new AbortController().signal);
  expect([await h.listed(NETWORK), await queued(h)]).toEqual([["1.0.0"], 1]);
  await serveQueue(h);
  expect(await queued(h)).toBe(0);
});

test("a server does not start a request again while its visit outlasts the lease", async () => {
  const h = await createHarness();
  h.module().publish("1.0.0");
  await requestCrawl(h.ports, parseAddress(NETWORK));
  h.advance(MINUTE);
  let resume = () => {};
  const waiting = new Promise<void>((resolve) => {
    resume = resolve;
  });
  const { get } = h.ports.crawlStore;
  const visits = vi.spyOn(h.ports.crawlStore, "get").mockImplementation((keys) => waiting.then(() => get(keys)));
  const rounds = vi.spyOn(h.ports.crawlStore, "dueRequests");
  const serving = crawlJobs(h.crawler, { auditBudget: 0 })[0].step(new AbortController().signal);
  await eventually(() => expect(visits).toHaveBeenCalled());
  h.advance(HOUR);
  rounds.mockClear();
  await eventually(() => expect(rounds.mock.calls.length).toBeGreaterThan(2));
  resume();
  await serving;
  // One visit asks git for the tags, and for the commit.
  expect([await h.listed(NETWORK), h.asked("git").length]).toEqual([["1.0.0"], 2]);
});
