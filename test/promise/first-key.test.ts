import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readPrivateKey, type SecretKeyPacket } from "openpgp";
import { describe, expect, test } from "vitest";
import { DAY, isoTime } from "../../registry/domain/time.ts";
import { CLIENTS, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, type Harness, WIDGET } from "../crawler/harness.ts";

const daysAgo = (days: number) => new Date(Date.now() - days * DAY);
const [lost, current, later] = [1, 2, 3].map(() => createSigner({ createdAt: daysAgo(100) }));

/** As the public registry's workflow names it. */
const keyName = (days: number) => `provider-${Math.floor(Number(daysAgo(days)) / 1000)}`;
const downloadPath = (version: string) =>
  `v1/providers/${WIDGET}/${version}/download/${THIS_PLATFORM.replace("_", "/")}`;

/** Each version has a signer, an age in days, and a `discovered` unless it is `dateless`. */
async function imported(releases: Record<string, [Signer, number, "dateless"?]>) {
  const h = await createHarness();
  const widget = h.provider();
  const versions = Object.entries(releases).map(([version, [signer, days, dateless]]) => {
    widget.publish(version, { signer, publishedAt: daysAgo(days) });
    return { ...widget.imported(version), discovered: dateless ? undefined : isoTime(Number(daysAgo(days))) };
  });
  h.write(h.pathOf(WIDGET), { versions: versions.toReversed() });
  return { h, widget };
}

async function standings(h: Harness) {
  return Object.fromEntries((await h.status()).versions.map(({ version, trust, state }) => [version, trust ?? state]));
}

describe.skipIf(lacks("tofu", "terraform"))("a key file that is copied in leaves older versions installing", () => {
  test("on a server that never crawls, in an export, and after a sweep and an audit", async () => {
    const { h, widget } = await imported({
      "1.0.0": [lost, 60, "dateless"],
      "1.1.0": [lost, 50],
      "1.2.0": [current, 40],
    });
    h.putKey(current, keyName(0));
    h.github.resetRequests();
    await h.installs(WIDGET, "1.0.0", CLIENTS[0]);
    await h.installs(WIDGET, "1.1.0", CLIENTS[1]);
    expect(h.asked("rest", "graphql", "download").filter((path) => !path.endsWith(".zip"))).toEqual([]);

    const site = temporaryFolder();
    h.write(".registry/export-key.asc", later.privateKey());
    await h.ok(
      "generate",
      "--destination",
      site,
      "--signing-key",
      ".registry/export-key.asc",
      "--public-url",
      "https://registry.example.test",
    );
    expect(readFileSync(join(site, downloadPath("1.0.0")), "utf8")).toContain("countersigned/SHA256SUMS");

    widget.publish("2.0.0", { signer: current });
    widget.publish("2.1.0", { signer: lost });
    await h.sweep();
    const older = { "1.0.0": "countersigned", "1.1.0": "countersigned" };
    expect(await standings(h)).toEqual({ ...older, "1.2.0": "countersigned", "2.0.0": "signed", "2.1.0": "refused" });
    await h.installs(WIDGET, "1.0.0");
    // An upload after the key does not change the recorded checksums.
    widget.repo
      .releases()
      .find(({ tag }) => tag === "v1.1.0")
      .upload("notes.txt", "").updatedAt += 60;
    await h.audit();
    expect(await standings(h)).toEqual({ ...older, "1.2.0": "signed", "2.0.0": "signed", "2.1.0": "refused" });
  });

  test("after a sweep that saw no key, if neither the file's name nor the version has a date", async () => {
    const { h } = await imported({ "1.0.0": [lost, 60, "dateless"], "1.1.0": [current, 50, "dateless"] });
    await h.sweep();
    h.putKey(current);
    await h.installs(WIDGET, "1.0.0");
    await h.sweep();
    expect(await standings(h)).toEqual({ "1.0.0": "countersigned", "1.1.0": "signed" });
    await h.installs(WIDGET, "1.0.0");
  });
});

test("a first sweep settles the versions that are older than the key itself, and downloads no other", async () => {
  const { h } = await imported({ "1.0.0": [lost, 200, "dateless"], "1.1.0": [current, 50, "dateless"] });
  h.putKey(current);
  await h.sweep();
  expect(await standings(h)).toEqual({ "1.0.0": "countersigned", "1.1.0": "unchecked" });
  expect(h.asked("download").join()).not.toMatch(/1\.1\.0|zip/);
});

test("a version from after the key is never countersigned, even when that key is deleted", async () => {
  const { h } = await imported({ "1.0.0": [lost, 60], "1.1.0": [lost, 20] });
  const first = keyName(30);
  h.putKey(current, first);
  const before = { "1.0.0": "countersigned", "1.1.0": "unchecked" };
  expect(await standings(h)).toEqual(before);
  await h.sweep();
  h.putKey(later, keyName(10));
  rmSync(join(h.data, `keys/a/acme/${first}.asc`));
  expect(await standings(h)).toEqual(before);
  const { signing_keys } = await (await h.serve()).json(`/${downloadPath("1.1.0")}`);
  expect(signing_keys.gpg_public_keys).toMatchObject([{ key_id: later.keyId }]);
  await h.sweep();
  expect(await standings(h)).toEqual({ "1.0.0": "countersigned", "1.1.0": "withdrawn" });
});

test("a revoked key takes with it the older versions that it may have signed", async () => {
  const { h } = await imported({ "1.0.0": [current, 60] });
  h.putKey(current, keyName(0));
  h.write("namespaces/a/acme.json", {
    keys: [{ fingerprint: current.fingerprint, status: "revoked", reason: "Lost." }],
  });
  expect(await standings(h)).toEqual({ "1.0.0": "withdrawn" });
});

test.each([
  ["before", 40, "countersigned"],
  ["after", 20, "unchecked"],
])("a subkey that was revoked %s its key was copied in takes only what it signed", async (_, days, meanwhile) => {
  const signer = createSigner({ createdAt: daysAgo(100) });
  signer.addSigningSubkey({ at: daysAgo(90) });
  const { h } = await imported({ "1.0.0": [lost, 60], "1.1.0": [signer, 50] });
  const key = await readPrivateKey({ armoredKey: signer.privateKey() });
  key.subkeys[0] = await key.subkeys[0].revoke(key.keyPacket as SecretKeyPacket, undefined, daysAgo(days));
  h.write(`keys/a/acme/${keyName(30)}.asc`, key.toPublic().armor());
  expect(await standings(h)).toEqual({ "1.0.0": meanwhile, "1.1.0": meanwhile });
  await h.sweep();
  expect(await standings(h)).toEqual({ "1.0.0": "countersigned", "1.1.0": "withdrawn" });
});

test("with --unsigned as-is, the key is served with every imported version, as the public registry does", async () => {
  const { h } = await imported({ "1.0.0": [lost, 60] });
  h.putKey(current, keyName(0));
  const { signing_keys } = await (await h.serve(["--unsigned", "as-is"])).json(`/${downloadPath("1.0.0")}`);
  expect(signing_keys.gpg_public_keys).toMatchObject([{ key_id: current.keyId }]);
});
