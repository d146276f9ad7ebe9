import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  CLIENTS,
  createProject,
  HOST,
  nullProviderBinary,
  requireProvider,
  THIS_PLATFORM,
  useModule,
} from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import type { World } from "../support/world.ts";
import { createToken, moduleFolder, TOKEN_VARIABLE } from "./support.ts";

const PROVIDER = requireProvider(`${HOST}/acme/null`);
const MODULE = useModule(`${HOST}/acme/greeting/null`);
const repository = "terraform-provider-null";

async function publishBoth(world: World, url: string, token: string, assets: Record<string, Uint8Array>) {
  const dist = temporaryFolder();
  for (const [name, content] of Object.entries(assets)) writeFileSync(join(dist, name), content);
  const commands = [
    ["provider", dist, "--namespace", "acme"],
    ["module", moduleFolder("for your eyes only"), "--address", "acme/greeting/null", "--version", "1.0.0"],
  ];
  const env = { TOFU_REGISTRY_TOKEN: token };
  for (const result of await Promise.all(
    commands.map((args) => world.run(["publish", ...args, "--registry", url], { env })),
  )) {
    expect(result.code, result.output).toBe(0);
  }
}

async function expectRefused(url: string, token: string | undefined, said: RegExp) {
  const attempts = CLIENTS.flatMap((client) =>
    [PROVIDER, MODULE].map((main) =>
      createProject(client, main, { registryUrl: url, env: { [TOKEN_VARIABLE]: token } }).init(),
    ),
  );
  for (const init of await Promise.all(attempts))
    expect([init.code, init.output]).toEqual([1, expect.stringMatching(said)]);
}

const MISSING = /does not have a provider named|Module not found/;
const UNAUTHORISED = /authentication credentials|401 Unauthorized/;

describe.skipIf(lacks("tofu", "terraform", "null-provider"))("real clients", () => {
  test("install from a private namespace with a token, and find nothing without", async () => {
    const world = await createWarmWorld();
    const signer = createSigner();
    await world.ok("private", "add", "acme");
    await world.addKey(signer.publicKey(), "acme");
    const [server, publisher, reader] = await Promise.all([
      world.serve(),
      createToken(world, "publish", "--namespace", "acme"),
      createToken(world, "read", "--namespace", "other,acme", "--expires", "1h"),
    ]);
    const binary = nullProviderBinary();
    await publishBoth(
      world,
      server.url,
      publisher,
      providerAssets({ repository, version: "3.3.0", platforms: [THIS_PLATFORM], binary, signer }),
    );
    expect(world.snapshot()).toEqual({});

    const main = `${PROVIDER}${MODULE}resource "null_resource" "proof" {}\noutput "said" { value = module.under_test.greeting }`;
    const ways = [
      { env: { [TOKEN_VARIABLE]: reader } },
      { cliConfig: `credentials "${HOST}" { token = "${reader}" }` },
    ];
    for (const [at, client] of CLIENTS.entries()) {
      const project = createProject(client, main, { registryUrl: server.url, ...ways[at] });
      const init = await project.init();
      expect([init.code, init.output]).toEqual([0, expect.stringContaining(signer.keyId)]);
      expect((await project.apply()).output).toMatch(/1 added.*for your eyes only/);
    }
    await expectRefused(server.url, undefined, MISSING);

    await world.ok("token", "revoke", reader);
    await expectRefused(server.url, reader, UNAUTHORISED);
    for (const token of [publisher, reader]) expect(server.output()).not.toContain(token);
  });

  test("install what a closed registry holds and what is published to it, only with a token", async () => {
    const world = await createWarmWorld();
    const crawled = world.github.createRepo("acme/terraform-null-crawled");
    crawled.commit({ "main.tf": "" });
    crawled.tag("v1.0.0");
    await world.ok("add", crawled.fullName, "--keep-archives");
    const before = world.snapshot();
    const [server, token] = await Promise.all([
      world.serve(["--private"]),
      createToken(world, "publish", "--namespace", "acme"),
    ]);
    // With no key, the checksums and their signature are the registry's own routes, which need signed URLs too.
    await publishBoth(
      world,
      server.url,
      token,
      providerAssets({ repository, version: "3.3.0", platforms: [THIS_PLATFORM] }),
    );

    const main = PROVIDER + MODULE + useModule(`${HOST}/acme/crawled/null`).replace("under_test", "crawled");
    const ways = [{ cliConfig: `credentials "${HOST}" { token = "${token}" }` }, { env: { [TOKEN_VARIABLE]: token } }];
    for (const [at, client] of CLIENTS.entries()) {
      const init = await createProject(client, main, { registryUrl: server.url, ...ways[at] }).init();
      expect([init.code, init.output]).toEqual([0, expect.stringContaining("attested by this registry")]);
    }
    await expectRefused(server.url, undefined, UNAUTHORISED);

    // Opening it shows the data tree, and nothing that was published.
    expect(world.snapshot()).toEqual(before);
    await server.stop();
    await world.ok("private", "open");
    const opened = await world.serve();
    expect(await opened.versions("acme/crawled/null")).toEqual(["1.0.0"]);
    expect((await opened.get("/v1/modules/acme/greeting/null/versions")).status).toBe(404);
  });
});
