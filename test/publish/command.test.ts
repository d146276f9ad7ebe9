import { randomBytes } from "node:crypto";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { listenOn } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { ADMIN_TOKEN, cli, startRegistry } from "./support.ts";

const moduleIn = (folder: string, version = "1.0.0") => [
  "module",
  folder,
  "--address",
  "acme/net/aws",
  "--version",
  version,
];

test.skipIf(lacks("tofu", "terraform"))(
  "both clients install a private provider, and one module of a monorepo, as published",
  async () => {
    const { world, server, publish, stateFiles } = await startRegistry();
    const signer = createSigner();
    await world.addKey(signer.publicKey(), "acme");
    await world.ok("private", "add", "acme", "--move");
    const tokenFor = async (scope: string) =>
      (await world.ok("token", "create", scope, "--scope", scope, "--namespace", "acme")).stdout.trim();
    const [env, reader] = [{ TOFU_REGISTRY_TOKEN: await tokenFor("publish") }, await tokenFor("read")];

    const { "terraform-provider-null_3.3.0+b1_manifest.json": manifest, ...assets } = providerAssets({
      repository: "terraform-provider-null",
      version: "3.3.0+b1",
      platforms: [THIS_PLATFORM],
      signer,
    });
    const repository = folderWith({
      ".git/HEAD": "",
      "terraform-registry-manifest.json": manifest,
      "modules/net/main.tf": 'module "names" { source = "../names" }\noutput "name" { value = module.names.name }',
      "modules/net/terraform.tfstate": "{}",
      "modules/names/main.tf": 'output "name" { value = "from the neighbour" }',
    });
    folderWith({ ...assets, "config.yaml": "", "metadata.json": "{}" }, join(repository, "dist"));
    const provider = ["provider", "dist", "--namespace", "acme"];
    const denied = await publish(provider, { cwd: repository, env: { TOFU_REGISTRY_TOKEN: reader } });
    expect(denied).toMatchObject({ code: 1, text: expect.stringMatching(/answered 403.*Sent: TOFU_REGISTRY_TOKEN/) });
    for (const args of [provider, moduleIn("modules/net", "net/v1.0.0")]) {
      for (const outcome of ["published", "unchanged"]) {
        const result = await publish(args, { cwd: repository, env });
        expect(result.code, result.output).toBe(0);
        expect(result.lines.at(-1)).toMatchObject({ outcome, private: true, msg: expect.stringMatching(/is private/) });
      }
    }
    expect(world.snapshot()).toEqual({});
    expect(stateFiles("blobs")).toEqual([]);

    const configuration = requireProvider(`${HOST}/acme/null`) + useModule(`${HOST}/acme/net/aws`);
    for (const client of CLIENTS) {
      const project = createProject(client, configuration, {
        registryUrl: server.url,
        env: { TF_TOKEN_registry_example_test: reader },
      });
      const init = await project.init();
      expect(init.code, init.output).toBe(0);
      expect(init.output).toContain(signer.keyId);
      expect(init.output).toMatch(/under_test\.names in \.terraform\/modules\/under_test\/names/);
    }

    // A proxy may escape a signed URL's path anew.
    const path = `/v1/providers/acme/null/3.3.0+b1/download/${THIS_PLATFORM.replace("_", "/")}`;
    const found = await (await server.get(path, { headers: { authorization: `Bearer ${reader}` } })).json();
    expect(found.download_url).toContain("%2B");
    expect((await server.get(found.download_url.replace("%2B", "+"))).status).toBe(200);
  },
);

test("a large zip goes in parts through a flaky proxy, and no zip goes when the answer is known", async () => {
  const { server, world } = await startRegistry();
  const sizes: number[] = [];
  const proxy = await listenOn((incoming, response) => {
    const { method, headers, url } = incoming;
    if (sizes.push(Number(headers["content-length"])) === 3) return void response.writeHead(503).end();
    incoming.pipe(
      request(server.url + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode ?? 0)),
      ),
    );
  });
  const release = (binary: Uint8Array) =>
    folderWith(
      providerAssets({ repository: "terraform-provider-big", version: "1.0.0", platforms: ["linux_amd64"], binary }),
    );
  const publish = (folder: string) =>
    cli(["publish", "provider", folder, "--namespace", "acme", "--registry", proxy.url], {
      env: { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN },
    });
  const dist = release(randomBytes(17 * 2 ** 20));
  expect((await publish(dist)).text).toContain("Published acme/big 1.0.0. The package is public.");
  expect(Math.max(...sizes)).toBe(16 * 2 ** 20);
  expect(world.file("acme/big").versions[0].targets[0].size).toBeGreaterThan(17 * 2 ** 20);
  const sent = sizes.length;
  expect((await publish(dist)).text).toContain("already published");
  expect(await publish(release(randomBytes(100_000)))).toMatchObject({ code: 1, text: expect.stringContaining("409") });
  expect(Math.max(...sizes.slice(sent))).toBeLessThan(2000);
});

test("a GitHub Actions job fetches its own token", async () => {
  let target = "";
  const front = await listenOn((incoming, response) => {
    const { method, headers, url } = incoming;
    incoming.pipe(
      request(target + url, { method, headers }, (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 0))),
    );
  });
  const { world, server } = await startRegistry(["--public-url", front.url]);
  target = server.url;
  const repository = world.github.createRepo("acme/infra");
  await world.ok(
    "trust",
    "add",
    "github-actions",
    "--project",
    "acme/infra",
    "--scope",
    "publish",
    "--package",
    "acme/net/aws",
  );
  const runner = await listenOn(async ({ url = "", headers }, response) => {
    const query = new URL(url, runner.url).searchParams;
    if (headers.authorization !== "Bearer runner" || !query.has("api-version"))
      return void response.writeHead(401).end();
    response.end(JSON.stringify({ value: await world.github.actionsToken(repository, query.get("audience") ?? "") }));
  });
  const job = {
    GITHUB_ACTIONS: "true",
    GITHUB_SERVER_URL: "https://git.example.test",
    GITHUB_REPOSITORY: "acme/infra",
  };
  const args = ["publish", ...moduleIn(folderWith({ "main.tf": "" })), "--registry", front.url];
  expect((await cli(args, { env: job })).text).toContain("id-token: write");
  const env = {
    ...job,
    ACTIONS_ID_TOKEN_REQUEST_URL: `${runner.url}/token?api-version=2.0`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: "runner",
  };
  const result = await cli(args, { env });
  expect(result.code, result.output).toBe(0);
  expect((await server.json("/v1/modules/acme/net/aws/versions")).modules[0].source).toBe(
    "https://git.example.test/acme/infra",
  );
  const elsewhere = args.with(args.indexOf("--address") + 1, "acme/other/aws");
  expect((await cli(elsewhere, { env })).text).toMatch(/403.*this job's OIDC token/);
});

test("what stands between publish and the registry is named, and the token follows no redirect", async () => {
  const folder = folderWith({ "main.tf": "" });
  let requests = 0;
  const server = await listenOn(({ url = "" }, response) => {
    requests++;
    const status = Number(url.split("/")[1]);
    response.writeHead(status, status === 308 ? { location: `${server.url}/200/api/v1/x` } : {}).end("<html>");
  });
  const publish = (path: string, token: string, ...flags: string[]) =>
    cli(["publish", ...moduleIn(folder), "--registry", server.url + path, ...flags], {
      env: { TOFU_REGISTRY_TOKEN: token },
    });
  const results = await Promise.all([
    publish("/413", "t"),
    publish("/308", "t"),
    publish("/200", "t"),
    publish("/200", "se\ncret"),
  ]);
  expect(results.map(({ code, text }) => `${code} ${text.split("\n").at(-1)}`)).toEqual([
    expect.stringMatching(/^1 .*client_max_body_size/),
    expect.stringMatching(/^1 .*redirects to .*\/200\. Give the final URL/),
    expect.stringMatching(/^1 .*URL of a running tofu-registry/),
    expect.stringMatching(/^1 (?!.*cret).*line breaks/),
  ]);
  expect(await publish("/200", "", "--dry-run")).toMatchObject({
    code: 0,
    lines: expect.arrayContaining([{ path: "main.tf", size: 0 }]),
  });
  expect(requests).toBe(3);
});
