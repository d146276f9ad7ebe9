// @module-tag quick
import { expect, onTestFinished, test, vi } from "vitest";
import { sweep } from "../../crawler/schedule/sweep.ts";
import { withDeadline } from "../../registry/domain/deadline.ts";
import { HOUR, MINUTE, SECOND } from "../../registry/domain/time.ts";
import { Remote } from "../../registry/net/remote.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { listenOn } from "../../testkit/servers.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createSite } from "../site/harness.ts";
import { eventually } from "../support/world.ts";
import { createHarness, NETWORK } from "./harness.ts";

const never = () => new Promise<never>(() => undefined);

/** Timers run as usual, and the test can also move them forward. */
function movableTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return (milliseconds: number) => vi.advanceTimersByTimeAsync(milliseconds);
}

test("work is told to stop at its deadline, may finish, and is left behind if it does not", async () => {
  const pass = movableTimers();
  const deadline = { what: "It", milliseconds: HOUR };
  const saving = (signal: AbortSignal) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve("saved")));
  const stop = new AbortController();
  const results = Promise.allSettled([
    withDeadline(deadline, saving),
    withDeadline(deadline, never),
    withDeadline({ ...deadline, milliseconds: Infinity, signal: stop.signal }, never),
  ]);
  await pass(HOUR);
  stop.abort(new Error("Stopped."));
  await pass(5 * SECOND);
  expect(await results).toMatchObject([
    { value: "saved" },
    { reason: { message: "It took longer than 1 h, and was stopped." } },
    { reason: { message: "Stopped." } },
  ]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a visit that never ends is given up with its reason, and the sweep and later visits go on", async () => {
  const h = await createHarness({ keepArchives: true });
  h.module().publish("1.0.0");
  h.provider().repo.tag("v1.0.0");
  const pass = movableTimers();
  const { blobs } = h.ports;
  const stage = vi.fn(never);
  const sweeping = sweep({ ...h.crawler, ports: Object.assign(h.ports, { blobs: { ...blobs, stage } }) });
  await eventually(async () =>
    expect([stage.mock.calls.length, (await h.status()).last_checked]).toEqual([1, expect.any(String)]),
  );
  await eventually(async () => expect((await h.status("decoy/decoy/null")).last_checked).not.toBeNull());
  await pass(2 * HOUR + MINUTE);
  expect(await sweeping).toMatchObject({ failed: 1, skipped: 0 });
  expect((await h.status(NETWORK)).problem).toBe("The check took longer than 2 h, and was stopped.");
  h.ports.blobs = blobs;
  expect((await h.sweep()).added).toBe(1);
});

test("a download from an upstream that is never silent and never ends is given up", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { url } = await listenOn((_, response) => {
    const drip = setInterval(() => response.write("x", () => vi.setSystemTime(Date.now() + 10 * MINUTE)), 5);
    response.on("close", () => clearInterval(drip));
  });
  await expect(new Remote().bytes(url, 1000)).rejects.toThrow("took longer than 2 h");
});

async function siteWithStuckDocs() {
  const github = await startGitHub({ validate: false });
  onTestFinished(() => github.close());
  for (const name of ["a", "b"]) {
    const repo = github.createRepo(`acme/terraform-aws-${name}`);
    repo.commit({ "README.md": `All about ${name}` });
    repo.tag("v1.0.0");
  }
  const packages = { "acme/a/aws": importedModule("v1.0.0"), "acme/b/aws": importedModule("v1.0.0") };
  const site = await createSite(packages, { env: github.env });
  const stage = vi.spyOn(site.sources.ports.blobs, "stage").mockImplementationOnce(never);
  const pages = async () => (await site.text("/modules/acme/a/aws")) + (await site.text("/modules/acme/b/aws"));
  return { site, stage, pages };
}

test("docs that are never read to their end are given up with the reason, and the next package's are read", async () => {
  const { site, stage, pages } = await siteWithStuckDocs();
  const pass = movableTimers();
  const settling = site.settle();
  await eventually(() => expect(stage).toHaveBeenCalled());
  await pass(10 * MINUTE + 5 * SECOND);
  await settling;
  expect(await pages()).toContain("Reading the docs took longer than 10 min");
  expect(await pages()).toContain("All about");
});

test("docs whose reading took the process down are not begun again before the others", async () => {
  const { site, stage, pages } = await siteWithStuckDocs();
  movableTimers();
  void site.settle();
  await eventually(() => expect(stage).toHaveBeenCalled());
  await site.settle();
  expect((await pages()).match(/All about|on their way/g).sort()).toEqual(["All about", "on their way"]);
});

test("SIGTERM stops a server whose docs and archives never arrive, and a restart fetches them at once", async () => {
  const h = await createHarness({ rotation: true });
  h.module().publish("1.0.0");
  await h.sweep();
  h.github.resetRequests();
  h.github.fault(({ kind }) => kind === "storage", "hang");
  const server = await h.serve(["--poll", "1s", "--keep-archives", "--github-timeout", "1h"]);
  await server.get(`/v1/modules/${NETWORK}/1.0.0/download`);
  await eventually(() => expect(h.asked("storage").length).toBe(2));
  expect((await server.stop()).code).toBe(0);
  h.github.clearFaults();
  expect((await h.ok("crawl", "--docs")).output).toContain("Fetched the docs of 1 versions");
});

test("a download that is given up during a read leaves no timer that would keep a command running", async () => {
  movableTimers();
  const remote = new Remote({ outbound: async () => new Response(new ReadableStream({ pull: never })) });
  await remote.get("http://127.0.0.1/a.zip", async () => {
    await vi.waitUntil(() => vi.getTimerCount() === 1);
  });
  expect(vi.getTimerCount()).toBe(0);
});
