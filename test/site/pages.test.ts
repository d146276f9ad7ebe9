import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { importedModule, importedProvider, importedVersion } from "../../testkit/trees.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { createSite, textOf } from "./harness.ts";

test("each version has a plain statement of trust, and only one that installs has a snippet", async () => {
  const signer = createSigner();
  const version = (number: string, facts = {}) => ({ ...importedVersion("acme/dns", number), ...facts });
  const site = await createSite({
    "acme/dns": {
      warnings: ["Moved to <elsewhere>."],
      versions: [
        version("1.0.0", { signer: "none" }),
        version("1.1.0"),
        version("1.2.0", { signer: signer.fingerprint, discovered: "2024-03-04T05:06:07Z" }),
        version("1.3.0", { withdrawn: { reason: "It deletes zones." } }),
        version("1.4.0", { signer: "A".repeat(40) }),
        version("2.0.0-rc1+x", { discovered: "not a date" }),
      ],
    },
  });
  site.write("keys/a/acme/provider.asc", signer.publicKey());
  await site.settle();
  for (const [path, statement, constraint] of [
    ["1.0.0", "Countersigned by this registry.", "1.0.0"],
    ["1.1", "Imported, and not yet checked.", "1.1.0"],
    [
      "",
      `Verified against the author's key. Its checksums were signed with key ${signer.fingerprint.slice(-16)}`,
      "~&#62; 1.2",
    ],
    ["1.3.0", "Withdrawn. It deletes zones."],
    ["1.4.0", "Withdrawn. Its signing key AAAAAAAAAAAAAAAA is missing"],
    ["2.0.0-rc1%2Bx", "Imported, and not yet checked.", "2.0.0-rc1+x"],
  ]) {
    const text = await site.text(`/providers/Acme/DNS/${path}`);
    expect(text).toContain(statement);
    expect(/version = &#34;(.*?)&#34;/.exec(text)?.[1]).toBe(constraint);
    expect(text).toContain("Moved to &lt;elsewhere&gt;.");
  }
  expect(await site.text("/providers/acme/dns/versions")).toMatch(
    /1\.2\.0 latest Verified .*? 2024-03-04 5\.0 2 platforms darwin arm64 linux amd64/,
  );
  expect(await site.text("/")).toMatch(
    /1 provider 0 modules 6 versions 1 signing key.*Recent releases acme\/ dns 1\.2\.0 · 2024-03-04/,
  );
});

test("a key that is revoked for its namespace is not shown as active for one provider", async () => {
  const [signer, site] = [createSigner(), await createSite({})];
  site.write("keys/a/acme/dns/provider.asc", signer.publicKey());
  signer.revoke();
  site.write("keys/a/acme/provider.asc", signer.publicKey());
  await site.settle();
  expect((await site.text("/namespaces/acme")).match(/active|revoked/g)).toEqual(["revoked", "revoked"]);
});

test("no page offers what a client would refuse", async () => {
  const site = await createSite(
    { "acme/dns": importedProvider("acme/dns", "1.0.0"), "acme/a.b/aws": importedModule("1.0.0") },
    { unsigned: "as-is" },
  );
  expect(await site.text("/providers/acme/dns")).toMatch(/source = &#34;acme\/dns&#34;.*in place of its default one/);
  const text = await site.text("/modules/acme/a.b/aws");
  expect(text).toContain("No client can install this address");
  expect(text).not.toMatch(/It installs|Use this module/);
});

test("pages and assets are compressed for those who accept it", async () => {
  const site = await createSite({});
  for (const path of ["/", "/assets/site.css", "/assets/site.js", "/providers/acme/none"]) {
    const plain = await site.get(path, { headers: { "accept-encoding": "gzip;q=0" } });
    const packed = await site.get(path, { headers: { "accept-encoding": "br, gzip" } });
    expect(gunzipSync(await packed.arrayBuffer()).toString()).toBe(await plain.text());
    expect(packed.status).toBe(plain.status);
    expect(plain.headers.get("vary")).toBe("accept-encoding");
    expect(Object.fromEntries(packed.headers)).toMatchObject({
      ...Object.fromEntries(plain.headers),
      "content-encoding": "gzip",
    });
  }
});

test("an empty registry explains its first step, with the name that clients reach it by", async () => {
  const site = await createSite({});
  expect(await site.text("/")).toMatch(/This registry is empty.*tofu-registry add OWNER/);
  const behindProxy = await site.get("http://registry.example.com/", { headers: { "x-forwarded-proto": "https" } });
  expect(await behindProxy.text()).toContain("https://registry.example.com/v1/providers/");
});

test("what is missing is a page for a reader and JSON for a client, and no page is for shared caches", async () => {
  const site = await createSite({
    "acme/dns": importedProvider("acme/dns", "1.0.0"),
    "acme/empty/aws": importedModule(),
  });
  const reader = { headers: { accept: "text/html" } };
  const missing = [
    "/nothing",
    "/providers/acme/none",
    "/providers/acme/dns/9.9.9",
    "/providers/acme/dns/1.0.0/x",
    "/providers/%3Cb%3E/%E0",
    "/namespaces/none",
    "/modules/acme/dns",
  ];
  const present = [
    "/",
    "/health",
    "/search/",
    "/namespaces/acme",
    "/modules/acme/empty/aws",
    "/modules/acme/empty/aws/versions",
  ];
  for (const path of [...missing, ...present]) {
    const { status, headers } = await site.get(path, reader);
    expect(status, path).toBe(missing.includes(path) ? 404 : 200);
    expect(headers.get("content-security-policy"), path).toContain("default-src 'none'");
    expect(headers.get("cache-control")).toMatch(/private|no-store/);
  }
  for (const response of [await site.get("/nothing"), await site.get("/v1/providers/acme/none/versions", reader)]) {
    expect((await response.json()).code).toBe("not-found");
  }
});

test("the health page charts sweeps, and names what is failing", async () => {
  const site = await createSite({ "acme/vpc/aws": importedModule("1.0.0"), "acme/broken": { versions: 3 } });
  const { crawlStore } = site.sources.ports;
  const counts = {
    packages: 2,
    skipped: 0,
    visited: 1,
    added: 0,
    withdrawn: 0,
    failed: 0,
    requests: 1,
    restRequests: 0,
    points: 1,
    quota: {},
  };
  await crawlStore.recordSweep({
    ...counts,
    startedAt: 1e12,
    milliseconds: 90_000,
    refused: 4,
    lagMilliseconds: 7_200_000,
  });
  await crawlStore.recordSweep({ ...counts, startedAt: 2e12, milliseconds: 1500, refused: 1 });
  await crawlStore.put([{ address: "acme/vpc/aws", problem: "The repository is gone." }]);
  const html = await (await site.get("/health")).text();
  expect(
    [...(/chart failed.*?<\/svg>/.exec(html)?.[0] ?? "").matchAll(/ height="(\d+)"/g)].map(([, height]) => height),
  ).toEqual(["100", "25"]);
  expect(textOf(html)).toMatch(
    /Last 1\.5 s, at most 1\.5 min.*at most 2 h.*The repository is gone.*providers\/a\/acme\/broken\.json/,
  );
});

test("an uploaded private module has its pages for those with permission, and is nowhere for others", async () => {
  const world = await createWarmWorld({ validate: false });
  world.write(world.pathOf("acme/public/aws"), importedModule("1.0.0"));
  await world.ok("private", "add", "vault");
  const token = async (name: string, ...flags: string[]) =>
    (await world.ok("token", "create", name, ...flags)).stdout.trim();
  const [owner, single, outsider] = await Promise.all([
    token("owner", "--scope", "publish", "--namespace", "vault"),
    token("single", "--scope", "read", "--package", "vault/ledger/aws"),
    token("outsider", "--scope", "read", "--namespace", "acme"),
  ]);
  const server = await world.serve();
  const folder = temporaryFolder();
  writeFileSync(join(folder, "main.tf"), 'variable "combination" {}\n');
  for (const address of ["vault/ledger/aws", "vault/payroll/aws"]) {
    const args = ["publish", "module", folder, "--address", address, "--version", "1.0.0", "--registry", server.url];
    expect((await world.run(args, { env: { TOFU_REGISTRY_TOKEN: owner } })).code).toBe(0);
  }
  const get = (path: string, secret?: string) =>
    server.get(path, { headers: secret ? { authorization: `Bearer ${secret}` } : {} });
  const text = async (path: string, secret?: string) => (await get(path, secret)).text();
  await eventually(async () => expect(await text("/api/v1/search?q=aws", owner)).toContain('"total":3'));

  const page = await text("/modules/vault/ledger/aws", single);
  expect(textOf(page)).toMatch(/private.*Stored by this registry.*needs a token.*combination required/);
  expect(page).not.toContain("github.com");
  for (const path of ["/", "/search", "/api/v1/search?q=vault", "/namespaces/vault"]) {
    expect(await text(path, owner), path).toContain("payroll");
    expect(await text(path, single), path).not.toContain("payroll");
    for (const secret of [outsider, undefined]) expect(await text(path, secret), path).not.toMatch(/payroll|ledger/);
  }
  expect(await text("/search", single)).toContain("ledger");
  const search = (name: string, secret?: string) => text(`/api/v1/search?q=vault/${name}/aws`, secret);
  expect(await search("payroll", owner)).toContain('"address":"vault/payroll/aws"');
  for (const secret of [outsider, undefined]) expect(await search("payroll", secret)).not.toMatch(/payroll|ledger/);
  for (const secret of [single, outsider, undefined]) {
    // A partial match repeats the words that it lacks.
    expect(await search("payroll", secret)).toBe((await search("nowhere", secret)).replaceAll("nowhere", "payroll"));
    const absent = await text("/modules/vault/absent/aws/status", secret);
    expect(await text("/modules/vault/payroll/aws/status", secret)).toBe(absent.replaceAll("absent", "payroll"));
  }
  expect(world.github.requests).toEqual([]);
});
