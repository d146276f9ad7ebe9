import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packTar, unpackTar } from "modern-tar";
import { expect, test } from "vitest";
import { hostBlock } from "../../registry/client/client-config.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { CLIENTS, type Client, createProject, HOST, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer, createCertificate } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { from, openRegistry, requireToken, startSite, tarball, UP } from "../mirror/support.ts";
import { quickWorld } from "../mirror/world.ts";
import { ADMIN_TOKEN, startRegistry } from "../publish/support.ts";
import { TOKEN, type World } from "../support/world.ts";
import { createToken, TOKEN_VARIABLE } from "./support.ts";

const call = (source: string) => `module "${source.split("/").at(-2)}" { source = "${source}" }\n`;

/** Returns the bundle's file, its format, and the addresses that need a token. */
async function bundleOf(world: World, main: string, flags: string[], env = {}) {
  const file = join(temporaryFolder(), "bundle.tar");
  const args = ["bundle", "create", folderWith({ "main.tf": main }), "--platform", THIS_PLATFORM, "--output", file];
  const created = await world.run([...args, ...flags], { env: { HOME: temporaryFolder(), ...env } });
  expect(created.code, created.output).toBe(0);
  const [{ data }] = await unpackTar(readFileSync(file));
  const { format, providers, modules } = JSON.parse(Buffer.from(data).toString());
  const closed = [...providers, ...modules].filter((one) => one.needs_token).map(({ address }) => address);
  return { file, format, closed };
}

test.skipIf(lacks("tofu", "terraform"))(
  "a private package stays private through a second registry and through a bundle, and its readers install it",
  async () => {
    const origin = await startRegistry();
    const signer = createSigner();
    await origin.world.ok("private", "add", "corp");
    await origin.world.addKey(signer.publicKey(), "corp");
    const release = { repository: "terraform-provider-cloud", version: "1.0.0", platforms: [THIS_PLATFORM], signer };
    expect((await origin.provider("corp/cloud", "1.0.0", providerAssets(release))).status).toBe(201);
    for (const address of ["corp/net/aws", "open/vpc/aws"]) await origin.module(address, "1.0.0", { "main.tf": "" });
    const [module, provider] = [call(`${HOST}/corp/net/aws`), requireProvider(`${HOST}/corp/cloud`)];

    const { cert, key } = createCertificate();
    const tls = ["--tls-cert", cert, "--tls-key", key];
    const [mirror, inside] = [await quickWorld(), await quickWorld()];
    const flags = ["--registry", `${HOST}=${origin.server.url}`];
    const bundle = await bundleOf(inside, module + provider + call(`${HOST}/open/vpc/aws`), flags, {
      [TOKEN_VARIABLE]: ADMIN_TOKEN,
    });
    expect(bundle).toMatchObject({ format: 3, closed: ["corp/cloud", "corp/net/aws"] });
    expect((await inside.ok("bundle", "import", bundle.file)).output).toContain("corp/net/aws needs a token here");

    const upstream = ["--upstream", `${HOST}=${origin.server.url}`];
    const servers = await Promise.all([
      mirror.serve([...tls, ...upstream], { env: { [TOKEN_VARIABLE]: ADMIN_TOKEN } }),
      inside.serve(tls),
    ]);
    for (const [position, world] of [mirror, inside].entries()) {
      const { url } = servers[position];
      const token = await createToken(world, "read", "--namespace", "corp");
      const credentials = [HOST, new URL(url).host]
        .map((host) => `credentials "${host}" { token = "${token}" }\n`)
        .join("");
      const asMirror = (await world.ok("client-config", "mirror", "--registry", url, "--upstream", HOST)).stdout;
      const init = (client: Client, main: string, cliConfig: string) =>
        createProject(client, main, { cliConfig, env: { SSL_CERT_FILE: cert } }).init();
      for (const [way, config] of [hostBlock(HOST, url), asMirror].entries()) {
        const client = CLIENTS[(position + way) % 2];
        const installed = await init(client, module + provider, `${config}\n${credentials}`);
        expect(installed.code, installed.output).toBe(0);
        expect((await init(client, way ? provider : module, config)).output).toMatch(/not found/i);
      }
    }
    expect(
      (
        await createProject("tofu", call(`${HOST}/open/vpc/aws`), {
          registryUrl: servers[1].url,
          env: { SSL_CERT_FILE: cert },
        }).init()
      ).code,
    ).toBe(0);
  },
);

test("every credential by which a bundle fetches is recorded, unless the package is given out without it", async () => {
  const [world, site] = [await quickWorld(), await startSite()];
  const { github } = world;
  function repository(name: string, isPrivate: boolean, files = {}) {
    const repo = github.createRepo(`corp/${name}`, { private: isPrivate });
    const commit = repo.commit({ "main.tf": "", ...files });
    repo.tag("v1");
    site.module(`corp/${name}/aws`, "1.0.0", `git::${github.url}/corp/${name}.git?ref=v1`);
    return commit;
  }
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  site.module("corp/listed/aws", "1.0.0", "/a.tgz");
  requireToken(site, "secret");
  repository("open", false);
  const submodule = repository("closed", true);
  const gitmodules = `[submodule "lib"]\n\tpath = lib\n\turl = ${github.url}/corp/closed.git\n`;
  repository("outer", false, { ".gitmodules": gitmodules, lib: { submodule } });
  const calls = (...names: string[]) => names.map((name) => call(`corp/${name}/aws`)).join("");

  const token = { TOFU_REGISTRY_TOKEN: "secret" };
  const plain = ["--registry", site.url];
  expect(await bundleOf(world, calls("open"), plain, token)).toMatchObject({ format: 1, closed: [] });
  expect((await bundleOf(world, calls("listed", "open", "closed", "outer"), plain, token)).closed).toEqual([
    "corp/closed/aws",
    "corp/listed/aws",
    "corp/outer/aws",
  ]);

  const HOME = folderWith({
    ".tofurc": 'credentials "registry.opentofu.org" { token = "secret" }\n',
    ".gitconfig": `[credential]\n\thelper = "!f() { echo username=me; echo password=${TOKEN}; }; f"\n`,
  });
  const named = ["--registry", `registry.opentofu.org=${site.url}`];
  expect(
    (await bundleOf(world, calls("listed", "open", "closed"), named, { HOME, GH_TOKEN: undefined })).closed,
  ).toEqual(["corp/closed/aws", "corp/listed/aws"]);
});

test("an import opens only what --all-public covers, and closes what an earlier release imported", async () => {
  const [world, site] = [await quickWorld(), await startSite()];
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  for (const version of ["1.0.0", "2.0.0"]) site.module("corp/net/aws", version, "/a.tgz");
  requireToken(site, "secret");
  const bundleAt = async (version: string) => {
    const main = `module "net" {\n source = "${UP}/corp/net/aws"\n version = "${version}"\n}\n`;
    return (await bundleOf(world, main, ["--registry", `${UP}=${site.url}`], { TF_TOKEN_up_example_test: "secret" }))
      .file;
  };
  const [first, second] = [await bundleAt("1.0.0"), await bundleAt("2.0.0")];
  const { get, pass } = await openRegistry([], { data: world.data });
  const reader = bearer(await createToken(world, "read", "--namespace", "corp"));
  const status = async (caller?: RequestInit) =>
    (await get(`/v1/mirror/${UP}/modules/corp/net/aws/versions`, caller)).status;
  async function statusAfter(...args: string[]) {
    await world.ok("bundle", "import", ...args);
    return status();
  }

  expect(await statusAfter(first)).toBe(404);
  expect(await status(reader)).toBe(200);
  expect(await statusAfter(first, "--all-public")).toBe(200);
  expect(await statusAfter(first)).toBe(200);

  const file = join(world.data, ".registry/upstreams", UP, "modules/c/corp/net/aws.json");
  const stored = readFileSync(file, "utf8");
  const unrecorded = JSON.stringify({ ...JSON.parse(stored), needs_token: undefined });
  writeFileSync(file, unrecorded);
  expect([await status(), await status(reader)]).toEqual([404, 200]);
  expect(await statusAfter(first)).toBe(404);
  writeFileSync(file, unrecorded);
  expect(await statusAfter(first, "--all-public")).toBe(200);

  const entries = await unpackTar(readFileSync(first));
  const manifest = Buffer.from(entries[0].data).toString();
  const body = Buffer.from(manifest.replace(/"needs_token": ?true,/, "").replace(/"format": ?3/, '"format":1'));
  const earlier = join(temporaryFolder(), "earlier.tar");
  const rest = entries.slice(1).map(({ header, data }) => ({ header, body: data }));
  writeFileSync(earlier, await packTar([{ header: { ...entries[0].header, size: body.length }, body }, ...rest]));
  const fresh = await quickWorld();
  expect((await fresh.ok("bundle", "import", earlier)).output).toContain("An earlier release made this bundle");
  const mirror = await openRegistry(from(site), { data: fresh.data });
  expect((await mirror.get(`/v1/mirror/${UP}/modules/corp/net/aws/versions`)).status).toBe(404);

  expect(await statusAfter(second)).toBe(404);
  expect(await statusAfter(first, "--all-public")).toBe(404);

  await world.ok("private", "add", "corp");
  pass(MINUTE);
  expect([await status(), await status(reader)]).toEqual([404, 200]);
  expect((await get("/v1/modules/corp/net/aws/2.0.0/download", reader)).status).toBe(200);
});
