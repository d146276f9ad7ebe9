import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { administerLocally } from "../../node/administration.ts";
import { moveNamespace } from "../../node/move-namespace.ts";
import { filesIn, folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { ADMIN_TOKEN as RUNTIME_TOKEN, RUNTIMES, registryForTest } from "../http/runtimes.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf, gate, moduleArchive } from "./support.ts";

const variables = { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN };
const VPC = "modules/a/acme/vpc/aws.json";

test("a namespace is made private, and public again, together with its files and their URLs", async () => {
  const world = await createWarmWorld({ env: variables });
  const [server] = await Promise.all([world.serve(), world.addKey(createSigner().publicKey(), "acme")]);
  const api = apiOf(server.url);
  await api.publish(ADMIN_TOKEN, "acme/vpc/aws", "1.0.0", "only acme's");
  for (const address of ["acme/vpc/aws", "acme-labs/vpc/aws"]) await api.publish(ADMIN_TOKEN, address, "2.0.0");
  const before = world.snapshot();
  const download = (version: string, init?: RequestInit) =>
    server.get(`/v1/modules/acme/vpc/aws/${version}/download`, init);
  const statusOf = async (path: string) => (await server.get(path)).status;
  const [own, shared] = [await (await download("1.0.0")).json(), await (await download("2.0.0")).json()];
  expect(await statusOf(own.location)).toBe(200);

  await expect(api.admin("PUT", "namespaces/acme")).rejects.toThrow(/2 files of acme.*--move/);
  await world.ok("private", "add", "acme", "--move");
  expect(Object.keys(world.snapshot())).toEqual([world.pathOf("acme-labs/vpc/aws")]);
  // The second archive is also another namespace's, which must keep installing.
  expect([await statusOf(own.location), await statusOf(shared.location)]).toEqual([404, 200]);
  await eventually(async () => {
    expect((await download("1.0.0")).status).toBe(404);
    expect(await statusOf((await (await download("1.0.0", bearer(ADMIN_TOKEN))).json()).location)).toBe(200);
    // A scan removes a row only after it has added the new ones.
    expect(await (await server.get("/metrics")).text()).toMatch(/packages\{kind="module"\} 1$/m);
  });
  await world.ok("verify");

  // A checkout brings the files back, and a merge brings a stranger's package. The last file shows when they were seen.
  const stranger = { versions: [{ version: "9.0.0" }] };
  folderWith(
    { ...before, [world.pathOf("acme/dns/aws")]: stranger, [world.pathOf("zeta/last/aws")]: stranger },
    world.data,
  );
  await eventually(async () => {
    const { results } = await server.json("/api/v1/search?q=");
    expect(results.map(({ address }) => address).sort()).toEqual(["acme-labs/vpc/aws", "zeta/last/aws"]);
  });
  expect(await (await server.get("/metrics")).text()).toMatch(/packages\{kind="module"\} 2$/m);
  for (const path of ["/namespaces/acme", "/v1/modules/acme/dns/aws/versions", "/modules/acme/vpc/aws"])
    expect(await statusOf(path), path).toBe(404);
  for (const path of ["/", "/health", "/api/v1/namespaces/acme/keys"])
    expect(await (await server.get(path)).text(), path).not.toMatch(/acme\/|fingerprint/);

  await expect(api.admin("DELETE", "namespaces/acme")).rejects.toThrow("--move");
  await world.ok("private", "remove", "acme", "--move");
  expect(world.snapshot()).toMatchObject(before);
  await eventually(async () =>
    expect([(await download("1.0.0")).status, await statusOf(own.location)]).toEqual([200, 200]),
  );
});

test("a namespace whose files were deleted keeps no public URL, and hidden files are not opened by accident", async () => {
  const world = await createWarmWorld({ env: variables });
  const server = await world.serve();
  const [api, urls] = [apiOf(server.url), []];
  for (const address of ["acme/vpc/aws", "labs/vpc/aws"]) {
    await api.publish(ADMIN_TOKEN, address, "1.0.0", address);
    await server.get(`/modules/${address}`);
    urls.push((await server.json(`/v1/modules/${address}/1.0.0/download`)).location);
  }
  const [before, publicFiles] = [world.snapshot(), () => filesIn(join(world.data, ".registry/blobs/sha256"))];
  // The docs are stored too.
  await eventually(() => expect(publicFiles().length).toBeGreaterThan(2));
  rmSync(join(world.data, "modules"), { recursive: true });

  await expect(api.admin("PUT", "namespaces/acme")).rejects.toThrow(/is still public.*--move/);
  await world.ok("private", "add", "acme", "--move");
  await world.ok("forget", "labs/vpc/aws", "--reason", "A mistake.");
  await world.ok("private", "add", "labs");
  await eventually(() => expect(publicFiles()).toEqual([]));
  for (const url of urls) expect((await server.get(url)).status).toBe(404);
  expect(await (await server.get("/health")).text()).not.toContain("acme/");

  folderWith(before, world.data);
  await expect(api.admin("DELETE", "namespaces/acme")).rejects.toThrow("The public tree has 1 files");
});

test("a server closes the URLs that an earlier release's move left open", async () => {
  const world = await createWarmWorld({ env: variables });
  await world.ok("private", "add", "acme");
  const first = await world.serve();
  await apiOf(first.url).publish(ADMIN_TOKEN, "acme/vpc/aws", "1.0.0", "only acme's");
  for (const address of ["acme/vpc/aws", "labs/vpc/aws"]) await apiOf(first.url).publish(ADMIN_TOKEN, address, "2.0.0");
  const urls = [];
  for (const version of ["1.0.0", "2.0.0"]) {
    const answer = await first.get(`/v1/modules/acme/vpc/aws/${version}/download`, bearer(ADMIN_TOKEN));
    urls.push((await answer.json()).location.replace(/\?.*/, ""));
  }
  await first.stop();
  const state = join(world.data, ".registry");
  cpSync(join(state, "private/blobs"), join(state, "blobs"), { recursive: true });
  const statusesAt = (server) => Promise.all(urls.map(async (url) => (await server.get(url)).status));

  const second = await world.serve();
  await eventually(async () => expect(await statusesAt(second)).toEqual([404, 200]));
  await world.ok("verify");
});

async function uploading() {
  const registry = await registryInProcess({ variables });
  const put = (version: string, body: BodyInit) =>
    registry.request(`/api/v1/modules/acme/vpc/aws/${version}?public=true`, {
      method: "PUT",
      body,
      duplex: "half",
      ...bearer(ADMIN_TOKEN),
    });
  return {
    ...registry,
    put,
    /** Resolves when the server is reading the upload's body. */
    async begin(version: string) {
      const [archive, reading, released] = [await moduleArchive("a secret"), gate(), gate()];
      async function pull(controller) {
        reading.open();
        await released.opened;
        controller.enqueue(archive);
        controller.close();
      }
      const answer = put(version, new ReadableStream({ pull }, { highWaterMark: 0 }));
      await reading.opened;
      return { archive, finish: () => released.open() ?? answer };
    },
    /** Holds the next write to the public tree at its last moment, until acme is private. */
    holdWrite() {
      const [{ storedFiles, accessStore }, reached] = [registry.workspace, gate()];
      const { write } = storedFiles;
      vi.spyOn(storedFiles, "write").mockImplementationOnce(async (...change) => {
        reached.open();
        await eventually(async () => expect((await accessStore.privacy()).namespaces).toEqual(["acme"]));
        return write(...change);
      });
      return reached.opened;
    },
    publicFiles: () => filesIn(registry.data).filter((path) => /^(modules|\.registry\/blobs\/sha256)/.test(path)),
    versionsIn: (tree: string) =>
      JSON.parse(readFileSync(join(registry.data, tree, VPC), "utf8")).versions.map(({ version }) => version),
  };
}

const makePrivate = (workspace) =>
  administerLocally(workspace, {}, (admin) => admin.makePrivate({ namespace: "acme" }));

test("an upload that is under way when its namespace becomes private is sent again, and is then private", async () => {
  const { workspace, begin, put, publicFiles } = await uploading();
  const upload = await begin("1.0.0");
  await makePrivate(workspace);
  const answer = await upload.finish();
  expect([answer.status, answer.headers.get("retry-after"), publicFiles()]).toEqual([503, "1", []]);
  expect(await (await put("1.0.0", upload.archive)).json()).toMatchObject({ outcome: "published", private: true });
});

test("a write that has passed its last check is waited for: `private add` then refuses, and --move takes it along", async () => {
  const { workspace, put, holdWrite, publicFiles, versionsIn } = await uploading();
  let held = holdWrite();
  let answer = put("1.0.0", await moduleArchive("first"));
  await held;
  await expect(makePrivate(workspace)).rejects.toThrow("--move");
  expect([(await answer).status, (await workspace.accessStore.privacy()).namespaces]).toEqual([201, []]);

  held = holdWrite();
  answer = put("2.0.0", await moduleArchive("second"));
  await held;
  await moveNamespace(workspace, { namespace: "acme", toPrivate: true, actor: "test" });
  expect([(await answer).status, publicFiles(), versionsIn(".registry/private/tree")]).toEqual([
    201,
    [],
    ["2.0.0", "1.0.0"],
  ]);
});

test("an upload that is under way when its namespace becomes public leaves no private twin", async () => {
  const { workspace, begin, put, versionsIn } = await uploading();
  await makePrivate(workspace);
  await put("1.0.0", await moduleArchive());
  const upload = await begin("2.0.0");
  await moveNamespace(workspace, { namespace: "acme", toPrivate: false, actor: "test" });
  expect((await upload.finish()).status).toBe(503);
  await put("2.0.0", upload.archive);
  expect(versionsIn(".")).toEqual(["2.0.0", "1.0.0"]);
});

test.each(RUNTIMES)(
  "on %s, sync takes a move along, and puts nothing of a private namespace in the public tree",
  async (runtime) => {
    const [registry, world] = await Promise.all([registryForTest(runtime), createWarmWorld()]);
    function addUpload(namespace: string) {
      const [content, hash] = [`${namespace}'s archive`, sha256(`${namespace}'s archive`)];
      world.write(`.registry/blobs/sha256/${hash.slice(0, 2)}/${hash}`, content);
      world.write(world.pathOf(`${namespace}/vpc/aws`), {
        published: true,
        versions: [{ version: "1.0.0", kept: `sha256:${hash}` }],
      });
      return async () => (await registry.get(`/v1/files/${hash}/archive.tar.gz`)).status;
    }
    const push = (...flags: string[]) => registry.command(["sync", "push", "--data", world.data, ...flags]);
    const [acmeFile, openFile] = [addUpload("acme"), addUpload("open")];
    await push();
    expect(await acmeFile()).toBe(200);

    const before = world.snapshot();
    await world.ok("private", "add", "acme", "--move");
    folderWith(before, world.data);
    const moved = await push("--delete");
    expect(moved.code, moved.output).toBe(0);
    expect([await acmeFile(), await openFile(), await registry.file(VPC)]).toEqual([404, 200, null]);
    expect(await registry.versions("acme/vpc/aws", bearer(RUNTIME_TOKEN))).toEqual(["1.0.0"]);

    await registry.command(["private", "add", "vault"], { TOFU_REGISTRY_TOKEN: RUNTIME_TOKEN });
    const vaultFile = addUpload("vault");
    const refused = await push();
    expect([refused.code, refused.output, await vaultFile()]).toEqual([
      1,
      expect.stringContaining("private at the destination"),
      404,
    ]);
    await world.ok("private", "remove", "acme", "--move");
    expect((await push("--delete")).output).toContain("`private remove --move` at the destination");
    expect(await registry.versions("acme/vpc/aws", bearer(RUNTIME_TOKEN))).toEqual(["1.0.0"]);
    // As a push does that began before the namespace was private.
    await expect(registry.write({ "modules/v/Vault/vpc/aws.json": { versions: [] } })).rejects.toThrow("rejected");
  },
);
