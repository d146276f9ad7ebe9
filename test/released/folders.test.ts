// @module-tag quick

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { DAY } from "../../registry/domain/time.ts";
import { createProject, HOST, THIS_PLATFORM } from "../../testkit/clients.ts";
import { clockShiftEnv } from "../../testkit/clock.ts";
import { filesIn } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { LOOPBACK_ORIGIN, PUBLIC_URL } from "../../testkit/released/answers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { createVisitor } from "../access/visitor.ts";
import { createWarmWorld } from "../support/warm.ts";
import type { World } from "../support/world.ts";
import { AS_RECORDED, expectSameAnswers, fixture, recorded, unpack } from "./support.ts";

const { time, callers, answers, sessions, log: logs, status: statuses, tokens } = recorded("folders.json");

// The release printed the public log and status, and then the private ones. Today each pair is one.
const log = logs
  .map((event) => (event.private ? { ...event, id: event.id + 1_000_000_000 } : event))
  .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
const [shared, own] = statuses;
const totals = Object.fromEntries(Object.keys(own.totals).map((key) => [key, shared.totals[key] + own.totals[key]]));
const status = [{ ...shared, totals, private_totals: own.totals }];
const tokenOf = (caller: string) => callers[caller].authorization.replace("Bearer ", "");

/** The program's clock starts where the recording ended, so that nothing has expired. */
const clockAt = (later = 0) => clockShiftEnv(Date.parse(time) + later - Date.now());
const emptyWorld = () => createWarmWorld({ validate: false, env: clockAt() });

/** All but the databases, which are migrated, their `wal-owner`, and the mark that tells a server to reindex. */
function storedFiles({ data }: World) {
  return filesIn(data).filter((path) => !/\.db(-wal|-shm)?$|tree-changed$|wal-owner$/.test(path));
}

const hashesOf = (world: World) =>
  Object.fromEntries(storedFiles(world).map((path) => [path, sha256(readFileSync(join(world.data, path)))]));

/** The trees and the sign-ins name the ports of servers that are gone. This world's stand-in takes their place. */
function pointAtStandIn(world: World, { signIns = true } = {}) {
  const moved = (text: string) => text.replaceAll(LOOPBACK_ORIGIN, world.github.url);
  for (const path of storedFiles(world).filter((name) => name.endsWith(".json"))) {
    world.write(path, moved(readFileSync(join(world.data, path), "utf8")));
  }
  if (!signIns) return;
  const state = new Database(join(world.data, ".registry/state.db"));
  state.function("moved", moved).exec("UPDATE credentials SET content = moved(content)").close();
}

async function releasedWorld() {
  const world = await emptyWorld();
  await unpack("folders.tar.gz", world.data);
  pointAtStandIn(world);
  return world;
}

async function restoredWorld() {
  const world = await emptyWorld();
  await world.ok("restore", fixture("backup.tar.gz"));
  pointAtStandIn(world);
  return world;
}

test.each([
  ["its data and state folders", releasedWorld],
  ["its backup", restoredWorld],
])("%s hold all that they held, and are served as the release served them", async (_, open) => {
  const world = await open();
  const files = hashesOf(world);
  expect((await world.ok("log", "--limit", "1000")).lines).toEqual(log);
  expect((await world.ok("token", "list")).lines).toMatchObject(tokens);
  expect((await world.ok("status", "--json")).lines).toMatchObject(status);

  // Else a module's docs would be read again in today's format.
  const server = await world.serve(["--docs-budget", "0"], { env: AS_RECORDED });
  await expectSameAnswers(server.url, callers, answers);
  for (const [page, text] of [
    ["/providers/acme/widget/1.2.0/docs/resources/gear", "A gear has teeth."],
    ["/modules/hobbyist/cloned/null", "The README of cloned."],
  ]) {
    expect(await (await server.get(page)).text()).toContain(text);
  }
  expect((await server.stop()).output).not.toContain('"ERROR"');
  expect(world.github.requests).toEqual([]);
  expect(hashesOf(world)).toMatchObject(files);
});

test("a visitor stays signed in, and an author who signs in again has the same submissions", async () => {
  const world = await releasedWorld();
  const server = await world.serve([], { env: AS_RECORDED });
  const sessionsOf = (name: string) => sessions.filter(({ caller }) => caller === name);
  await expectSameAnswers(server.url, callers, sessionsOf("visitor"));
  expect((await server.get("/api/v1/session", { headers: callers.author })).status).toBe(401);

  const { login, id } = sessionsOf("author")[0].body;
  world.github.site.model.ensureOwner(login, "User").id = id;
  const author = createVisitor((url, init) => fetch(String(url).replace(PUBLIC_URL, server.url), init));
  await author.signIn(`${PUBLIC_URL}/login/github`, login);
  await expectSameAnswers(server.url, { author: { cookie: author.cookie() } }, sessionsOf("author"));
});

test("its tokens expire when they were to, and publish where they could", async () => {
  const world = await releasedWorld();
  const server = await world.serve([], { env: clockAt(91 * DAY) });
  const whoami = async (caller: string) => (await server.get("/api/v1/whoami", { headers: callers[caller] })).status;
  expect(await Promise.all(["reader", "login", "one-package"].map(whoami))).toEqual([401, 401, 200]);

  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "main.tf"), 'output "word" { value = "new" }\n');
  async function publish(caller: string, address: string, version: string) {
    const args = ["publish", "module", ".", "--address", address, "--version", version, "--registry", server.url];
    return (await world.run(args, { cwd, env: { TOFU_REGISTRY_TOKEN: tokenOf(caller) } })).code;
  }
  expect(await publish("one-package", "corp/vault/aws", "1.1.0")).toBe(1);
  expect(await publish("publisher", "corp/vault/aws", "1.0.0")).toBe(1);
  expect(await publish("publisher", "corp/vault/aws", "1.1.0")).toBe(0);
  const list = await server.get("/v1/modules/corp/vault/aws/versions", { headers: callers["one-package"] });
  expect((await list.json()).modules[0].versions).toMatchObject([{ version: "1.1.0" }, { version: "1.0.0" }]);
});

test("a crawl goes on from its crawl state, and the audit log from its last entry", async () => {
  const world = await releasedWorld();
  const before = world.file("acme/network/aws");
  // The stand-in gives its first repository the same id each time.
  world.github.createRepo("acme/terraform-aws-network").tagMany(["v1.0.0", "v1.1.0", "v1.2.0"]);
  await world.ok("crawl", "--module-namespace", "acme", "--provider-namespace", "none");
  expect(world.file("acme/network/aws")).toMatchObject({
    ...before,
    versions: [{ version: "v1.2.0" }, ...before.versions],
  });
  const { lines } = await world.ok("log", "--limit", "1000");
  expect(lines.slice(-log.length)).toEqual(log);
  expect(lines.slice(0, -log.length)).toContainEqual(
    expect.objectContaining({ action: "version-added", version: "v1.2.0" }),
  );
});

test("its bundle imports, and is served as the release served it", async () => {
  const bundle = recorded("bundle.json");
  const world = await emptyWorld();
  const checks = ["--sha256", bundle.sha256, "--engine-fingerprint", bundle.engineFingerprint];
  await world.ok("bundle", "import", fixture("bundle.tar"), ...checks);
  pointAtStandIn(world, { signIns: false });
  await expectSameAnswers((await world.serve([], { env: AS_RECORDED })).url, {}, bundle.answers);
  expect(world.github.requests).toEqual([]);
});

test.skipIf(lacks("tofu"))("tofu installs its crawled, uploaded, private and mirrored packages", async () => {
  const server = await (await releasedWorld()).serve();
  const providers = {
    "acme/widget": "1.2.0",
    "hobbyist/dice": "0.3.0",
    "corp/ledger": "1.0.0",
    "vendor/cloud": "2.0.0",
  };
  const modules = ["acme/network/aws", "acme/storage/aws", "corp/vault/aws", "vendor/bucket/aws"];
  const nameOf = (address: string) => address.split("/")[1];
  const calls = modules.map((address) => `module "${nameOf(address)}" { source = "${HOST}/${address}" }\n`);
  const project = createProject("tofu", calls.join(""), {
    registryUrl: server.url,
    cliConfig: `credentials "${HOST}" { token = "${tokenOf("reader")}" }`,
  });
  const required = Object.keys(providers).map((address) => `${nameOf(address)} = { source = "${HOST}/${address}" }`);
  writeFileSync(
    join(project.folder, "providers.tf"),
    `terraform {\nrequired_providers {\n${required.join("\n")}\n}\n}\n`,
  );
  const init = await project.init();
  expect(init.code, init.output).toBe(0);

  const installed = (...path: string[]) => readFileSync(join(project.folder, ".terraform", ...path), "utf8");
  for (const [address, version] of Object.entries(providers)) {
    const program = `terraform-provider-${nameOf(address)}`;
    expect(installed("providers", HOST, address, version, THIS_PLATFORM, `${program}_v${version}`)).toBe(
      `${program} ${version} ${THIS_PLATFORM}\n`,
    );
  }
  const { Modules } = JSON.parse(installed("modules/modules.json"));
  for (const name of modules.map(nameOf)) {
    const { Dir } = Modules.find(({ Key }) => Key === name);
    expect(installed("..", Dir, "README.md")).toContain(`The README of ${name}.`);
  }
});
