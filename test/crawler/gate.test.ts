import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { streamOf } from "../../registry/domain/bytes.ts";
import { formatChecksums, parseChecksums } from "../../registry/domain/checksums.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { hashZipEntries } from "../../registry/verify/zip-entries.ts";
import { THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, type Harness, WIDGET, without } from "./harness.ts";

const PROGRAM = "terraform-provider-widget_v1";

function refusals(h: Harness) {
  return Object.fromEntries((h.file(WIDGET).versions_errors ?? []).map(({ version, code }) => [version, code]));
}

/** A release whose SHA256SUMS is true to this zip. */
function releaseOf(version: string, zip: Uint8Array | string) {
  const prefix = `terraform-provider-widget_${version}_`;
  const filename = `${prefix}${THIS_PLATFORM}.zip`;
  const shasum = sha256(zip);
  return { [filename]: zip, [`${prefix}SHA256SUMS`]: formatChecksums([{ shasum, filename }]) };
}

/** Makes the central directory state these unpacked sizes. */
function claiming(zip: Uint8Array, ...sizes: number[]) {
  const bytes = Buffer.from(zip);
  let at = -1;
  for (const size of sizes) {
    at = bytes.indexOf("PK\x01\x02", at + 1, "latin1");
    bytes.writeUInt32LE(size, at + 24);
  }
  return bytes;
}

describe("a provider with a key", () => {
  test.each([
    { token: true, digests: true },
    { token: false, digests: false },
  ])("never lists a forged release (%o)", async ({ token, digests }) => {
    const h = await createHarness({ token });
    const [signer, stranger] = [createSigner(), createSigner()];
    h.putKey(signer);
    const widget = h.provider(undefined, { signer });
    widget.publish("1.0.0");
    await h.sweep();

    const forged = (version: string) => widget.assets(version, { binary: Buffer.from("forged"), signer: undefined });
    const release = (version: string, assets) => widget.repo.release(`v${version}`, assets, { digests });
    release("1.1.0", { ...widget.assets("1.1.0"), ...without(forged("1.1.0"), /SUMS|freebsd/) });
    release("1.2.0", { ...widget.assets("1.2.0"), ...forged("1.2.0") });
    release("1.3.0", widget.assets("1.3.0", { signer: stranger }));
    release("1.4.0", forged("1.4.0"));
    release("1.5.0", widget.assets("1.5.0", { signer: { sign: () => Buffer.from("not a signature") } }));
    // Sound files of another version, under this one's names.
    const replayed = Object.entries(widget.assets("1.0.0")).map(([name, bytes]) => [
      name.replace("1.0.0", "1.6.0"),
      bytes,
    ]);
    release("1.6.0", Object.fromEntries(replayed));
    await h.sweep();
    expect(refusals(h)).toEqual({
      "1.1.0": "checksum-mismatch",
      "1.2.0": "bad-signature",
      "1.3.0": "unknown-signer",
      "1.4.0": "no-signature",
      "1.5.0": "bad-signature",
      "1.6.0": "no-platforms",
    });
    expect(await h.listed()).toEqual(["1.0.0"]);

    h.removeKeys();
    widget.publish("2.0.0");
    await h.sweep();
    expect(h.file(WIDGET).versions).toMatchObject([{ version: "1.0.0", signer: signer.fingerprint }]);
    expect(await h.listed()).toEqual([]);
    h.putKey(signer);
    await h.sweep();
    expect(await h.listed()).toEqual(["2.0.0", "1.0.0"]);
  });

  test("admits unsigned releases only on an operator's decision, which the next signed one ends", async () => {
    const h = await createHarness();
    const signer = createSigner();
    h.putKey(signer);
    const widget = h.provider();
    widget.publish("1.0.0", { signer });
    await h.sweep();
    const allow = () => h.run(["allow-unsigned", WIDGET, "--reason", "The key is lost."]);
    expect((await allow()).code).toBe(1);
    h.removeKeys();
    widget.publish("1.1.0");
    expect((await h.sweep()).refused).toBe(1);
    expect((await allow()).code).toBe(0);
    await h.sweep();
    expect(h.entry("1.1.0").signer).toBe("none");

    h.putKey(signer);
    widget.publish("1.2.0", { signer });
    await h.sweep();
    h.removeKeys();
    widget.publish("1.3.0");
    await h.sweep();
    expect(refusals(h)).toEqual({ "1.3.0": "no-signature" });
  });
});

test("a release over a limit, or one that would not install, is refused and leaves nothing behind", async () => {
  const h = await createHarness({ keepArchives: true });
  const widget = h.provider();
  widget.publish("0.1.0");
  await h.sweep();
  const blobs = () => readdirSync(h.blobFolder, { recursive: true }).sort();
  const before = blobs();
  expect(before).not.toEqual([]);

  const oversized = (version: string, rest: string, limit: number) => ({
    ...widget.assets(version),
    [widget.fileName(version, rest)]: new Uint8Array(limit + 1),
  });
  const zipped = (files) => (version: string) => releaseOf(version, zipOf({ [PROGRAM]: "x", ...files }));
  const manyFiles = Object.fromEntries(Array.from({ length: LIMITS.archiveEntries }, (_, at) => [`f${at}`, ""]));
  const manyPlatforms = Array.from({ length: LIMITS.platformsPerRelease + 1 }, (_, at) => `linux_a${at}`);
  const twoFiles = zipOf({ [PROGRAM]: "x".repeat(1000), other: "y" });
  const cases: [RegExp, (version: string) => Record<string, Uint8Array | string>][] = [
    [/SHA256SUMS is over the limit/, (version) => oversized(version, "SHA256SUMS", LIMITS.checksumsBytes)],
    [/sig is over the limit/, (version) => oversized(version, "SHA256SUMS.sig", LIMITS.signatureBytes)],
    [/manifest.json is over the limit/, (version) => oversized(version, "manifest.json", LIMITS.manifestBytes)],
    [/more than 100 platforms/, (version) => widget.assets(version, { platforms: manyPlatforms })],
    [/zip is over the limit of 2 GiB/, (version) => widget.assets(version)],
    [/more than 50000 entries/, zipped(manyFiles)],
    [/unpacks to more than 4 GiB/, (version) => releaseOf(version, claiming(twoFiles, 3e9, 3e9))],
    [/cannot be unpacked/, (version) => releaseOf(version, claiming(twoFiles, 10))],
    [/cannot be unpacked/, (version) => releaseOf(version, "no zip")],
    [/clients refuse to unpack|cannot be unpacked/, zipped({ "../outside": "" })],
    [/both a file and a folder/, zipped({ docs: "", "docs/index.md": "" })],
    [/has no program named/, (version) => releaseOf(version, zipOf({ [`bin/${PROGRAM}`]: "x" }))],
    [/protocol 4.0, which clients refuse/, (version) => widget.assets(version, { protocols: ["4.0"] })],
  ];
  const releases = cases.map(([, assets], at) => widget.repo.release(`v1.${at}.0`, assets(`1.${at}.0`)));
  releases[4].assets[0].size = LIMITS.archiveBytes + 1;
  releases[4].assets[1].size = LIMITS.archiveBytes + 1;
  // The last sweep has only the files that are too large to download.
  for (const release of releases.slice(0, 5)) release.draft = true;
  await h.sweep();
  for (const release of releases.slice(0, 5)) release.publish();
  await h.sweep();
  expect(await h.listed()).toEqual(["0.1.0"]);
  for (const [at, [reason]] of cases.entries()) expect((await h.versionStatus(`1.${at}.0`)).reason).toMatch(reason);
  expect(h.asked("download").filter((path) => /zip$|1\.0\.0_SHA256SUMS/.test(path))).toEqual([]);
  expect(blobs()).toEqual(before);
});

test.each(["Node's", "web"])("a large file is hashed and its damage found with %s streams", async (kind) => {
  const hasher = kind === "web" ? { ...nodeHasher, digestDeflated: undefined } : nodeHasher;
  const blobs = createFileBlobs(temporaryFolder());
  const content = Buffer.concat([randomBytes(1_200_000), Buffer.alloc(1_000_000)]);
  const zip = Buffer.from(zipOf({ LICENSE: "", [PROGRAM]: content }));
  const directory = zip.lastIndexOf("PK\x01\x02", -1, "latin1");
  async function hashed(change = (_: Buffer): unknown => undefined) {
    const bytes = Buffer.from(zip);
    change(bytes);
    const staged = await blobs.stage(streamOf(bytes));
    return hashZipEntries(staged, "a.zip", hasher).finally(staged[Symbol.asyncDispose]);
  }
  expect((await hashed()).get(PROGRAM)).toBe(sha256(content));
  const [crc, storedSize, size, offset] = [16, 20, 24, 42].map((field) => directory + field);
  const damages = [
    [crc, 1],
    [storedSize, 1000],
    [storedSize, 1e9],
    [size, 1e6],
    [size, 3e6],
    [offset, 5],
    [600_000, 0],
  ];
  for (const [at, value] of damages) {
    await expect(
      hashed((bytes) => bytes.writeUInt32LE(value, at)),
      `${at}`,
    ).rejects.toMatchObject({ code: "bad-archive" });
  }
});

test.skipIf(lacks("tofu"))("the recorded h1 is the one that tofu computes, whatever the zip holds", async () => {
  const h = await createHarness();
  const files = { Zebra: "z", [PROGRAM]: "x", "docs/ü ñ.md": "u", "docs-a": "", "./dotted": "d", 𝒳: "a", "～": "b" };
  h.provider().repo.release("v1.0.0", releaseOf("1.0.0", zipOf(files)));
  await h.sweep();
  const lockFile = (await h.installs(WIDGET)).project.lockFile();
  expect(lockFile.match(/h1:[^"]+/g)).toEqual([h.entry("1.0.0").targets[0].h1]);
});

test("checksums survive any line ending, letter case and spacing", () => {
  const line = fc.record({
    shasum: fc.stringMatching(/^[0-9a-f]{64}$/),
    filename: fc.stringMatching(/^\w[\w.+-]{0,30}$/),
  });
  const lines = fc.uniqueArray(line, { selector: ({ filename }) => filename });
  const style = fc.tuple(
    fc.constantFrom("\n", "\r\n"),
    fc.constantFrom(" ", "  ", "\t", " *"),
    fc.boolean(),
    fc.boolean(),
  );
  const property = fc.property(lines, style, (targets, [ending, gap, upper, ended]) => {
    const rows = targets.map(({ shasum, filename }) => (upper ? shasum.toUpperCase() : shasum) + gap + filename);
    const parsed = parseChecksums(Buffer.from(rows.join(ending) + (ended && rows.length > 0 ? ending : "")));
    expect(parsed.lines.map(({ sha256, basename }) => ({ shasum: sha256, filename: basename }))).toEqual(targets);
    expect([parsed.defect, parsed.strayLine]).toEqual([undefined, undefined]);
  });
  fc.assert(property, { seed: 1 });
});
