import { describe, expect, test } from "vitest";
import { THIS_PLATFORM } from "../../testkit/clients.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, NETWORK, WIDGET } from "../crawler/harness.ts";
import { eventually } from "../support/world.ts";

describe.skipIf(lacks("tofu"))("judged by tofu", () => {
  test("Acme on GitHub and acme in an address are one package", async () => {
    const h = await createHarness({ rotation: true });
    h.provider("Acme/terraform-provider-widget").publish("1.0.0");
    h.module("Acme/terraform-aws-Network").publish("1.0.0");
    for (const name of ["Acme/terraform-provider-widget", "ACME/TERRAFORM-AWS-NETWORK"]) await h.ok("add", name);
    expect(Object.keys(h.snapshot())).toEqual([h.pathOf(NETWORK), h.pathOf(WIDGET)]);
    for (const address of [WIDGET, "Acme/widget", "Acme/Network/aws"]) await h.installs(address);
  });

  test.each([true, false])("the old address outlives a transfer and the name's reuse (token: %s)", async (token) => {
    const h = await createHarness({ token });
    const [widget, network] = [h.provider(), h.module()];
    widget.publish("1.0.0");
    network.publish("1.0.0", "ours");
    await h.sweep();
    widget.repo.rename("newco/terraform-provider-widget");
    network.repo.rename("newco/terraform-aws-net");
    if (token) await h.sweep();
    h.provider().publish("1.0.0", { binary: Buffer.from("a stranger's") });
    h.module().publish("1.0.0", "a stranger's");
    widget.publish("1.1.0");
    await h.sweep();
    expect(await h.listed()).toEqual(["1.1.0", "1.0.0"]);
    expect(h.file(WIDGET).repository).toBe(`${h.github.url}/newco/terraform-provider-widget`);
    await h.installs(WIDGET, "1.0.0");
    expect((await h.installs(NETWORK)).moduleText()).toBe("# ours\n");
  });

  test("kept copies outlive a repository's replacement", async () => {
    const h = await createHarness({ keepArchives: true });
    const [widget, network] = [h.provider(), h.module()];
    widget.publish("1.0.0");
    network.publish("1.0.0", "ours");
    await h.sweep();
    for (const { repo } of [widget, network]) repo.delete();
    h.module().publish("1.0.0", "a stranger's");
    await h.sweep();
    await h.installs(WIDGET, "1.0.0");
    expect((await h.installs(NETWORK)).moduleText()).toBe("# ours\n");
  });
});

test.each([true, false])("nothing is taken from a namesake until an operator agrees (token: %s)", async (token) => {
  const h = await createHarness({ token });
  const [widget, network] = [h.provider(), h.module()];
  widget.publish("1.0.0");
  network.publish("1.0.0");
  const pinned = network.publish("1.1.0");
  h.write(h.pathOf(NETWORK), { versions: [{ version: "v1.0.0" }] });
  await h.sweep();
  for (const { repo } of [widget, network]) repo.delete();
  for (const stranger of [h.provider(undefined, { binary: Buffer.from("a stranger's") }), h.module()]) {
    for (const version of ["1.0.0", "1.1.0", "2.0.0"]) stranger.publish(version);
  }
  await h.sweep();
  expect(await h.listed()).toEqual([]);
  expect(await h.listed(NETWORK)).toEqual([]);
  expect(h.entry("1.1.0", NETWORK).commit).toBe(pinned);
  expect((await h.status()).problem).toContain("--accept-replacement");

  expect((await h.run(["add", "acme/terraform-provider-widget"])).code).toBe(1);
  expect(await h.listed()).toEqual([]);
  await h.ok("add", "acme/terraform-provider-widget", "--accept-replacement");
  expect(await h.listed()).toEqual(["2.0.0", "1.1.0"]);
  expect(h.file(WIDGET).replaced_by).toBeUndefined();
});

test("a repository that is made private is withdrawn, and comes back with it", async () => {
  const h = await createHarness();
  const packages = [h.provider(), h.module()];
  for (const { publish } of packages) publish("1.0.0");
  await h.sweep();
  const before = h.snapshot();
  for (const { repo } of packages) repo.setPrivate(true);
  expect((await h.sweep()).withdrawn).toBe(2);
  await h.sweep();
  expect(h.asked("rest", "git", "download")).toEqual([]);
  for (const { repo } of packages) repo.setPrivate(false);
  await h.sweep();
  expect(h.snapshot()).toEqual(before);
});

test("5xx, cut downloads and hangs change nothing, spare the others, and show in the exit status", async () => {
  const h = await createHarness();
  const names = ["failing", "cut", "hung", "sound"];
  const providers = names.map((name) => h.provider(`acme/terraform-provider-${name}`));
  for (const { publish } of providers) publish("1.0.0");
  await h.sweep();
  const before = h.snapshot();
  for (const { publish } of providers) publish("1.1.0");
  h.github.fault(({ path }) => path.includes("-failing"), { status: 503 });
  h.github.fault(({ kind, path }) => kind === "storage" && /-cut_.*zip$/.test(path), "cut");
  h.github.fault(({ path }) => path.includes("-hung"), "hang");

  const { code, lines } = await h.run(["crawl", "--github-timeout", "4s"]);
  expect(code).toBe(1);
  const blamed = lines.filter(({ level }) => level === "ERROR").map((line) => line.package);
  expect(blamed.sort()).toEqual(["acme/cut", "acme/failing", "acme/hung"]);
  expect({ ...h.snapshot(), [h.pathOf("acme/sound")]: "" }).toEqual({ ...before, [h.pathOf("acme/sound")]: "" });
  expect(await h.listed("acme/sound")).toEqual(["1.1.0", "1.0.0"]);

  h.github.clearFaults();
  expect((await h.sweep()).added).toBe(3);
  expect((await h.status("acme/hung")).problem).toBeUndefined();
});

test("a cached list revalidates to the new one, and whatever is listed downloads", async () => {
  const h = await createHarness();
  const widget = h.provider();
  widget.publish("1.0.0");
  await h.sweep();
  const server = await h.serve();
  const path = `/v1/providers/${WIDGET}/versions`;
  const download = (version) =>
    server.get(`/v1/providers/${WIDGET}/${version}/download/${THIS_PLATFORM.replace("_", "/")}`);
  const first = await server.get(path);
  expect(Number(/max-age=(\d+)/.exec(first.headers.get("cache-control"))[1])).toBeLessThanOrEqual(300);
  const revalidate = () => server.get(path, { headers: { "if-none-match": first.headers.get("etag") } });
  expect((await revalidate()).status).toBe(304);
  const early = await download("1.1.0");
  expect([early.status, early.headers.get("cache-control")]).toEqual([404, "no-store"]);

  widget.publish("1.1.0");
  await h.sweep();
  await eventually(async () => expect((await revalidate()).status).toBe(200));
  expect((await download("1.1.0")).status).toBe(200);
  expect(await server.versions(WIDGET)).toContain("1.1.0");
});
