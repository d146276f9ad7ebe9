import { rmSync } from "node:fs";
import { join } from "node:path";
import { filterAsync } from "es-toolkit";
import { expect, test } from "vitest";
import type { Partition } from "../../registry/ports/partition.ts";
import { followTree } from "../../registry/search/follow-tree.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedVersion } from "../../testkit/trees.ts";
import { pathOf, textOf } from "../site/harness.ts";
import { registryInProcess } from "../support/registry.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";

// Two registries differ only in what their reader may not read. To that reader they must be the same.

const TARGETS = ["team-*", "big/vpc/aws", "big/cloud", "able/vpc/*", "empty"];
const READABLE = ["team-a/dns/aws", "team-b/dns", "big/vpc/aws", "big/cloud", "able/vpc/aws"];
// Enough to fill any list, to outweigh `able`, and to be the latest releases.
const HIDDEN = [
  ...Array.from({ length: 210 }, (_, at) => `big/secret-vpc${at}/aws`),
  "big/secret",
  "able/vpc",
  "teamsecret/dns/aws",
  "secret/team-a/aws",
];
const PAGES = [
  "/",
  "/health",
  "/modules",
  "/providers",
  "/search",
  "/search?q=vpc",
  "/search?q=big",
  "/search?q=secret",
  "/search?q=secrte",
  "/api/v1/search?q=vcp+secrte",
  "/api/v1/search?q=bigsecret",
  "/api/v1/search?q=vpc+secret",
  "/api/v1/search?q=dns+vpc+secret&limit=1",
  "/api/v1/search?q=secret_thing",
  "/api/v1/search",
  "/api/v1/search?q=vpc&limit=1",
  "/api/v1/search?q=vpc&limit=1&offset=1",
  "/api/v1/search?q=big/secret",
  "/api/v1/search?namespace=secret",
  "/namespaces/big",
  "/modules/able",
  "/providers/team-b",
  "/namespaces/secret",
  "/namespaces/empty",
  "/modules/big/secret-vpc1/aws",
  "/nothing",
];

const keys = { shown: createSigner(), hidden: createSigner() };

function fileOf(address: string, discovered: string) {
  const version = address.split("/").length === 2 ? importedVersion(address, "1.0.0") : { version: "1.0.0" };
  return [pathOf(address), JSON.stringify({ versions: [{ ...version, discovered }] })];
}

async function createRegistry({ isClosed, hasSecrets }: { isClosed: boolean; hasSecrets: boolean }) {
  const { app, data, request } = await registryInProcess({ flags: { private: isClosed, adminToken: ADMIN_TOKEN } });
  const { partitions, guard } = app;
  // In a closed registry the public tree needs permission too.
  const partition: Partition = isClosed ? partitions.public : await partitions.requirePrivate();
  for (const namespace of isClosed ? [] : ["team-a", "team-b", "big", "able", "teamsecret", "secret"])
    await guard.ports.store.setPrivate(namespace, true);
  await partitions.privacy.read();

  const files = Object.fromEntries([
    ...READABLE.map((address) => fileOf(address, "2024-01-01T00:00:00Z")),
    ["keys/b/big/provider.asc", keys.shown.publicKey()],
    [pathOf("team-a/broken/aws"), "{"],
    ...(hasSecrets
      ? [
          ...HIDDEN.map((address) => fileOf(address, "2025-01-01T00:00:00Z")),
          ["keys/b/big/secret/provider.asc", keys.hidden.publicKey()],
          ["keys/s/secret/provider.asc", keys.hidden.publicKey()],
          [pathOf("big/secret-broken/aws"), "{"],
        ]
      : []),
  ]);
  folderWith(files, isClosed ? data : `${data}/.registry/private/tree`);
  await partition.index();
  await partition.refresh(Object.keys(files));
  const failing = ["team-a/dns/aws", ...(hasSecrets ? HIDDEN : [])];
  await partition.ports.crawlStore.put(
    failing.map((address, at) => ({ address, problem: "It is gone.", checkedAt: 1e12 - at * 1e9 })),
  );

  const tokenFor = (name: string, targets: string[]) => apiOf("", request).token("read", targets, { name });
  const as = (token?: string) => async (path: string) => {
    const response = await request(path, { headers: { accept: "text/html", ...(token && bearer(token).headers) } });
    return `${response.status} ${response.headers.get("location")} ${await response.text()}`;
  };
  return {
    reader: as(await tokenFor("reader", TARGETS)),
    outsider: as(await tokenFor("outsider", ["other"])),
    everything: as(await tokenFor("everything", ["*"])),
    async follow(one = partition) {
      while ((await followTree(one)) !== "idle");
    },
    public: partitions.public,
  };
}

test.each([
  { name: "a closed", isClosed: true },
  { name: "an open", isClosed: false },
])("whoever may read a part of $name registry sees that part, and no sign of the rest", async ({ isClosed }) => {
  const holder = await createRegistry({ isClosed, hasSecrets: true });
  const twin = await createRegistry({ isClosed, hasSecrets: false });
  async function expectAlike() {
    for (const caller of ["reader", "outsider"] as const) {
      for (const path of PAGES) expect(await holder[caller](path), `${path}, ${caller}`).toBe(await twin[caller](path));
    }
  }
  const search = async (ask: typeof holder.reader, query: string) =>
    JSON.parse((await ask(`/api/v1/search?${query}`)).replace("200 null", ""));
  const found = async (query: string) => (await search(holder.reader, query)).results.map(({ address }) => address);

  if (!isClosed) for (const one of [holder, twin]) await one.follow(one.public);
  await expectAlike();
  for (const path of ["/search?q=big+vpc", "/api/v1/search?q=big+vpc"])
    expect(await holder.reader(path), path).toMatch(/^200 .*big\/vpc\/aws/s);
  expect(await search(holder.outsider, "q=")).toEqual({ results: [], total: 0, complete: true });
  expect(await found("q=big+vpc")).toEqual(["big/vpc/aws"]);

  for (const one of [holder, twin]) await one.follow();
  await expectAlike();
  expect((await found("q=")).sort()).toEqual(READABLE.toSorted());
  expect(await search(holder.reader, "q=cluod")).toMatchObject({ corrected: "cloud", total: 1 });
  expect(await search(holder.everything, "q=secrte")).toMatchObject({ corrected: "secret" });
  expect(await found("q=vpc")).toEqual(["able/vpc/aws", "big/vpc/aws"]);
  const text = async (path: string, ask = holder.reader) => textOf(await ask(path));
  expect(await text("/")).toMatch(/^200 .* 2 providers 4 modules 5 versions 1 signing key .*Recent releases able/);
  expect(await text("/health")).toMatch(/1 package could not be checked\. 1 file .*team-a\/dns\/aws.*team-a\/broken/);
  expect(await text("/namespaces/big")).toMatch(/^200 .* 1 provider 1 module 1 signing key/);
  expect(await text("/namespaces/empty")).toMatch(/^200 .*has no package yet/);
  expect(await holder.reader("/modules")).toMatch(/^302 \/search\?kind=module/);
  expect(await holder.reader("/namespaces/secret")).toBe(
    (await holder.reader("/namespaces/absent")).replaceAll("absent", "secret"),
  );
  // A closed registry takes submissions only from those who may read it all.
  expect((await holder.reader("/search?q=nothing")).includes('href="/submit"')).toBe(!isClosed);

  expect(await text("/", holder.everything)).toMatch(/ 4 providers 217 modules 219 versions 3 signing keys/);
  expect(await text("/health", holder.everything)).toMatch(/215 packages could not be checked.*Packages 221 /);
  expect(await holder.everything("/")).toContain('href="/submit"');
});

test("a package that has left the public tree is not listed while the search index still has it", async () => {
  const data = folderWith(Object.fromEntries([fileOf("acme/vpc/aws", "2024-01-01T00:00:00Z")]));
  const { partition, request } = await registryInProcess({ data });
  while ((await followTree(partition)) !== "idle");
  const naming = () =>
    filterAsync(["/", "/search", "/api/v1/search?q=vpc", "/namespaces/acme"], async (path) =>
      (await (await request(path)).text()).includes("acme/vpc/aws"),
    );
  expect(await naming()).toHaveLength(4);
  rmSync(join(data, pathOf("acme/vpc/aws")));
  await partition.refresh([pathOf("acme/vpc/aws")]);
  expect(await naming()).toEqual([]);
  expect(await (await request("/api/v1/search?q=amce")).json()).toEqual({ results: [], total: 0, complete: true });
});
