import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readBlacklist, salvageBans } from "../../registry/domain/blacklist.ts";
import { keptHashesIn } from "../../registry/domain/kept-files.ts";
import { readProviderFile } from "../../registry/domain/package-file.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule, importedProvider, importedVersion } from "../../testkit/trees.ts";
import { createToken } from "../access/support.ts";
import { textOf } from "../site/harness.ts";
import { createWarmWorld } from "../support/warm.ts";

const signer = createSigner();
const ban = (version: string) => ({ namespace: "acme", name: "vpc", target_system: "aws", version });

test("a crawl leaves a file that is not UTF-8 as it is, and writes no second spelling into another", async () => {
  const world = await createWarmWorld();
  for (const name of ["latin", "capitals"]) {
    const repo = world.github.createRepo(`acme/terraform-aws-${name}`);
    repo.commit({ "main.tf": "" });
    for (const tag of ["v1.0.0", "v1.1.0"]) repo.tag(tag);
  }
  const latin = Buffer.from('{"warnings": ["Déprécié"], "versions": []}', "latin1");
  world.write(world.pathOf("acme/latin/aws"), latin);
  const withdrawn = { Version: "v1.0.0", Withdrawn: { Reason: "Old." } };
  world.write(world.pathOf("acme/capitals/aws"), { Team: "net", Warnings: "Moved.", Versions: [withdrawn] });

  expect((await world.run(["crawl"])).output).toContain("latin/aws.json: The text is not valid UTF-8");
  expect(readFileSync(join(world.data, world.pathOf("acme/latin/aws")))).toEqual(latin);
  const file = world.file("acme/capitals/aws");
  expect(Object.keys(file).filter((field) => /[A-Z]/.test(field))).toEqual(["Team"]);
  expect(file).toMatchObject({
    warnings: ["Moved."],
    versions: [{ version: "v1.1.0" }, { version: "v1.0.0", withdrawn: { reason: "Old." } }],
  });
});

test("what has one meaning is read, a flaw costs only what depends on it, and health names the rest", async () => {
  const world = await createWarmWorld();
  const namespaces = {
    quoted: { owner_id: "12345", watch_all: "True", keys: null },
    wrong: { owner_id: "octocat" },
    revoked: { Keys: [{ Fingerprint: signer.fingerprint.toLowerCase().replace(/.{4}/g, "$& "), Status: "Revoked" }] },
    misspelled: { key: [] },
  };
  for (const [name, file] of Object.entries(namespaces)) {
    world.write(`namespaces/${name[0]}/${name}.json`, file);
    world.write(`keys/${name[0]}/${name}/provider.asc`, signer.publicKey());
    world.write(world.pathOf(`${name}/cloud`), importedProvider(`${name}/cloud`, "1.0.0"));
  }
  world.write("aliases.json", { Providers: { "old/cloud": "quoted/cloud" }, onwers: {} });
  const vpc = importedModule("4.0.0", "3.0.0", "2.0.0", "1.0.0");
  world.write(world.pathOf("acme/vpc/aws"), { repository_id: "none", warning: ["Old."], ...vpc });
  world.write(world.pathOf("acme/moved/aws"), { repository: "github.com/acme/other", ...vpc });
  world.write("versions_blacklist.json", { Modules: [ban("4.0.0")], modules: [ban("3.0.0")], module: [ban("2.0.0")] });
  const server = await world.serve();

  for (const name of ["quoted", "wrong", "old"]) expect(await server.versions(`${name}/cloud`)).toEqual(["1.0.0"]);
  expect(await server.versions("revoked/cloud")).toEqual([]);
  expect(await server.versions("acme/vpc/aws")).toEqual(["2.0.0", "1.0.0"]);
  // Without its `repository`, clients would clone another one.
  const moved = await server.get("/v1/modules/acme/moved/aws/1.0.0/download");
  expect([moved.status, await moved.text()]).toEqual([422, expect.stringContaining("repository: must be an http")]);
  expect(await (await server.get("/modules/acme/moved/aws")).text()).toContain("repository: must be an http");

  const { invalid_files } = JSON.parse((await world.ok("status")).stdout);
  const problems = invalid_files.map(({ path, problem }: Record<string, string>) => `${path}: ${problem}`);
  expect(problems).toEqual(
    [
      /^aliases.json: .*"onwers" has no effect, and may be meant as "owners"/,
      /^modules\/a\/acme\/moved/,
      /^modules\/a\/acme\/vpc.*repository_id: .*expected number.*"warning" has no effect/,
      /^namespaces\/m\/.*"key" has no effect/,
      /^namespaces\/w\/.*owner_id: .*expected number/,
      /^versions_blacklist.json: .*"module" has no effect, and may be meant as "modules"/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(await (await server.get("/health")).text()).toContain("&quot;module&quot; has no effect");
});

test("a list that is given twice is named, since only the last counts", async () => {
  const world = await createWarmWorld();
  world.write("versions_blacklist.json", `{"modules": [${JSON.stringify(ban("1.0.0"))}],\n"modules": []}`);
  expect((await world.ok("status")).stdout).toMatch(/line 2: \\"modules\\" appears twice/);
});

test("a misspelled field in a version's entry is named", async () => {
  const world = await createWarmWorld();
  const entries = [{ withdraw: { reason: "Old." } }, { Withdrawn: { reason: "Old." }, team: "net" }];
  world.write(world.pathOf("acme/vpc/aws"), { versions: entries.map((one, at) => ({ version: `1.${at}.0`, ...one })) });
  const { invalid_files } = JSON.parse((await world.ok("status")).stdout);
  expect(invalid_files).toMatchObject([
    { problem: 'Entries are left out: "withdraw" has no effect, and may be meant as "withdrawn".' },
  ]);
});

test("so is one that would list a version unreviewed, or deprecate them all", async () => {
  const world = await createWarmWorld();
  world.write(world.pathOf("acme/vpc/aws"), {
    deprecations: [{ version: "< 2", reason: "Old." }],
    versions: [{ version: "2.0.0", aproval: { state: "pending" } }],
  });
  world.write(world.pathOf("acme/sound/aws"), { deprecations: [{ Versions: "< 2", reason: "Old." }], versions: [] });
  const { invalid_files } = JSON.parse((await world.ok("status")).stdout);
  expect(invalid_files).toMatchObject([{ problem: expect.stringMatching(/meant as "versions".*meant as "approval"/) }]);
});

test("no answer about a file that cannot be opened has its path on the server", async () => {
  const world = await createWarmWorld();
  world.write(world.pathOf("acme/vpc/other"), { versions: [] });
  symlinkSync("nowhere", join(world.data, world.pathOf("acme/vpc/aws")));
  const server = await world.serve();
  for (const path of ["/v1/modules/acme/vpc/aws/versions", "/api/v1/modules/acme/vpc/aws/status", "/health"]) {
    const text = await (await server.get(path)).text();
    expect(text).not.toContain(world.data);
    expect(text).toContain("ENOENT");
  }
});

test("an unreadable key has its cause in `key list`, `status` and on the page", async () => {
  const world = await createWarmWorld();
  world.write("keys/a/acme/provider.asc", signer.publicKey());
  world.write("namespaces/a/acme.json", { keys: [{ fingerprint: "1234", status: "revoked" }] });
  world.write("keys/b/bob/provider.asc", signer.privateKey());
  const server = await world.serve();
  const causes = { acme: "namespaces/a/acme.json: keys[0].fingerprint: must be", bob: "private key" };
  for (const [namespace, cause] of Object.entries(causes)) {
    world.watch(`${namespace}/cloud`);
    expect((await world.ok("key", "list", "--namespace", namespace)).stdout).toContain(cause);
    expect((await world.ok("status", `${namespace}/cloud`)).stdout).toContain(cause);
    expect(textOf(await (await server.get(`/namespaces/${namespace}`)).text())).toContain(cause);
  }
});

test("an invalid private file is explained to its readers alone, and no public namesake answers them", async () => {
  const world = await createWarmWorld();
  await world.ok("private", "add", "secret");
  for (const address of ["secret/vpc/aws", "acme/vpc/aws", "acme/twin/aws"])
    world.write(`.registry/private/tree/${world.pathOf(address)}`, "{");
  world.write(world.pathOf("secret/stray/aws"), "{");
  world.write(world.pathOf("acme/twin/aws"), importedModule("1.0.0"));
  const token = await createToken(world, "read");
  const server = await world.serve();
  const ask = async (address: string, init?: RequestInit) => {
    const response = await server.get(`/v1/modules/${address}/versions`, init);
    return `${response.status} ${(await response.text()).replaceAll(address, "ADDRESS")}`;
  };
  for (const address of ["secret/vpc/aws", "acme/vpc/aws", "acme/twin/aws"])
    expect(await ask(address, bearer(token))).toMatch(/^422 .*Not valid JSON/);
  for (const address of ["secret/vpc/aws", "acme/vpc/aws", "secret/stray/aws"])
    expect(await ask(address, { headers: { "x-terraform-version": "1" } })).toBe(await ask("acme/none/aws"));
});

test("a file reads the same in any letter case, and with its numbers and booleans quoted", () => {
  const version = importedVersion("acme/cloud", "1.0.0");
  const targets = version.targets.map((target) => ({ ...target, size: 7, kept: `sha256:${target.shasum}` }));
  const entry = { ...version, targets, needs_countersignature: false, withdrawn: { reason: "Old." } };
  const file = { owner_id: 12345, published: true, replaced_by: { repository_id: 1 }, versions: [entry] };
  const blacklist = { modules: [{ ...ban("1.0.0"), reason: "Bad." }] };
  fc.assert(
    fc.property(fc.infiniteStream(fc.boolean()), (coin) => {
      const respelled = (value: object) =>
        JSON.stringify(value, (_, part) =>
          /number|boolean/.test(typeof part) && coin.next().value ? `${part}` : part,
        ).replace(/"\w+":/g, (name) => name.replace(/\w/g, (sign) => (coin.next().value ? sign.toUpperCase() : sign)));
      expect(readProviderFile(JSON.parse(respelled(file)))).toEqual(readProviderFile(file));
      expect(keptHashesIn(Buffer.from(respelled(file)))).toHaveLength(2);
      expect(salvageBans(Buffer.from(`${respelled(blacklist)},`), {})).toEqual(readBlacklist(blacklist).blacklist);
    }),
    { seed: 14, numRuns: 200 },
  );
});
