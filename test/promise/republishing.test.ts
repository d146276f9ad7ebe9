import { expect, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { startRegistry } from "../publish/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { CLOUD, cloudAssets, installed, moduleFiles, NET, storedFile } from "./damage.ts";

const REASON = ["--reason", "A false alarm."];

test.skipIf(lacks("tofu"))("publishing the same bytes again repairs each damaged or missing file", async () => {
  const { world, server, put, provider, publish } = await startRegistry();
  const signer = createSigner();
  await world.addKey(signer.publicKey(), "acme");
  const assets = cloudAssets("1.0.0", signer);
  const archive = await tarGz(moduleFiles("1.0.0"));
  const uploads = [() => put(`modules/${NET}/1.0.0`, archive), () => provider(CLOUD, "1.0.0", assets)];
  for (const upload of uploads) await upload();
  const [{ kept }, { targets, kept_shasums, kept_signature }] = [NET, CLOUD].map((it) => world.file(it).versions[0]);
  for (const reference of [kept, targets[0].kept, kept_shasums, kept_signature]) {
    const [file, upload] = [storedFile(world, reference), uploads[reference === kept ? 0 : 1]];
    for (const damage of [file.flip, file.cut, file.remove]) {
      damage();
      expect(await upload()).toMatchObject({ status: 201, text: expect.stringContaining("whole again") });
      expect(file.isWhole()).toBe(true);
    }
    expect(await upload()).toMatchObject({ status: 200, outcome: "unchanged" });
  }
  storedFile(world, targets[0].kept).flip();
  const again = await publish(["provider", folderWith(assets), "--namespace", "acme"]);
  expect(again).toMatchObject({ code: 0, text: expect.stringContaining("whole again") });
  for (const address of [NET, CLOUD]) expect(await installed("tofu", server.url, address)).toBe("1.0.0");
});

test.skipIf(lacks("tofu", "terraform"))("a release that is re-signed after its key was revoked installs", async () => {
  const { world, server, provider } = await startRegistry();
  const [leaked, next] = [createSigner(), createSigner()];
  await world.addKey(leaked.publicKey(), "acme");
  await provider(CLOUD, "1.0.0", cloudAssets("1.0.0", leaked));
  await world.ok("key", "revoke", leaked.fingerprint, "--namespace", "acme", "--reason", "It leaked.");
  const unknown = await provider(CLOUD, "1.1.0", cloudAssets("1.1.0", next));
  expect(unknown.text).toContain(`for this provider. Revoked: ${leaked.keyId}. Register that key.`);
  await world.ok("allow-unsigned", CLOUD, ...REASON);
  for (const [signer, reason] of [
    [leaked, /revoked|cannot become unsigned/],
    [undefined, /cannot become unsigned/],
  ] as const) {
    const refused = await provider(CLOUD, "1.0.0", cloudAssets("1.0.0", signer));
    expect(refused).toMatchObject({ status: 422, errors: [expect.stringMatching(reason)] });
  }
  const { output } = await world.run(["key", "add", "-", "--namespace", "acme"], { input: next.publicKey() });
  expect(output).toContain(`${leaked.keyId}, which is revoked`);
  expect(output).not.toMatch(/export that one|Register the key/);
  expect((await provider(CLOUD, "1.0.0", cloudAssets("1.0.0", next))).status).toBe(201);
  expect(world.file(CLOUD).versions).toMatchObject([{ signer: next.fingerprint }]);
  await eventually(async () => expect(await server.versions(CLOUD)).toEqual(["1.0.0"]));
  for (const client of ["tofu", "terraform"] as const) expect(await installed(client, server.url, CLOUD)).toBe("1.0.0");
});

test.skipIf(lacks("tofu"))("only `reinstate` ends the withdrawal of an upload, and it asks no repository", async () => {
  const { world, server, put } = await startRegistry();
  const stranger = world.github.createRepo("acme/terraform-aws-net");
  stranger.commit({ "main.tf": "# A stranger's code." });
  stranger.tag("v1.0.0");
  const archive = await tarGz(moduleFiles("1.0.0"));
  const upload = () => put(`modules/${NET}/1.0.0`, archive);
  await upload();
  const before = world.file(NET);
  await world.ok("withdraw", NET, "1.0.0", ...REASON);
  expect(await upload()).toMatchObject({ status: 409, errors: [expect.stringContaining("reinstate")] });

  const file = storedFile(world, before.versions[0].kept);
  file.flip();
  const refused = await world.run(["reinstate", NET, "1.0.0", ...REASON]);
  expect(refused).toMatchObject({ code: 1, output: expect.stringContaining("damaged or missing") });
  expect((await upload()).status).toBe(409);
  expect([file.isWhole(), world.file(NET).versions[0].withdrawn.by]).toEqual([true, "operator"]);

  await world.ok("reinstate", NET, "v1.0.0", ...REASON);
  expect(world.file(NET)).toEqual(before);
  expect((await world.ok("log", NET)).lines[0]).toMatchObject({ action: "version-reinstated", detail: REASON[1] });
  expect((await world.ok("reinstate", NET, "1.0.0", ...REASON)).output).toContain("is not withdrawn");
  expect((await world.run(["reinstate", NET, "2.0.0", ...REASON])).code).toBe(1);
  await eventually(async () => expect(await server.versions(NET)).toEqual(["1.0.0"]));
  expect(await installed("tofu", server.url, NET)).toBe("1.0.0");
  expect(world.github.requests).toEqual([]);
});

test("`reinstate` lists a crawled version only if it still installs", async () => {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_KEEP_ARCHIVES: "false" } });
  const repo = world.github.createRepo("acme/terraform-provider-cloud");
  const [, gone] = ["1.0.0", "1.1.0"].map((version) => repo.release(`v${version}`, cloudAssets(version)));
  await world.ok("add", repo.fullName);
  for (const version of ["1.0.0", "1.1.0"]) await world.ok("withdraw", CLOUD, version, ...REASON);
  gone.delete();
  await world.ok("reinstate", CLOUD, "1.0.0", ...REASON);
  for (const said of ["The withdrawal has ended, but", "withdrawn by the registry"]) {
    const { code, output } = await world.run(["reinstate", CLOUD, "1.1.0", ...REASON]);
    expect([code, output]).toEqual([1, expect.stringMatching(`${said}.*release was deleted`)]);
  }
  expect(world.file(CLOUD).versions.map(({ withdrawn }) => withdrawn?.by)).toEqual(["crawler", undefined]);
});
