import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { createHarness, WIDGET } from "../crawler/harness.ts";
import { RUNTIMES, registryForTest } from "../http/runtimes.ts";
import { startRegistry } from "../publish/support.ts";
import { eventually, type World } from "../support/world.ts";
import { CLOUD, cloudAssets } from "./damage.ts";
import { dropRememberedVersions, gitIn, missingIn } from "./git-tree.ts";

const NAMESPACE = "namespaces/a/acme.json";
const KEY_FILE = expect.stringMatching(/^keys\/a\/acme\/provider-\d+\.asc$/);

const decide = (world: World, verb: string, { fingerprint }: { fingerprint: string }) =>
  world.ok("key", verb, fingerprint, "--namespace", "acme", "--reason", "It leaked.");
const keyStates = async (world: World) => (await world.ok("key", "list")).lines.map(({ state }) => state);

/** A registry whose committed tree has a key, and an upload that it signed. */
async function withSignedUpload() {
  const { world, server, provider } = await startRegistry();
  const [signer, git] = [createSigner(), gitIn(world)];
  await world.addKey(signer.publicKey(), "acme");
  await provider(CLOUD, "1.0.0", cloudAssets("1.0.0", signer));
  git.commit();
  const next = cloudAssets("1.1.0", signer);
  const publishNext = async () => (await provider(CLOUD, "1.1.0", next)).text;
  const noticesLoss = () =>
    eventually(async () => expect(await (await server.get("/metrics")).text()).toContain("missing_key_files 1\n"));
  return { world, server, signer, git, publishNext, noticesLoss };
}

test("a revocation outlasts `git clean`, for serving, uploads and exports", async () => {
  const { world, server, signer, git, publishNext, noticesLoss } = await withSignedUpload();
  await decide(world, "revoke", signer);
  git.clean();
  await noticesLoss();
  expect(await server.versions(CLOUD)).toEqual([]);
  expect(await publishNext()).toContain("revoked");
  expect((await world.ok("status", CLOUD)).lines[0].versions).toMatchObject([{ state: "withdrawn" }]);

  await server.stop();
  rmSync(join(world.data, ".registry/index.db"));
  const problem = expect.stringContaining(`${signer.fingerprint} is revoked`);
  expect(await missingIn(world)).toEqual([{ address: NAMESPACE, versions: [], problem }]);
  const site = temporaryFolder();
  await world.ok("generate", "--destination", site, "--unsigned", "hide");
  expect(JSON.parse(readFileSync(join(site, `v1/providers/${CLOUD}/versions`), "utf8")).versions).toEqual([]);

  const other = createSigner();
  world.write("keys/a/acme/other.asc", other.publicKey());
  await decide(world, "retire", other);
  rmSync(join(world.data, NAMESPACE));
  expect((await missingIn(world))[0].problem).toContain(`${other.fingerprint} is retired`);

  await decide(world, "revoke", signer);
  expect([world.exists(NAMESPACE), await missingIn(world)]).toEqual([true, []]);
});

test("a retirement outlasts `git checkout` and a move to the private tree", async () => {
  const { world, server, signer, git, publishNext, noticesLoss } = await withSignedUpload();
  world.write(NAMESPACE, { owner_id: 7 });
  git.commit();
  await decide(world, "retire", signer);
  git.checkout();
  await noticesLoss();
  expect(await publishNext()).toContain("retired");
  expect(await server.versions(CLOUD)).toEqual(["1.0.0"]);

  await world.ok("private", "add", "acme", "--move");
  expect(await missingIn(world)).toEqual([]);
  rmSync(join(world.data, ".registry/private/tree", NAMESPACE));
  expect(await keyStates(world)).toEqual(["retired"]);
});

test("a revocation in a key file holds for every older copy, and a file that is gone is named", async () => {
  const { world, server, signer, git, publishNext, noticesLoss } = await withSignedUpload();
  const older = signer.publicKey();
  signer.revoke();
  await world.addKey(signer.publicKey(), "acme");
  git.checkout();
  await noticesLoss();
  expect(await server.versions(CLOUD)).toEqual([]);
  expect(await publishNext()).toContain("revoked");
  expect(await missingIn(world)).toMatchObject([{ address: KEY_FILE, problem: expect.stringContaining("in force") }]);
  await world.addKey(signer.publicKey(), "acme");
  expect(await missingIn(world)).toEqual([]);

  rmSync(join(world.data, "keys"), { recursive: true });
  expect(await missingIn(world)).toMatchObject([{ address: KEY_FILE, problem: expect.stringContaining("is gone") }]);
  await world.ok("forget", "acme", "--reason", "It is revoked.");
  expect(await missingIn(world)).toEqual([]);
  expect((await world.run(["key", "add", "-", "--namespace", "acme"], { input: older })).code).toBe(1);
  world.write("keys/a/acme/copy.asc", older);
  expect(await keyStates(world)).toEqual(["revoked"]);
});

test("after `git checkout` the crawl refuses a revoked key, and what it signed before stays withdrawn", async () => {
  const harness = await createHarness();
  const [git, widget, leaked] = [gitIn(harness), harness.provider(), createSigner()];
  widget.publish("1.0.0", { signer: leaked });
  harness.write(harness.pathOf(WIDGET), { versions: [widget.imported("1.0.0")] });
  harness.putKey(leaked);
  harness.putKey(createSigner(), "other");
  git.commit();
  await decide(harness, "revoke", leaked);
  git.checkout();
  git.clean();
  expect(await harness.versionStatus("1.0.0")).toMatchObject({ state: "withdrawn" });
  widget.publish("1.1.0", { signer: leaked });
  await harness.sweep();
  expect(await harness.listed()).toEqual([]);
  expect((await harness.versionStatus("1.1.0"))?.reason).toContain("revoked");
});

test("a provider stays signed when the tree loses its key and its signed upload", async () => {
  const { world, provider } = await startRegistry();
  const [signer, git] = [createSigner(), gitIn(world)];
  const allowUnsigned = () => world.ok("allow-unsigned", CLOUD, "--reason", "The key is lost.");
  const publishUnsigned = async () => (await provider(CLOUD, "1.1.0", cloudAssets("1.1.0"))).text;
  await provider(CLOUD, "0.9.0", cloudAssets("0.9.0"));
  git.commit();
  await allowUnsigned();
  const allowed = readFileSync(join(world.data, `providers/a/${CLOUD}.json`), "utf8");
  await world.addKey(signer.publicKey(), "acme");
  await provider(CLOUD, "1.0.0", cloudAssets("1.0.0", signer));
  git.checkout();
  git.clean();
  expect(await publishUnsigned()).toContain("must be signed");
  world.write(`providers/a/${CLOUD}.json`, allowed);
  expect(await publishUnsigned()).toContain("must be signed");
  await allowUnsigned();
  expect(await publishUnsigned()).toContain('"published"');
});

test("so does one whose imported version the crawler had found signed", async () => {
  const harness = await createHarness();
  const [git, widget, signer] = [gitIn(harness), harness.provider(), createSigner()];
  widget.publish("1.0.0", { signer });
  harness.write(harness.pathOf(WIDGET), { versions: [widget.imported("1.0.0")] });
  git.commit();
  harness.putKey(signer);
  await harness.audit();
  git.checkout();
  git.clean();
  await harness.audit();
  widget.publish("1.1.0");
  await harness.sweep();
  expect(await harness.listed()).toEqual(["1.0.0"]);
  expect((await harness.versionStatus("1.1.0"))?.reason).toContain("must be signed");
});

test("a key that is added again is no longer missed, and an earlier release's revocation is remembered", async () => {
  const { world, server, signer, git } = await withSignedUpload();
  await server.stop();
  rmSync(join(world.data, "keys"), { recursive: true });
  expect(await missingIn(world)).toMatchObject([{ address: KEY_FILE }]);
  await world.addKey(signer.publicKey(), "acme");
  expect(await missingIn(world)).toEqual([]);

  git.commit();
  await decide(world, "revoke", signer);
  dropRememberedVersions(world);
  await world.ok("index");
  git.clean();
  expect(await keyStates(world)).toEqual(["revoked"]);
});

test.each(RUNTIMES)("`sync push` to %s takes along a revocation that the tree has lost", async (runtime) => {
  const [{ world, signer, git }, registry] = [await withSignedUpload(), await registryForTest(runtime)];
  await decide(world, "revoke", signer);
  git.clean();
  expect((await registry.command(["sync", "push", "--data", world.data])).code).toBe(0);
  expect((await registry.file(NAMESPACE)).keys).toMatchObject([{ status: "revoked" }]);
  expect(await registry.versions(CLOUD)).toEqual([]);
});
