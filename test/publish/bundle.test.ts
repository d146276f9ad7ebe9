import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { packTar, unpackTar } from "modern-tar";
import { expect, test } from "vitest";
import { filesOfClone } from "../../node/net/git-source.ts";
import { hostBlock } from "../../registry/client/client-config.ts";
import { newestAllowed } from "../../registry/domain/constraints.ts";
import { createProject, nullProviderBinary, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { canIsolate, ISOLATED } from "../../testkit/isolation.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { providerAssets, zipOf } from "../../testkit/releases.ts";
import { createCertificate, freePort, listenOn } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import { cli, startRegistry } from "./support.ts";

const DEFAULT = "registry.opentofu.org";
const call = (name: string, source: string, version?: string) =>
  `module "${name}" {\n  source = "${source}"\n${version ? `  version = "${version}"\n` : ""}}\n`;
const CREATE_HERE = ["bundle", "create", ".", "--platform", "linux_amd64"];
const isIsolated = canIsolate();

const CLOSE_THE_NETWORK = `
ip link set lo up
echo "links: $(ip -o link | cut -d: -f2 | xargs)"`;
const INSTALL_FROM_THE_BUNDLE = `
set -e
"$NODE" "$PROGRAM" bundle import "$BUNDLE" --data "$DATA"
timeout 300 "$NODE" "$PROGRAM" serve --data "$DATA" --port $PORT --tls-cert "$SSL_CERT_FILE" --tls-key "$KEY" > "$DATA/log" &
trap 'kill $!; wait' EXIT
until grep -q Ready "$DATA/log"; do kill -0 $!; sleep 0.1; done
for way in mirror stand-in; do
  rm -rf .terraform terraform.tfstate
  "$NODE" "$PROGRAM" client-config $way --registry https://127.0.0.1:$PORT > "$TF_CLI_CONFIG_FILE"
  tofu init -no-color -lockfile=readonly
  tofu apply -no-color -auto-approve
done`;

// Where the network cannot be closed, the global set-up says so.
test.skipIf(lacks("tofu", "null-provider"))(
  `a bundle lets init and apply pass ${isIsolated ? "where there is only loopback" : "with its sources gone"}`,
  async () => {
    const { world, server, provider, module } = await startRegistry();
    const signer = createSigner();
    await world.addKey(signer.publicKey(), "opentofu");
    const platforms = [THIS_PLATFORM];
    await provider(
      "hashicorp/null",
      "3.3.0",
      providerAssets({
        repository: "terraform-provider-null",
        version: "3.3.0",
        platforms,
        binary: nullProviderBinary(),
        signer,
      }),
    );
    const repository = world.github.createRepo("acme/terraform-null-leaf");
    repository.commit({
      "modules/deep/main.tf": 'resource "null_resource" "proof" {}\noutput "word" { value = "from the leaf" }',
    });
    repository.tag("v0.1.0");
    await world.ok("add", "acme/terraform-null-leaf");
    const passOn = (name: string) => `output "word" { value = module.${name}.word }\n`;
    for (const version of ["1.0.0", "1.4.0", "1.5.0-rc1", "2.0.0"]) {
      await module("acme/app/null", version, {
        "main.tf": call("inner", "./inner") + passOn("inner"),
        "inner/main.tf": call("leaf", "acme/leaf/null//modules/deep") + passOn("leaf"),
        "examples/main.tf": call("unused", "acme/absent/null"),
      });
    }
    await module("acme/fixture/null", "1.0.0", { "main.tf": "" });
    const project = createProject("tofu", call("local", "./local") + passOn("local"), {
      cliConfig: hostBlock(DEFAULT, server.url),
    });
    folderWith(
      {
        "local/main.tf": call("app", "acme/app/null", "~> 1.0") + passOn("app"),
        "tests/a.tftest.hcl": 'run "a" {\n  module {\n    source = "acme/fixture/null"\n  }\n}\n',
      },
      project.folder,
    );
    const online = await project.init();
    expect(online.code, online.output).toBe(0);
    const lock = project.lockFile();
    await provider(
      "hashicorp/null",
      "3.4.0",
      providerAssets({ repository: "terraform-provider-null", version: "3.4.0", signer }),
    );

    const BUNDLE = join(temporaryFolder(), "bundle.tar");
    const created = await cli([
      "bundle",
      "create",
      project.folder,
      "--platform",
      THIS_PLATFORM,
      "--registry",
      server.url,
      "--output",
      BUNDLE,
    ]);
    expect(created.code, created.output).toBe(0);
    expect(created.text.match(/(?<=Gathered registry\.opentofu\.org\/).*/g)?.sort()).toEqual([
      "acme/app/null 1.4.0",
      "acme/fixture/null 1.0.0",
      "acme/leaf/null 0.1.0",
      `hashicorp/null 3.3.0 (signed by ${signer.fingerprint})`,
    ]);

    await server.stop();
    world.github.resetRequests();
    const wayOut = await listenOn((_, response) => response.writeHead(502).end());
    const { cert, key } = createCertificate();
    const env = {
      ...project.env,
      NODE: process.execPath,
      PROGRAM,
      BUNDLE,
      DATA: temporaryFolder(),
      SSL_CERT_FILE: cert,
      KEY: key,
      PORT: String(await freePort()),
      // Without a network of its own, whatever is not for loopback ends here.
      ...(!isIsolated && { HTTPS_PROXY: wayOut.url, HTTP_PROXY: wayOut.url }),
    };
    const options = { cwd: project.folder, env };
    const closed = isIsolated
      ? await run("unshare", [...ISOLATED, "bash", "-c", CLOSE_THE_NETWORK + INSTALL_FROM_THE_BUNDLE], options)
      : await run("bash", ["-c", INSTALL_FROM_THE_BUNDLE], options);
    expect(closed.code, closed.output).toBe(0);
    if (isIsolated) expect(closed.output).toContain("links: lo\n");
    expect([wayOut.connections(), world.github.requests]).toEqual([0, []]);
    expect(closed.output.match(/1 added[\s\S]*?word = "from the leaf"/g)).toHaveLength(2);
    expect(closed.output).toContain(signer.keyId);
    expect(project.lockFile()).toBe(lock);
  },
);

/** A small registry with an engine, and a way to bundle from it. */
async function smallSource() {
  const registry = await startRegistry();
  const signer = createSigner();
  const release = providerAssets({ repository: "terraform-provider-cloud", version: "1.0.0", signer });
  await registry.world.addKey(signer.publicKey(), "acme");
  await registry.provider("acme/cloud", "1.0.0", release);
  await registry.module("acme/net/aws", "1.0.0", { "main.tf": requireProvider("acme/cloud") });
  const folder = temporaryFolder();
  const bundle = join(folder, "bundle.tar");
  const create = (files: Record<string, string>, ...flags: string[]) =>
    cli([...CREATE_HERE, "--registry", registry.server.url, "--output", bundle, ...flags], {
      cwd: folderWith(files),
      env: { TF_CLI_CONFIG_FILE: join(folder, "absent.tfrc") },
    });
  return { ...registry, signer, release, folder, bundle, create };
}

test("what cannot be gathered is named, and stops nothing else", async () => {
  const { create, bundle, folder, release, provider } = await smallSource();
  await provider(
    "open/keyless",
    "1.0.0",
    providerAssets({ repository: "terraform-provider-keyless", version: "1.0.0" }),
  );
  const elsewhere = await listenOn((_, response) => response.writeHead(404).end());
  const main = [
    requireProvider("open/keyless"),
    call("net", "acme/net/aws"),
    call("raw", "git::https://user:hunter2@example.test/x.git?ref=v1&sshkey=hunter2"),
    call("short", "github.com/acme/repo/sub"),
    call("future", "acme/net/aws", ">= 2"),
    call("third", "other.example.test/acme/net/aws"),
    call("gone", "./gone"),
    'module "computed" {\n  source = var.source\n}\n',
  ].join("");
  const result = await create(
    { "main.tf": `\ufeff${main.replaceAll("\n", "\r\n")}`, "broken.tf": "module {" },
    "--platform",
    "plan9_arm",
    "--registry",
    `other.example.test=${elsewhere.url}`,
  );
  expect(result.code).toBe(1);
  expect(result.output).not.toContain("hunter2");
  expect(result.lines.filter(({ missing }) => missing === true).map(({ msg }) => msg)).toEqual(
    [
      /"computed".*an expression/,
      /"future".*No listed version/,
      /"gone".*no configuration/,
      /"raw".*x\.git\?ref=v1.*no registry/,
      /"short".*no registry/,
      /"third".*is no registry/,
      /cloud 1.0.0 for plan9_arm/,
      /keyless 1.0.0 for plan9_arm/,
      /broken\.tf: line 1/,
    ].map((text) => expect.stringMatching(text)),
  );
  expect(result.lines.at(-1)).toMatchObject({ providers: 2, modules: 1, sha256: sha256(readFileSync(bundle)) });
  expect((await cli(["bundle", "import", bundle])).text).toMatch(
    /keyless 1.0.0 \(unsigned\)[\s\S]*Not in the bundle: The module "raw"[\s\S]*3 are new/,
  );

  const before = readFileSync(bundle);
  const locked = (hash: string) => ({
    "main.tf": "",
    ".terraform.lock.hcl": `provider "${DEFAULT}/acme/cloud" {\n  version = "1.0.0"\n  hashes = ["${hash}"]\n}\n`,
  });
  expect((await create(locked(`zh:${sha256("")}`))).text).toMatch(/match no checksum in[\s\S]*was not written/);
  expect(readFileSync(bundle)).toEqual(before);
  expect(
    (
      await create(
        locked(`zh:${sha256(release["terraform-provider-cloud_1.0.0_linux_amd64.zip"])}`),
        "--platform",
        "darwin_arm64",
      )
    ).text,
  ).toContain("tofu providers lock -platform=darwin_arm64");
  expect(readdirSync(folder)).toEqual(["bundle.tar"]);
});

test("an import changes nothing unless all of the bundle verifies, and can be repeated", async () => {
  const { create, bundle, folder } = await smallSource();
  const configuration = { "main.tf": call("net", "acme/net/aws") };
  const [first, second] = [await create(configuration), await create(configuration)];
  const checksum = first.lines.at(-1).sha256;
  expect(second.lines.at(-1).sha256).toBe(checksum);
  const [index, ...files] = await unpackTar(readFileSync(bundle));
  let copies = 0;
  const saved = (bytes: Uint8Array) => join(folderWith({ [++copies]: bytes }, folder), String(copies));
  /** A well-formed bundle in which one file is replaced. */
  async function replacing(
    pick: (manifest: {
      providers: { zips: { sha256: string }[]; checksums: { sha256: string } }[];
      modules: { sha256: string }[];
    }) => { sha256: string },
    content: Uint8Array,
  ) {
    const manifest = JSON.parse(Buffer.from(index.data ?? []).toString());
    const others = files.filter(({ header }) => !header.name.endsWith(pick(manifest).sha256));
    pick(manifest).sha256 = sha256(content);
    const entry = (name: string, body: Uint8Array) => ({ header: { name, size: body.length }, body });
    return saved(
      await packTar([
        entry("bundle.json", Buffer.from(JSON.stringify(manifest))),
        ...others,
        entry(`files/${sha256(content)}`, content),
      ]),
    );
  }
  const withModule = async (content: Record<string, string>) =>
    replacing(({ modules }) => modules[0], await tarGz(content));
  const flipped = readFileSync(bundle);
  flipped[flipped.lastIndexOf("darwin_arm64.zip")] ^= 1;

  const world = await createWarmWorld();
  const damaged: [string[], RegExp][] = [
    [[saved(flipped)], /does not match its checksum/],
    [[saved(readFileSync(bundle).subarray(0, -2000))], /is damaged/],
    [[saved(await packTar([index, ...files.slice(1)]))], /lacks 1 of its files/],
    [[saved(await packTar([index, { header: { name: "../x", size: 0 } }]))], /not in its manifest/],
    [[saved(zipOf({ a: "" }))], /is no bundle/],
    [
      [await replacing(({ providers }) => providers[0].zips[0], zipOf({ "terraform-provider-cloud": "" }))],
      /SHA256SUMS says/,
    ],
    [
      [await replacing(({ providers }) => providers[0].checksums, Buffer.from(`${sha256("")}  a.zip\n`))],
      /signature.*does not match/,
    ],
    [[await withModule({ "main.tf": "", "../x": "" })], /holds the path/],
    [[await withModule({ "main.tf": "# other" }), "--sha256", checksum], /another bundle or was changed/],
  ];
  for (const [args, reason] of damaged)
    expect(await world.run(["bundle", "import", ...args])).toMatchObject({
      code: 1,
      output: expect.stringMatching(reason),
    });
  const state = readdirSync(join(world.data, ".registry"), { recursive: true, withFileTypes: true });
  const ofEveryState = /^(state\.db|\.gitignore|\.state\.lock$|restrictions\.json$|wal-owner$)/;
  expect(state.filter((entry) => entry.isFile() && !ofEveryState.test(entry.name))).toEqual([]);

  const server = await world.serve();
  expect((await world.ok("bundle", "import", bundle, "--sha256", checksum)).lines.at(-1).added).toBe(2);
  expect(await server.json(`/v1/mirror/${DEFAULT}/acme/cloud/index.json`)).toEqual({ versions: { "1.0.0": {} } });
  expect(
    (await world.ok("bundle", "import", await withModule({ "./main.tf": requireProvider("acme/cloud") }))).lines.at(-1),
  ).toMatchObject({ verified: 2, added: 0 });
  expect((await world.run(["bundle", "import", await withModule({ "main.tf": "# other" })])).output).toContain(
    "with other content",
  );
});

test("the engine crosses only under its pinned key", async () => {
  const signer = createSigner();
  const archive = await tarGz({ tofu: "#!/bin/sh" });
  const [name, sumsName] = ["tofu_1.9.0_linux_amd64.tar.gz", "tofu_1.9.0_SHA256SUMS"];
  const sums = `${sha256(archive)}  ${name}\n`;
  const files: Record<string, string | Uint8Array> = {
    [name]: archive,
    [sumsName]: sums,
    [`${sumsName}.gpgsig`]: signer.sign(sums),
  };
  const versions = [
    { id: "2.0.0-rc1", files: [] },
    { id: "1.9.0", files: Object.keys(files) },
  ];
  Object.assign(files, { "api.json": JSON.stringify({ versions }), "opentofu.asc": signer.publicKey() });
  const source = await listenOn(({ url = "" }, response) => response.end(files[url.split("/").at(-1) ?? ""]));
  const cwd = folderWith({ "main.tf": 'resource "terraform_data" "a" {}' });
  const pin = ["--engine-fingerprint", signer.fingerprint];
  const create = (url: string, ...flags: string[]) =>
    cli([...CREATE_HERE, "--registry", url, "--output", "b", "--engine-version", "latest", ...flags], { cwd });
  expect((await create(source.url)).text).toContain("must have the fingerprint E3E6");
  const checksum = (await create(source.url, ...pin)).lines.at(-1).sha256;
  files[name] = await tarGz({ tofu: "other" });
  expect((await create(source.url, ...pin)).code).toBe(1);

  const world = await createWarmWorld();
  expect((await world.run(["bundle", "import", join(cwd, "b")])).output).toContain("must have the fingerprint E3E6");
  await world.ok("bundle", "import", join(cwd, "b"), "--sha256", checksum, ...pin);
  const server = await world.serve();
  expect(sha256(Buffer.from(await (await server.get(`/engine/v1.9.0/${name}`)).arrayBuffer()))).toBe(sha256(archive));
  expect((await create(server.url, ...pin)).code).toBe(0);
});

test("a clone's links are packed only if they stay inside it", () => {
  const outer = folderWith({ "clone/.git/config": "", "clone/a/main.tf": "", secret: "" });
  for (const [name, target] of Object.entries({
    b: "a",
    "c.tf": "a/main.tf",
    loop: ".",
    out: "../secret",
    git: ".git/config",
    broken: "x",
  }))
    symlinkSync(target, join(outer, "clone", name));
  expect([...filesOfClone(join(outer, "clone")).keys()]).toEqual(["a/main.tf", "b/main.tf", "c.tf"]);
});

test.skipIf(lacks("tofu"))("constraints choose the version that tofu does", async () => {
  const versions = ["0.9.0", "1.0.0", "1.0.5", "1.2.0", "1.10.0", "1.11.0-rc1", "2.0.0", "2.1.0-beta"].map(
    (version) => ({ version }),
  );
  const [os, arch] = THIS_PLATFORM.split("_");
  const archive = await tarGz({ "main.tf": "" });
  const asked = new Map<string, string>();
  const server = await listenOn(({ url = "" }, response) => {
    const [, kind, name, version] = /^\/v1\/(\w+)s\/acme\/(\w+)\/(?:aws\/)?([^/]+)/.exec(url) ?? [];
    if (version === "versions")
      return void response.end(
        JSON.stringify({
          modules: [{ versions }],
          versions: versions.map((entry) => ({ ...entry, platforms: [{ os, arch }] })),
        }),
      );
    if (kind) asked.set(`${kind} ${name}`, version);
    response.writeHead(kind === "provider" ? 404 : 200, { "x-terraform-get": "/a.tar.gz" }).end(kind ? "{}" : archive);
  });
  const bound = fc.tuple(
    fc.constantFrom("", "= ", "!= ", ">", ">= ", "< ", "<= ", "~> ", "~>"),
    fc.constantFrom("1", "1.0", "1.0.0", "1.2", "2", "0.9"),
  );
  const lists = fc.array(
    bound.map((parts) => parts.join("")),
    { minLength: 1, maxLength: 2 },
  );
  const constraints = [
    "~> 1",
    "1.11.0-rc1",
    ">= 2.1.0-alpha",
    ...fc.sample(lists, { seed: 1, numRuns: 30 }).map((list) => list.join(", ")),
  ];
  const providers = constraints
    .map((version, n) => `p${n} = { source = "acme/n${n}", version = "${version}" }`)
    .join("\n");
  for (const [kind, text] of [
    ["module", constraints.map((version, n) => call(`m${n}`, `acme/n${n}/aws`, version)).join("")],
    ["provider", `terraform {\nrequired_providers {\n${providers}\n}\n}`],
  ] as const) {
    await createProject("tofu", text, { cliConfig: hostBlock(DEFAULT, server.url) }).init();
    const ours = constraints.map(
      (constraint) => `${kind} ${constraint}: ${newestAllowed(versions, constraint, kind)?.version}`,
    );
    expect
      .soft(ours)
      .toEqual(constraints.map((constraint, n) => `${kind} ${constraint}: ${asked.get(`${kind} n${n}`)}`));
  }
});
