import { once } from "node:events";
import {
  chmodSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { connect as connectTls } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { runJobs } from "../../node/run-jobs.ts";
import { listen } from "../../node/server/listen.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { openStateFolder } from "../../registry/storage/node/state-folder.ts";
import { editJsonFile } from "../../registry/tree/edit-tree.ts";
import { readOwnerKeys } from "../../registry/tree/read-tree.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { eventually } from "../support/world.ts";

async function listening(tls?: { cert: string; key: string }) {
  const options = { host: "127.0.0.1", port: 0, tlsCert: tls?.cert, tlsKey: tls?.key };
  const server = await listen(options, (_, response) => response.end());
  return { ...server, port: Number(new URL(server.url).port) };
}

async function handshake(port: number, certificate: string) {
  const socket = connectTls({ host: "127.0.0.1", port, ca: await readFile(certificate) });
  await once(socket, "secureConnect");
  return socket.on("error", () => undefined);
}

test("a renewed certificate is taken up, and a half-renewed one is not", async () => {
  const [files, renewed] = [createCertificate(), createCertificate()];
  const first = join(temporaryFolder(), "first.pem");
  copyFileSync(files.cert, first);
  const { port, drain, jobs } = await listening(files);
  const [error, stop] = [vi.fn(), new AbortController()];
  const running = runJobs(jobs, { error }, stop.signal);
  onTestFinished(async () => {
    stop.abort();
    await Promise.all([running, drain()]);
  });
  copyFileSync(renewed.cert, files.cert);
  await eventually(() => expect(error.mock.calls.join()).toContain("The earlier TLS files stay in use"));
  (await handshake(port, first)).destroy();
  copyFileSync(renewed.key, files.key);
  await eventually(async () => (await handshake(port, renewed.cert)).destroy());
});

test("a drain does not wait out its limit for connections that never send a request", async () => {
  const tls = createCertificate();
  const [plain, secure] = [await listening(), await listening(tls)];
  for (const { port } of [plain, secure]) await once(connect(port, "127.0.0.1"), "connect");
  await handshake(secure.port, tls.cert);
  // The drain's clock stops after a few seconds, far short of its limit.
  const now = performance.now.bind(performance);
  const stopsAt = now() + 3000;
  const drained = Promise.all([plain.drain(), secure.drain()]);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => Math.min(now(), stopsAt));
  onTestFinished(() => clock.mockRestore());
  await expect(drained).resolves.toHaveLength(2);
});

test.each(["providers", ".git"])("a folder that holds %s is not made the state folder", (name) => {
  const folder = temporaryFolder();
  mkdirSync(join(folder, name));
  chmodSync(folder, 0o755);
  expect(() => openStateFolder(folder)).toThrow("needs a folder of its own");
  expect([readdirSync(folder), statSync(folder).mode & 0o777]).toEqual([[name], 0o755]);
});

test("a state folder that cannot be made names the flag", () => {
  const file = join(temporaryFolder(), "file");
  writeFileSync(file, "");
  expect(() => openStateFolder(join(file, ".registry"))).toThrow("name another with --state");
});

test("a write keeps a file's mode, and a link to it", async () => {
  const [data, shared] = [temporaryFolder(), join(temporaryFolder(), "shared.json")];
  writeFileSync(shared, "{}");
  chmodSync(shared, 0o660);
  symlinkSync(shared, join(data, "aliases.json"));
  using workspace = await openWorkspace({ data });
  await editJsonFile(workspace.ports, "aliases.json", () => ({ json: { owners: {} }, events: [] }));
  expect(JSON.parse(await readFile(shared, "utf8"))).toEqual({ owners: {} });
  expect(statSync(shared).mode & 0o777).toBe(0o660);
  expect(lstatSync(join(data, "aliases.json")).isSymbolicLink()).toBe(true);
});

test.each(["keys", "keys/a/acme", "keys/a/acme/provider.asc"])(
  "a broken link at %s is an unreadable key",
  async (path) => {
    const data = temporaryFolder();
    mkdirSync(dirname(join(data, path)), { recursive: true });
    symlinkSync("nowhere", join(data, path));
    expect((await readOwnerKeys(createFileTree(data), "acme")).files).toMatchObject([{ keys: [] }]);
  },
);
