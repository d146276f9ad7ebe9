import { describe, expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { jsonLines } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { RUNTIMES, refusal, registryForTest } from "../http/runtimes.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";

test("the commands count, check and log public and private packages as one registry", async () => {
  const world = await createWarmWorld();
  const only = async (...args: string[]) => {
    const { lines } = await world.ok(...args);
    expect(lines).toHaveLength(1);
    return lines[0];
  };
  const names = ["a", "b", "c", "d"];
  for (const [position, name] of names.entries()) {
    const repo = world.github.createRepo(`acme/terraform-aws-${name}`, { private: position % 2 === 1 });
    repo.commit({ "main.tf": "" });
    repo.tag("v1.0.0");
    await world.ok("add", repo.fullName);
  }

  expect(await only("index")).toMatchObject({ modules: 4, msg: expect.stringContaining("4 modules (2 private)") });
  expect(await only("crawl")).toMatchObject({ packages: 4, failed: 0 });
  expect(await only("audit")).toMatchObject({ packages: 4, failed: 0 });
  expect(await only("verify")).toMatchObject({ files: 4 });
  expect(await only("validate")).toMatchObject({ files: 4, errors: 0 });
  expect(await only("status")).toMatchObject({
    closed: false,
    totals: { modules: 4, moduleVersions: 4 },
    private_totals: { modules: 2 },
    last_sweep: { packages: 4 },
  });

  const log = async (...args: string[]) => (await world.ok("log", ...args)).lines;
  const history = await log("acme");
  const added = history.filter(({ action }) => action === "version-added");
  expect(added.map(({ subject }) => subject)).toEqual(names.map((name) => `acme/${name}/aws`).reverse());
  expect(added.map((event) => event.private === true)).toEqual([true, false, true, false]);
  expect(await log("--limit", "3")).toEqual(history.slice(0, 3));
  for (const at of [0, 1, 2])
    expect(await log("--limit", "2", "--before", `${history[at].id}`)).toEqual(history.slice(at + 1, at + 3));
  await world.ok("private", "add", "acme", "--move");
  expect(await log("acme")).toEqual(expect.arrayContaining(history));

  await world.ok("private", "close");
  expect(await only("status")).toMatchObject({ closed: true, totals: { modules: 4 }, private_totals: { modules: 4 } });
  const ready = jsonLines((await world.serve()).output()).find(({ msg }) => msg.startsWith("Ready"));
  expect(ready.msg).toBe("Ready, with 0 providers and 4 modules (4 private). The registry is closed.");
});

test("validate checks private files, with the keys of their public namespace", async () => {
  const [world, signer, repository] = [await createWarmWorld(), createSigner(), "terraform-provider-vault"];
  const repo = world.github.createRepo(`acme/${repository}`, { private: true });
  repo.release("v1.0.0", providerAssets({ repository, version: "1.0.0", platforms: ["linux_amd64"], signer }));
  await world.addKey(signer.publicKey(), "acme", "--provider", "vault");
  await world.ok("add", repo.fullName);
  expect((await world.ok("validate", "--json")).lines).toEqual([{ files: 2, errors: 0, warnings: 0, findings: [] }]);

  const path = ".registry/private/tree/modules/a/acme/broken/aws.json";
  world.write(path, "{");
  const { code, lines } = await world.run(["validate", "--json"]);
  expect([code, lines]).toMatchObject([1, [{ errors: 1, findings: [{ path }] }]]);
  expect((await world.ok("status")).lines[0].invalid_files).toMatchObject([{ private: true }]);
});

/** The samples of an exposition, in which no metric and no series may come twice. */
function samplesOf(text: string): Record<string, number> {
  const lines = text.trimEnd().split("\n");
  const keys = lines.map((line) => (line.startsWith("#") ? line.split(" ", 3).join(" ") : line.split(" ")[0]));
  expect(keys).toEqual([...new Set(keys)]);
  const samples = lines.filter((line) => !line.startsWith("#"));
  for (const line of samples) expect(line).toMatch(/^tofu_registry_\w+(\{\w+="[^"]*"(,\w+="[^"]*")*\})? [\d.e+-]+$/);
  return Object.fromEntries(
    samples.map((line) => line.slice(14).split(" ")).map(([key, value]) => [key, Number(value)]),
  );
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("the admin API and the scope metrics show the whole registry, and nobody else learns of its private part", async () => {
    const registry = await registryForTest(runtime, { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN });
    const api = apiOf(registry.url, registry.get as typeof fetch);
    const json = (path: string, token = ADMIN_TOKEN) => registry.json(path, bearer(token));
    await api.admin("PUT", "namespaces/acme");
    for (const address of ["acme/one/aws", "open/one/aws", "acme/two/aws", "open/two/aws", "acme/three/aws"])
      expect((await api.publish(ADMIN_TOKEN, address)).status).toBe(201);
    const [scraper, reader, owner] = [
      await api.token("metrics"),
      await api.token("read"),
      await api.token("admin", ["acme"]),
    ];

    const MODULES = 'packages{kind="module"}';
    const scrape = async (token?: string, path = "/metrics") => {
      const response = await registry.get(path, token && bearer(token));
      expect(response.headers.get("cache-control")).toContain("no-store");
      return samplesOf(await response.text());
    };
    await eventually(async () => expect(await scrape(scraper)).toMatchObject({ ready: 1, [MODULES]: 5 }));
    for (const token of [undefined, reader, owner]) expect((await scrape(token))[MODULES]).toBe(2);
    expect((await scrape(scraper, "/private/metrics"))[MODULES]).toBe(3);
    const UPLOADS = 'http_requests_total{route="api",status="201"}';
    expect((await scrape(scraper))[UPLOADS] - (await scrape())[UPLOADS]).toBe(3);

    expect(await json("/api/v1/admin/status")).toMatchObject({ closed: false, totals: { modules: 5 } });
    expect(await json("/private/api/v1/admin/status")).toMatchObject({ totals: { modules: 3 } });
    const log = async (query: string, token?: string) => (await json(`/api/v1/admin/log?${query}`, token)).events;
    const all = await log("");
    expect(all.filter(({ action }) => action === "version-added").map((event) => event.private === true)).toEqual([
      true,
      false,
      true,
      false,
      true,
    ]);
    for (const [at, { id }] of all.entries())
      expect(await log(`limit=2&before=${id}`)).toEqual(all.slice(at + 1, at + 3));
    expect(await log("subject=acme", owner)).toEqual(all.filter(({ subject }) => subject.startsWith("acme")));
    for (const query of ["", "subject=open", "subject=(access)", "subject=acme-two"])
      await refusal(api.call(owner, "GET", `/api/v1/admin/log?${query}`), 403);
    for (const query of ["subject=acme&subject=open", "subject=open&subject=acme"])
      expect(await refusal(api.call(owner, "GET", `/api/v1/admin/log?${query}`), 400)).toContain('"subject"');
    for (const path of ["/api/v1/admin/status", "/private/api/v1/admin/log?subject=acme"])
      await refusal(api.call(owner, "GET", path), 403);

    await refusal(api.read(scraper, "acme/one/aws"), 404);
    await refusal(api.publish(scraper, "open/one/aws", "2.0.0"), 403);
    for (const path of ["/api/v1/admin/status", "/api/v1/admin/log?subject=acme", "/api/v1/access/tokens"])
      await refusal(api.call(scraper, "GET", path), 403);

    expect(
      (
        await registry.command(["private", "close"], {
          TOFU_REGISTRY_TOKEN: ADMIN_TOKEN,
          TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN,
        })
      ).code,
    ).toBe(0);
    await eventually(() => refusal(registry.get("/metrics"), 401));
    expect((await scrape(scraper))[MODULES]).toBe(5);
    expect((await scrape(reader))[MODULES]).toBe(2);
    await refusal(api.read(scraper, "open/one/aws"), 404);
    await refusal(api.call(scraper, "GET", "/api/v1/search?q="), 403);
    expect(await json("/api/v1/admin/status")).toMatchObject({ closed: true });
  });
});
