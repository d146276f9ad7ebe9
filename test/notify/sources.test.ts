import { expect, test } from "vitest";
import { MINUTE } from "../../registry/domain/time.ts";
import { clockShiftEnv } from "../../testkit/clock.ts";
import { startReceiver } from "../../testkit/receiver.ts";
import { bearer } from "../../testkit/servers.ts";
import { createAuthorsRegistry } from "../authors/harness.ts";
import { from, openRegistry, startSite, tarball, UP } from "../mirror/support.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWarmWorld } from "../support/warm.ts";
import { TOKEN } from "../support/world.ts";
import { notifying } from "./support.ts";

test("a crawl that keeps failing is told once, and its recovery, but no single hiccup", async () => {
  const world = await createWarmWorld({ validate: false, tokens: [TOKEN] });
  const repository = world.github.createRepo("acme/terraform-aws-net");
  repository.tag("v1.0.0");
  world.watch("acme/net/aws");
  const { admin, flush } = notifying((await registryInProcess({ data: world.data })).app);
  const receiver = await startReceiver();
  await admin.addReceiver({ url: receiver.url });
  async function crawl(minutes: number, token = TOKEN) {
    await world.run(["crawl"], { env: { ...(minutes > 0 && clockShiftEnv(minutes * MINUTE)), GH_TOKEN: token } });
    await flush();
    return receiver.told();
  }

  const listed = "version.listed acme/net/aws 1.0.0";
  for (const _ of ["fails", "and is tried again at once"]) expect(await crawl(0, "ghp_expired")).toEqual([]);
  expect(await crawl(0)).toEqual([listed]);
  expect(await crawl(15, "ghp_expired")).toEqual([listed]);
  for (const minutes of [30, 45]) expect(await crawl(minutes, "ghp_expired")).toEqual([listed, "crawl.failing"]);
  expect(receiver.requests[1].json.data.detail).toContain("credentials");
  for (const minutes of [60, 75]) expect(await crawl(minutes)).toEqual([listed, "crawl.failing", "crawl.recovered"]);
});

test("a team is told once that its package keeps failing or has lost its repository, and of its recovery", async () => {
  const world = await createWarmWorld();
  const [net, dns] = ["net", "dns", "other"].map((name) => {
    const repo = world.github.createRepo(`acme/terraform-aws-${name}`);
    repo.commit({ "main.tf": "" });
    repo.tag("v1.0.0");
    world.watch(`acme/${name}/aws`);
    return repo;
  });
  await world.ok("crawl");
  const { admin, flush } = notifying((await registryInProcess({ data: world.data })).app);
  const receiver = await startReceiver();
  await admin.addReceiver({ url: receiver.url, namespaces: ["acme"], events: ["crawl"] });
  async function crawl(minutes: number) {
    await world.run(["crawl"], { env: clockShiftEnv(minutes * MINUTE) });
    await flush();
    return receiver.told();
  }

  const [failing, lost] = ["crawl.failing acme/net/aws", "crawl.failing acme/dns/aws"];
  net.tag("v1.1.0");
  let isBroken = true;
  world.github.fault(({ path }) => isBroken && path.includes("terraform-aws-net"), { status: 400 });
  expect(await crawl(1)).toEqual([]);
  for (const minutes of [15, 30]) expect(await crawl(minutes)).toEqual([failing]);
  isBroken = false;
  dns.delete();
  for (const minutes of [45, 60])
    expect((await crawl(minutes)).sort()).toEqual([lost, failing, "crawl.recovered acme/net/aws"]);
});

test("a mirrored version is told with its upstream, and its refusal once whoever asks for it", async () => {
  const site = await startSite();
  site.files.set("/good.tgz", Buffer.from(await tarball({ "main.tf": "" })));
  site.files.set("/bad.tgz", Buffer.from("no archive"));
  site.module("acme/net/aws", "1.0.0", "/good.tgz");
  site.module("acme/net/aws", "1.1.0", "/bad.tgz");
  const registry = await openRegistry(from(site));
  const { admin, flush } = notifying(registry.app);
  const receiver = await startReceiver();
  await admin.addReceiver({ url: receiver.url });

  for (const [name, version] of Object.entries({ one: "1.0.0", two: "1.1.0", three: "1.1.0" })) {
    const { token } = await admin.createToken({ name, scope: "read" });
    await registry.get(`/v1/modules/acme/net/aws/${version}/download`, bearer(token));
    registry.pass(5 * MINUTE);
  }
  await flush();
  expect((await admin.auditLog()).events.filter(({ action }) => action === "download-refused").length).toBeGreaterThan(
    1,
  );
  expect(receiver.told()).toEqual([
    `version.listed ${UP}/acme/net/aws 1.0.0`,
    `version.refused ${UP}/acme/net/aws 1.1.0`,
  ]);
  expect(receiver.requests[0].json.data).toMatchObject({ upstream: UP, private: false });
});

test("submissions are told, with the decisions on them", async () => {
  const registry = await createAuthorsRegistry({ TOFU_REGISTRY_SUBMISSIONS: "approval" });
  const { admin, flush } = notifying(registry.app);
  const receiver = await startReceiver();
  await admin.addReceiver({ url: receiver.url, events: ["submission"] });
  const user = await registry.signIn("passerby");
  for (const name of ["net", "spam"]) {
    registry.github.createRepo(`acme/terraform-aws-${name}`).tag("v1.0.0");
    await user.post("/submissions", { repository: `acme/terraform-aws-${name}` });
  }
  await admin.approveSubmission({ id: 1 });
  await admin.rejectSubmission({ id: 2, reason: "Spam." });
  // Where submissions are open, one needs no approval.
  const open = await createAuthorsRegistry({ TOFU_REGISTRY_SUBMISSIONS: "open" });
  await notifying(open.app).admin.addReceiver({ url: receiver.url, events: ["submission"] });
  open.github.createRepo("acme/terraform-aws-own").tag("v1.0.0");
  await (await open.signIn("passerby")).ok("/submissions", { repository: "acme/terraform-aws-own" });
  await flush();
  await notifying(open.app).flush();
  expect(receiver.told()).toEqual([
    "submission.pending acme/net/aws",
    "submission.pending acme/spam/aws",
    "submission.accepted acme/net/aws",
    "submission.rejected acme/spam/aws",
    "submission.accepted acme/own/aws",
  ]);
});
