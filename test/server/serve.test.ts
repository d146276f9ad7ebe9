import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer, get, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { listenOnLoopback } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { importedProvider } from "../../testkit/trees.ts";
import { createWorld, eventually } from "../support/world.ts";

const DOWNLOAD = "/v1/providers/acme/cloud/1.0.0/download/linux/amd64";

test("SIGTERM lets a download finish, then exits with 0", async () => {
  const world = await createWorld();
  const content = randomBytes(30_000_000);
  const checksum = sha256(content);
  world.write(`.registry/blobs/sha256/${checksum.slice(0, 2)}/${checksum}`, content);
  const server = await world.serve();
  const [response] = (await once(get(`${server.url}/v1/files/${checksum}/big.zip`), "response")) as [IncomingMessage];

  const stopped = server.stop();
  await eventually(() => expect(server.get("/healthz")).rejects.toThrow());
  expect(server.child.exitCode).toBeNull();
  const hash = createHash("sha256");
  for await (const chunk of response) hash.update(chunk);
  expect(hash.digest("hex")).toBe(checksum);
  expect((await stopped).code).toBe(0);
});

test("the state is private, the registry's key lasts, and nothing is fetched unless asked for", async () => {
  const world = await createWorld();
  world.write(world.pathOf("acme/cloud"), importedProvider("acme/cloud", "1.0.0"));
  const first = await world.serve();
  const { signing_keys } = await first.json(DOWNLOAD);
  const { output } = await first.stop();
  expect((await (await world.serve()).json(DOWNLOAD)).signing_keys).toEqual(signing_keys);

  const state = join(world.data, ".registry");
  expect(statSync(state).mode & 0o777).toBe(0o700);
  expect(statSync(join(state, "signing-key.asc")).mode & 0o777).toBe(0o600);
  expect(readFileSync(join(state, ".gitignore"), "utf8")).toBe("*\n");
  expect(output).not.toContain("PRIVATE KEY");
  expect(world.github.requests).toEqual([]);
});

test("flags can come from the environment, and a named key countersigns", async () => {
  const world = await createWorld();
  const signer = createSigner();
  world.write(world.pathOf("acme/cloud"), importedProvider("acme/cloud", "1.0.0"));
  world.write("registry-key.asc", signer.privateKey());
  const env = {
    TOFU_REGISTRY_PUBLIC_URL: "https://registry.example.test/",
    TOFU_REGISTRY_SIGNING_KEY: "registry-key.asc",
    TOFU_REGISTRY_UNSIGNED: "hide",
    TOFU_REGISTRY_KEEP_ARCHIVES: "false",
    TOFU_REGISTRY_POLL: "",
  };
  const download = await (await world.serve(["--unsigned", "countersign"], { env })).json(DOWNLOAD);
  expect(download.shasums_url).toMatch(/^https:\/\/registry\.example\.test\/v1\/providers\/acme\/cloud\/1\.0\.0\//);
  expect(download.signing_keys.gpg_public_keys[0].key_id).toBe(signer.keyId);
});

test("--poll lists a new tag by itself", async () => {
  const world = await createWorld();
  const repo = world.github.createRepo("acme/terraform-aws-vpc");
  repo.tag("v1.0.0");
  world.watch("acme/vpc/aws");
  const server = await world.serve(["--poll", "1s"]);
  await eventually(async () => expect(await server.versions("acme/vpc/aws")).toEqual(["1.0.0"]));
  repo.tag("v1.1.0");
  await eventually(async () => expect(await server.versions("acme/vpc/aws")).toEqual(["1.1.0", "1.0.0"]));
  expect((await server.stop()).code).toBe(0);
});

test.each(["refused", "dropped"])(
  "with GitHub's connections %s it says so once, names the demo, and keeps serving",
  async (how) => {
    const closed = createServer().on("connection", (socket) => socket.destroy());
    const url = `http://127.0.0.1:${await listenOnLoopback(closed)}`;
    if (how === "refused") closed.close();
    else onTestFinished(() => void closed.close());
    const world = await createWorld({
      token: false,
      env: { GITHUB_SERVER_URL: url, GITHUB_API_URL: url, GITHUB_GRAPHQL_URL: url },
    });
    for (const address of ["acme/cloud", "acme/vpc/aws", "acme/dns/aws"]) world.watch(address);
    const server = await world.serve(["--poll", "100ms"]);
    const failedSweeps = async () => (await (await server.get("/health")).text()).match(/class="badge failed"/g) ?? [];
    await eventually(async () => expect((await failedSweeps()).length).toBeGreaterThanOrEqual(2));
    expect(await (await server.get("/metrics")).text()).not.toMatch(/^tofu_registry_sweep_start_time_seconds/m);

    expect(await server.versions("acme/cloud")).toEqual([]);
    const complaints = server
      .output()
      .split("\n")
      .filter((line) => /WARN|ERROR/.test(line));
    expect(complaints).toEqual([expect.stringMatching(/GitHub cannot be reached.*npm run demo/)]);
  },
);

test("wrong usage exits with 2, and what cannot be done with 1, each with its remedy", async () => {
  const world = await createWorld();
  world.write("junk.pem", "junk");
  const taken = new URL(world.github.url).port;
  const cases: [string, number, string][] = [
    ["serve --port 99999", 2, "from 0 to 65535"],
    ["serve --poll 5", 2, "with its unit"],
    ["serve --unsigned yes", 2, "countersign, as-is, hide"],
    ["serve --public-url example.com", 2, "URL without credentials, such as"],
    ["serve --port 0 --tls-cert junk.pem", 2, "both --tls-cert and --tls-key"],
    ["sevre", 2, "Did you mean serve"],
    ["serve --port 0 --tls-cert junk.pem --tls-key junk.pem", 1, "Give a PEM certificate"],
    ["serve --port 0 --signing-key junk.pem", 1, "armored private key"],
    ["serve --port 0 --data nowhere", 1, "does not exist"],
    [`serve --port ${taken}`, 1, "Choose another --port"],
  ];
  for (const [line, code, remedy] of cases) {
    const result = await world.run(line.split(" "));
    expect([line, result.code, result.stderr]).toEqual([line, code, expect.stringContaining(remedy)]);
  }
});

test("state from a newer release is refused, not damaged", async () => {
  const world = await createWorld();
  await world.ok("index");
  const { default: Database } = await import("better-sqlite3");
  new Database(join(world.data, ".registry/state.db"))
    .exec("INSERT INTO migrations VALUES ('from-the-future')")
    .close();
  const result = await world.run(["index"]);
  expect([result.code, result.stderr]).toEqual([1, expect.stringContaining("newer tofu-registry")]);
});
