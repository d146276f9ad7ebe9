import { describe, expect, test } from "vitest";
import { ALIAS_TABLE_PATH } from "../../registry/domain/alias-table.ts";
import { DAY } from "../../registry/domain/time.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { validateTree } from "../../registry/validate/validate-tree.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { importedModule, importedProvider, importedVersion } from "../../testkit/trees.ts";
import { createQuickWorld } from "./in-process.ts";

const CLOUD = "providers/a/acme/cloud.json";
const VPC = "modules/a/acme/vpc/aws.json";
const cloud = (fields: object) => ({
  versions: [importedVersion("acme/cloud", "2.0.0"), { ...importedVersion("acme/cloud", "1.0.0"), ...fields }],
});
const part = (header: object = {}, entry: object = {}) => ({
  repository: "https://git.example.test:8443/group/sub/all",
  repository_host: "git.example.test:8443",
  repository_kind: "gitlab",
  directory: "modules/vpc",
  tag_prefix: "vpc-",
  ...header,
  versions: [{ version: "v1.0.0", tag: "vpc-v1.0.0", directory: "modules/vpc", ...entry }],
});
const CLEAN = { [CLOUD]: cloud({}), [VPC]: importedModule("v1.1", "1.0.0+b1") };

async function worldWith(files: Record<string, string | Uint8Array | object>) {
  const world = await createQuickWorld();
  for (const [path, content] of Object.entries({ ...CLEAN, ...files })) world.write(path, content);
  return world;
}

async function findingsIn(files: Parameters<typeof worldWith>[0]) {
  const { data } = await worldWith(files);
  const { findings } = await validateTree({ tree: createFileTree(data), clock: Date });
  for (const { message, remedy } of findings)
    expect([message, remedy]).toEqual([expect.stringMatching(/\.$/), expect.stringMatching(/\w{3}/)]);
  return findings;
}

const summaryOf = (findings: { severity: string; code: string; path: string; place: string }[]) =>
  findings.map(({ severity, code, path, place }) => `${severity} ${code} ${path} ${place}`.trim());

const [target] = importedVersion("acme/cloud", "1.0.0").targets;

test.each<[string, Parameters<typeof worldWith>[0], ...string[]]>([
  ["nothing in a clean tree", {}],
  [
    "nothing in files from Windows",
    {
      [CLOUD]: `\ufeff${JSON.stringify(cloud({}), null, 4).replaceAll("\n", "\r\n")}`,
      [VPC]: `\ufeff${JSON.stringify(CLEAN[VPC])}`,
    },
  ],
  ["UTF-16", { [VPC]: Buffer.from(`\ufeff${JSON.stringify(CLEAN[VPC])}`, "utf16le") }, `error not-utf8 ${VPC}`],
  [
    "a file one folder too deep",
    { "providers/a/acme/acme/deep.json": cloud({}) },
    "error misplaced-file providers/a/acme/acme/deep.json",
  ],
  [
    "a misplaced copy",
    { "modules/b/acme/vpc/aws.json": CLEAN[VPC] },
    "warning misplaced-file modules/b/acme/vpc/aws.json",
  ],
  ["nothing in a monorepo's module on another host", { [VPC]: part() }],
  [
    "a host that is not the repository's",
    { [VPC]: part({ repository_host: "gitlab.example.test" }) },
    `error host-mismatch ${VPC} repository_host`,
  ],
  [
    "a host without a repository",
    { [VPC]: part({ repository: undefined }) },
    `error host-mismatch ${VPC} repository_host`,
  ],
  [
    "a directory outside the repository",
    { [VPC]: part({ directory: "../vpc" }) },
    `error invalid-file ${VPC} directory`,
  ],
  ["a pattern for a prefix", { [VPC]: part({ tag_prefix: "vpc-*" }) }, `error invalid-file ${VPC} tag_prefix`],
  ["another version's tag", { [VPC]: part({}, { tag: "vpc-v2.0.0" }) }, `warning tag-mismatch ${VPC} versions[0].tag`],
  [
    "a copy that is served from another folder",
    { [VPC]: part({}, { kept: `sha256:${"0".repeat(64)}`, kept_root: "top" }) },
    `error directory-mismatch ${VPC} versions[0].kept_root`,
  ],
  [
    "an entry that counts on the file's prefix",
    { [VPC]: part({}, { tag: undefined }) },
    `warning incomplete-entry ${VPC} versions[0]`,
  ],
  [
    "a provider's tag prefix",
    { [CLOUD]: { ...cloud({}), tag_prefix: "a-" } },
    `warning unknown-field ${CLOUD} tag_prefix`,
  ],
  ["a stray file", { "providers/a/acme/cloud.json.orig": "" }, "warning stray-file providers/a/acme/cloud.json.orig"],
  ["upper case", { "modules/A/Acme/DNS/aws.JSON": CLEAN[VPC] }, "warning upper-case-path modules/A/Acme/DNS/aws.JSON"],
  ["two spellings of a path", { "providers/a/acme/Cloud.json": cloud({}) }, `error shadowed-file ${CLOUD}`],
  [
    "a name that clients refuse",
    { "modules/a/acme/a.b/aws.json": CLEAN[VPC] },
    "error unaddressable modules/a/acme/a.b/aws.json",
  ],
  ["broken JSON", { [VPC]: '{"versions": [,]}' }, `error invalid-json ${VPC}`],
  ["JSON of another shape", { [VPC]: "[]" }, `error invalid-file ${VPC}`],
  ["deep nesting", { [VPC]: `{"versions":[],"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}` }, `error invalid-file ${VPC}`],
  [
    "a repeated field",
    { [VPC]: '{"versions": [], "versions": [{"version": "1.0.0"}]}' },
    `error repeated-field ${VPC} versions`,
  ],
  [
    "Latin-1",
    { [VPC]: Buffer.from(JSON.stringify({ ...CLEAN[VPC], warnings: ["été"] }), "latin1") },
    `error not-utf8 ${VPC}`,
  ],
  ["no versions", { [VPC]: importedModule() }, `warning no-versions ${VPC} versions`],
  [
    "a duplicate after an invalid entry",
    { [VPC]: importedModule("latest", "v1.0.0", "1.0.0") },
    `error invalid-entry ${VPC} versions[0].version`,
    `warning duplicate-version ${VPC} versions[1]`,
  ],
  [
    "an old protocol",
    { [CLOUD]: cloud({ protocols: ["1.0"] }) },
    `error obsolete-protocol ${CLOUD} versions[1].protocols`,
  ],
  [
    "upper case at the top",
    { "Aliases.JSON": { providers: { "old/cloud": "acme/none" } } },
    'error dangling-alias Aliases.JSON providers["old/cloud"]',
    "warning upper-case-path Aliases.JSON",
  ],
  ["a wrong header", { [VPC]: { repository: "acme/vpc", versions: [] } }, `error invalid-file ${VPC} repository`],
  [
    "a misspelled field",
    { [VPC]: { ...importedModule("1.0.0"), Warning: ["Old."], team: "net" } },
    `warning unknown-field ${VPC} Warning`,
  ],
  ["version zero", { [CLOUD]: cloud({ version: "0.0" }) }, `error zero-version ${CLOUD} versions[1].version`],
  ["nothing in a withdrawn version", { [CLOUD]: cloud({ protocols: ["1.0"], withdrawn: { reason: "Old." } }) }],
  ["no platform", { [CLOUD]: cloud({ targets: [] }) }, `error no-targets ${CLOUD} versions[1].targets`],
  [
    "a platform twice",
    { [CLOUD]: cloud({ targets: [target, target] }) },
    `warning duplicate-target ${CLOUD} versions[1].targets[0]`,
  ],
  [
    "a short checksum",
    { [CLOUD]: cloud({ targets: [{ ...target, shasum: "ab" }] }) },
    `error invalid-entry ${CLOUD} versions[1].targets[0].shasum`,
  ],
  [
    "a signer with no key",
    { [CLOUD]: { versions: cloud({ signer: "A".repeat(40) }).versions.slice(1) } },
    `error withheld-version ${CLOUD} versions[0]`,
  ],
  [
    "an unreadable key",
    { "keys/a/acme/a.asc": "oops" },
    "error invalid-key keys/a/acme/a.asc",
    `error withheld-version ${CLOUD} versions[0]`,
  ],
  [
    "an alias to nowhere",
    { "aliases.json": { providers: { "old/cloud": "acme/gone" } } },
    'error dangling-alias aliases.json providers["old/cloud"]',
  ],
  [
    "a misspelled blacklist",
    {
      "versions_blacklist.json": {
        provider: [],
        modules: [{ namespace: "acme", name: "vcp", target_system: "aws", version: "1.1" }],
      },
    },
    'warning unknown-field versions_blacklist.json ["provider"]',
    "warning unknown-package versions_blacklist.json modules",
  ],
  [
    "an address in a blacklist's name",
    { "versions_blacklist.json": { providers: [{ namespace: "acme", name: "acme/cloud", version: "1.0.0" }] } },
    "error invalid-entry versions_blacklist.json providers[0].name",
  ],
  [
    "an invalid namespace file",
    { "namespaces/a/acme.json": { keys: [{}] } },
    "error invalid-file namespaces/a/acme.json keys[0].fingerprint",
  ],
])("finds %s", async (_, files, ...expected) => {
  expect(summaryOf(await findingsIn(files))).toEqual(expected);
});

test("tells a misplaced key that is missed from a spare copy, and an expired key from a renewed one", async () => {
  const signer = createSigner({ createdAt: new Date(Date.now() - 40 * DAY), expires: "10d" });
  const expired = signer.publicKey();
  const misplaced = "keys/a/acme/terraform-provider-cloud/provider.asc";
  const [missed] = await findingsIn({ [misplaced]: expired });
  expect(missed).toMatchObject({
    severity: "error",
    code: "misplaced-key",
    remedy: expect.stringContaining("--provider cloud"),
  });
  expect(summaryOf(await findingsIn({ [misplaced]: expired, "keys/a/acme/old.asc": expired }))).toEqual([
    `warning expired-key keys/a/acme/old.asc key ${signer.keyId}`,
    `warning misplaced-key ${misplaced}`,
    `warning expired-key ${misplaced} key ${signer.keyId}`,
  ]);
  signer.setExpiry("never");
  expect(await findingsIn({ "keys/a/acme/old.asc": expired, "keys/a/acme/new.asc": signer.publicKey() })).toEqual([]);

  const [secret] = await findingsIn({ "keys/b/bob/key.asc": signer.privateKey() });
  expect(secret).toMatchObject({ code: "invalid-key", message: expect.stringContaining("private key") });
});

describe("the command", () => {
  test("names file, line and remedy, fails only on errors, and writes nothing", async () => {
    const world = await worldWith({ [VPC]: importedModule("v1.0.0", "1.0.0") });
    expect((await world.ok("validate")).lines).toMatchObject([
      { level: "WARN", path: VPC, line: 3, place: "versions[0]", remedy: "Remove this entry." },
      { level: "INFO", files: 2, errors: 0, warnings: 1 },
    ]);
    world.write(CLOUD, '{\r\n  "versions": [\r\n    {} {}\r\n]}');
    const result = await world.runBuilt(["validate", "--json"]);
    expect(result.code).toBe(1);
    expect(JSON.parse(result.stdout)).toMatchObject({
      errors: 1,
      warnings: 1,
      findings: [{ path: CLOUD, line: 3 }, { path: VPC }],
    });
    expect(world.exists(".registry")).toBe(false);
    expect(await world.run(["validate", "--data", "providers"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--data"),
    });
  });

  test("checks single files with the public registry's verdicts", async () => {
    const world = await worldWith({
      "old.json": cloud({ protocols: ["4.0"] }),
      "empty file.json": importedModule(),
      "cut.json": "{",
    });
    expect((await world.ok("validate", "provider", `${CLOUD} old.json`)).lines).toMatchObject([
      { level: "WARN", path: "old.json" },
    ]);
    const result = await world.run(["validate", "module", "empty file.json", `cut.json ${VPC} missing.json`]);
    expect(result).toMatchObject({ code: 1, stderr: "" });
    expect(result.lines.map(({ level, type, path }) => [level, type, path])).toEqual([
      ["ERROR", "validation", "empty file.json"],
      ["ERROR", "parsing", "cut.json"],
      ["ERROR", "parsing", "missing.json"],
    ]);
    expect((await world.run(["validate", "provider", VPC])).code).toBe(1);
  });
});

describe("aliases import", () => {
  const TABLE = [
    "\ufeffpackage provider",
    'var note = `see https://example.com/*\n"default/terraform-provider-raw": "acme/terraform-provider-cloud",\n`',
    "var Moved = map[string]string{",
    '\t"default/terraform-provider-cloud":  "Acme/terraform-provider-Cloud", // was "old/terraform-provider-cloud"',
    '\t"Former/terraform-provider-sky": "acme/terraform-provider-cloud",',
    '\t// "default/terraform-provider-gone": "acme/terraform-provider-gone",',
    '\t/*\n\t"default/terraform-provider-off": "acme/terraform-provider-off",\n\t*/',
    "}",
  ].join("\r\n");
  const IMPORTED = { "former/sky": "acme/cloud", "hashicorp/cloud": "acme/cloud", "opentofu/cloud": "acme/cloud" };

  test("is suggested until it has run, and keeps the operator's own aliases", async () => {
    const world = await worldWith({
      [ALIAS_TABLE_PATH]: TABLE,
      "providers/o/own/dns.json": importedProvider("own/dns", "1.0.0"),
    });
    expect((await world.run(["validate"])).stdout).toContain(`aliases import ${ALIAS_TABLE_PATH}`);
    await world.ok("aliases", "import", ALIAS_TABLE_PATH);
    const file = () => JSON.parse(world.snapshot()["aliases.json"]);
    expect(file()).toEqual({ owners: { hashicorp: "opentofu" }, providers: IMPORTED });
    expect((await world.ok("validate")).lines).toMatchObject([{ errors: 0, warnings: 0 }]);

    world.write("aliases.json", { owners: {}, providers: { "old/dns": "own/dns", "Former/Sky": "own/dns" } });
    expect((await world.ok("aliases", "import", ALIAS_TABLE_PATH)).lines).toMatchObject([{ total: 3, changed: 3 }]);
    expect(file()).toEqual({ owners: {}, providers: { "old/dns": "own/dns", ...IMPORTED } });
  });

  test("writes nothing from a wrong file or a faulty table", async () => {
    const world = await worldWith({
      "main.go": "package main",
      "bad.go": TABLE.replace("Former/terraform-provider-", "Former/"),
    });
    expect(await world.run(["aliases", "import", "main.go"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("overrides.go"),
    });
    expect(await world.run(["aliases", "import", "bad.go"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("line 7"),
    });
    expect(world.exists("aliases.json")).toBe(false);
  });
});
