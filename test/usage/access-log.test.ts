import { execFileSync } from "node:child_process";
import { constants, openSync, readFileSync, renameSync, statSync, truncateSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { openLogFile } from "../../node/server/log-file.ts";
import { LogWriter, MOST_WAITING } from "../../node/server/log-writer.ts";
import { newSecret } from "../../registry/auth/tokens.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { sql } from "../../registry/storage/sql/driver.ts";
import { AccessLog } from "../../registry/usage/access-log.ts";
import { jsonLines, temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule } from "../../testkit/trees.ts";
import { startLimitedWorker } from "../../testkit/worker/limited-worker.ts";
import { ADMIN_TOKEN, RUNTIMES, refusal, registryForTest } from "../http/runtimes.ts";
import { headOf, openConnection, statusesOf } from "../server/raw-http.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";

const DOWNLOAD = "/v1/modules/acme/net/aws/1.0.0/download";
const UUID = /^[0-9a-f-]{36}$/;
const ON = { TOFU_REGISTRY_ACCESS_LOG: "-" };

const requestsIn = (text: string) => jsonLines(text).filter(({ msg }) => msg === "request");

test.each(RUNTIMES)("on %s, each answer has an id and a line, which holds no secret", async (runtime) => {
  const registry = await registryForTest(runtime, ON);
  await registry.write({ "modules/a/acme/net/aws.json": importedModule("v1.0.0") });
  const token = await registry.token("deploy", "read");
  const ids = new Set<string>();
  async function lineOf(path: string, init?: RequestInit) {
    const response = await registry.get(path, init);
    const [id, body] = [response.headers.get("x-request-id"), await response.text()];
    expect(ids.size + 1).toBe(ids.add(id).size);
    return eventually(() => {
      const lines = requestsIn(registry.output()).filter(({ request_id }) => request_id === id);
      expect(lines).toMatchObject([{ status: response.status }]);
      return { ...lines[0], body };
    });
  }

  // All but the first come from a cache.
  for (let count = 0; count < 3; count++) {
    const { body, ...line } = await lineOf(DOWNLOAD, { headers: { "user-agent": 'OpenTofu/1.9 "\t' + "\u009b" } });
    expect(line).toEqual({
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      level: "INFO",
      msg: "request",
      request_id: expect.stringMatching(UUID),
      method: "GET",
      path: DOWNLOAD,
      status: 200,
      duration_ms: expect.any(Number),
      bytes: body.length,
      user_agent: expect.stringMatching(/^OpenTofu\/1\.9 "\t.$/),
    });
  }
  expect(await lineOf(DOWNLOAD, { method: "HEAD" })).toMatchObject({ method: "HEAD", bytes: 0 });
  expect(await lineOf(DOWNLOAD, bearer(token))).toMatchObject({ caller: "token:deploy" });
  expect(await lineOf("/api/v1/admin/status", bearer(token))).toMatchObject({ status: 403, caller: "token:deploy" });
  const withId = (id: string) => lineOf("/healthz", { headers: { "x-request-id": id } });
  expect((await withId("Root=1-67891233-abc")).request_id).toBe("Root=1-67891233-abc");
  for (const id of ["two words", "a".repeat(129), token, ADMIN_TOKEN])
    expect((await withId(id)).request_id).toMatch(UUID);

  const headers = { cookie: "session=a-hidden-cookie", referer: "http://a.test/a-hidden-page", "user-agent": token };
  expect(await lineOf(`/none/${token}/${ADMIN_TOKEN}?code=a-hidden-code`, { headers })).toMatchObject({
    status: 404,
    path: "/none/[redacted]/[redacted]",
    user_agent: "[redacted]",
  });

  if (runtime === "workerd") await registry.worker.control({ faults: { failQueries: "credentials" } });
  else {
    const database = openSqlite(join(registry.data, ".registry/state.db"), { durable: true });
    await database.query(sql`DROP TABLE credentials`);
    database.close();
  }
  const failed = await lineOf(`/v1/modules/acme/${token}/aws/versions`, bearer(token));
  expect(failed.status).toBe(500);
  await eventually(() =>
    expect(jsonLines(registry.output()).filter(({ request_id }) => request_id === failed.request_id)).toContainEqual(
      expect.objectContaining({ level: "ERROR", error: expect.any(String) }),
    ),
  );
  expect(registry.output()).not.toMatch(new RegExp(`${token}|a-hidden|\u009b`));
});

test("a Worker that cannot start logs its answers too, and takes no file", async () => {
  for (const [variables, message] of [
    [{ ...ON, TOFU_REGISTRY_POLL: "soon" }, "TOFU_REGISTRY_POLL"],
    [{ TOFU_REGISTRY_ACCESS_LOG: "access.log" }, 'set TOFU_REGISTRY_ACCESS_LOG to "-"'],
  ] as const) {
    const worker = await startLimitedWorker(variables);
    onTestFinished(() => worker.stop());
    const response = await fetch(`${worker.url}/healthz`);
    expect(await refusal(response, 503)).toContain(message);
    expect(response.headers.has("x-request-id")).toBe(variables.TOFU_REGISTRY_ACCESS_LOG === "-");
  }
});

test("no secret gets through, however it is escaped and whatever is around it", () => {
  const password = "p@ss word?/#+1";
  const secrets = fc.constantFrom(
    newSecret(),
    password,
    `ghp_${"a1".repeat(18)}`,
    `eyJhbGciOiJSUzI1NiJ9.${"b2".repeat(20)}.c`,
  );
  const escapeOf = (character: string, times: number) =>
    times === 0 ? character : `%${"25".repeat(times - 1)}${character.charCodeAt(0).toString(16)}`;
  const around = fc.stringMatching(/^[a-z/._ -]{0,9}$/);
  const property = fc.property(
    secrets,
    fc.infiniteStream(fc.nat(2)),
    around,
    around,
    (secret, times, before, after) => {
      const text = before + [...secret].map((character) => escapeOf(character, times.next().value)).join("") + after;
      const lines = [];
      const log = new AccessLog((line) => lines.push(line), { GH_WEBHOOK_SECRET: password });
      log.begin({ method: "GET", url: `/${text}`, requestId: text, userAgent: text }).end({ status: 200 });
      expect(lines[0].request_id).toMatch(UUID);
      for (const shown of [lines[0].path.slice(1), lines[0].user_agent])
        expect([
          `${before}[redacted]`,
          `${before}[redacted]${after.replace(/^[\w.-]*/, "")}`,
          `${before}[redacted]${after}`,
        ]).toContain(shown);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("each token of a list is a secret, and so is the password of USER:PASSWORD", () => {
  const lines = [];
  const log = new AccessLog((line) => lines.push(line), {
    TOFU_REGISTRY_FORGE_TOKENS: "gitea.example.test=first-token==,https://git.example.test:8443=deployer:second-token",
    TOFU_REGISTRY_GIT_TOKEN: "deployer:third:token",
  });
  const url = "/gitea.example.test/deployer/first-token==/second-token/third:token";
  log.begin({ method: "GET", url }).end({ status: 200 });
  expect(lines[0].path).toBe("/gitea.example.test/deployer/[redacted]/[redacted]/[redacted]");
});

describe("on Node", () => {
  test("it is off unless asked for, and a file that cannot be opened stops the start", async () => {
    const world = await createWarmWorld();
    const server = await world.serve();
    expect((await server.get("/healthz")).headers.has("x-request-id")).toBe(false);
    expect(requestsIn((await server.stop()).output)).toEqual([]);
    const { code, output } = await world.spawn(["serve", "--port", "0", "--access-log", "none/access.log"]).finished;
    expect([code, output]).toEqual([1, expect.stringContaining("none/access.log cannot be opened (ENOENT)")]);
  });

  test("a file is followed through both kinds of rotation, and has the last line after a stop", async () => {
    const [world, file] = [
      await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } }),
      join(temporaryFolder(), "access.log"),
    ];
    const server = await world.serve(["--access-log", file]);
    const linesIn = (name: string) => requestsIn(readFileSync(name, "utf8"));
    const expectOnly = (...lines: object[]) => eventually(() => expect(linesIn(file)).toMatchObject(lines));
    await statusesOf(
      server.url,
      headOf("GET", "http://me:pass@127.0.0.1/a%20b%3Fsignature=1", { connection: "close" }),
    );
    await expectOnly({ path: "/a%20b", status: 400 });
    expect(statSync(file).mode & 0o007).toBe(0);

    renameSync(file, `${file}.1`);
    const { socket } = await openConnection(server.url);
    const headers = { ...bearer(ADMIN_TOKEN).headers, "content-length": 9, expect: "100-continue" };
    socket.once("data", () => socket.destroy()).write(headOf("POST", "/api/v1/access/tokens", headers));
    await expectOnly({ method: "POST", status: 499, aborted: true });
    expect(linesIn(`${file}.1`)).toHaveLength(1);

    truncateSync(file);
    await server.get("/healthz");
    await server.stop();
    expect(linesIn(file)).toMatchObject([{ path: "/healthz" }]);
  });

  test.each(["/dev/full", "-"])(
    "with %s taking nothing, it serves on, says what it dropped, and stops",
    async (target) => {
      const server = await (await createWarmWorld()).serve(["--access-log", target]);
      server.child.stdout.pause();
      const path = `/.well-known/terraform.json`;
      const request = headOf("GET", path, { "user-agent": "a".repeat(300) });
      const statuses = await statusesOf(server.url, request.repeat(1500), headOf("GET", path, { connection: "close" }));
      expect(statuses.filter((status) => status === 200)).toHaveLength(1501);
      server.child.once("exit", () => server.child.stdout.resume());
      const { code, stderr } = await server.stop();
      expect([code, stderr]).toEqual([0, expect.stringMatching(/\d+ lines of the access log were dropped/)]);
      expect(stderr.match(/cannot be written: ENOSPC/g) ?? []).toHaveLength(target === "-" ? 0 : 1);
    },
  );

  test("a slow reader gets whole lines in order, and what does not fit in memory is dropped and counted", async () => {
    const pipe = join(temporaryFolder(), "pipe");
    execFileSync("mkfifo", [pipe]);
    const fd = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
    const errors: string[] = [];
    const writer = new LogWriter(await openLogFile(pipe), { error: (text: string) => errors.push(text) } as never);
    const lines = Array.from({ length: 5000 }, (_, n) => `${String(n).padEnd(999)}\n`);
    for (const line of lines) writer.add(line);
    const kept = Math.floor(MOST_WAITING / 1000);

    let read = "";
    const reader = new Socket({ fd, writable: false }).on("data", (chunk) => (read += chunk));
    onTestFinished(() => void reader.destroy());
    await eventually(() => expect(errors).toHaveLength(2));
    writer.add("later\n");
    await writer[Symbol.asyncDispose]();
    await eventually(() => expect(read === `${lines.slice(0, kept).join("")}later\n`).toBe(true));
    expect(errors).toEqual([
      expect.stringContaining("is behind"),
      `${5000 - kept} lines of the access log were dropped.`,
    ]);
  });
});
