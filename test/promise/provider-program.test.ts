import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { formatChecksums } from "../../registry/domain/checksums.ts";
import {
  CLIENTS,
  createProject,
  HOST,
  nullProviderBinary,
  requireProvider,
  THIS_PLATFORM,
} from "../../testkit/clients.ts";
import { zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, WIDGET } from "../crawler/harness.ts";
import { startRegistry, uploader } from "../publish/support.ts";

const NAME = "terraform-provider-widget";
const PROGRAM = `${NAME}_v1.0.0`;
const SBOM = `${NAME}_1.0.0.spdx.json`;
const WINDOWS = "windows_amd64";
const LINUX = "linux_amd64";

const withMode = (mode: number, content: Uint8Array | string = "x") => ({ content, mode });
/** It records no modes. */
const madeOnWindows = (...names: string[]) =>
  zipSync(Object.fromEntries(names.map((name) => [name, Buffer.from("x")])));

function releaseOf(version: string, zips: Record<string, Uint8Array>, name = NAME) {
  const files = Object.entries(zips).map(([platform, zip]) => [`${name}_${version}_${platform}.zip`, zip] as const);
  const checksums = formatChecksums(files.map(([filename, zip]) => ({ filename, shasum: sha256(zip) })));
  return { ...Object.fromEntries(files), [`${name}_${version}_SHA256SUMS`]: checksums };
}

const CASES: [platform: string, zip: Uint8Array, refusal?: RegExp][] = [
  [LINUX, zipOf({ [PROGRAM]: withMode(0o644) }), /_v1.0.0", which clients take .* not executable.* mode 755/],
  [LINUX, zipOf({ [PROGRAM]: withMode(0o655) }), /not executable/],
  [LINUX, madeOnWindows(PROGRAM), /not executable.*made on Windows/],
  [LINUX, zipOf({ [PROGRAM]: "x", [SBOM]: withMode(0o644) }), /spdx.json", which clients take .* Rename or remove/],
  [LINUX, zipOf({ [PROGRAM]: "x", [SBOM]: withMode(0o755) }), /spdx.json", .* is no program/],
  [LINUX, zipOf({ [PROGRAM]: "x", [`${NAME}_LICENSE`]: withMode(0o755) }), /LICENSE", .* is no program/],
  [LINUX, zipOf({ [PROGRAM]: "x", [NAME]: withMode(0o120777, PROGRAM) }), /is a link/],
  [LINUX, zipOf({ [PROGRAM]: "" }), /is empty/],
  [LINUX, zipOf({ [PROGRAM]: "x", LICENSE: withMode(0) }), /"LICENSE", which its owner may not read/],
  [WINDOWS, madeOnWindows(`${PROGRAM}.exe`, SBOM), /spdx.json/],
  [WINDOWS, madeOnWindows(`${PROGRAM}.exe`, `${NAME}.config`), /does not end in .exe/],
  [WINDOWS, madeOnWindows(NAME), /does not end in .exe/],
  [LINUX, zipOf({ [PROGRAM]: withMode(0o500), [`${PROGRAM}.spdx.json`]: withMode(0o644) })],
  [LINUX, zipOf({ [PROGRAM]: "x", [`docs/${SBOM}`]: "{}", [`${NAME}-docs.json`]: withMode(0o644) })],
  [LINUX, zipOf({ [PROGRAM]: "x", [`${NAME}_1.0.0/README`]: withMode(0o644) })],
  [WINDOWS, madeOnWindows(`${PROGRAM}.exe`)],
  [WINDOWS, madeOnWindows(NAME, `${NAME}.exe`)],
  [WINDOWS, zipOf({ [`${PROGRAM}.exe`]: withMode(0o644), LICENSE: withMode(0) })],
];

test("a crawl refuses a zip whose program no client could start, and only such a zip", async () => {
  const h = await createHarness();
  const { repo } = h.provider();
  for (const [at, [platform, zip]] of CASES.entries())
    repo.release(`v1.${at}.0`, releaseOf(`1.${at}.0`, { [platform]: zip }));
  await h.sweep();
  for (const [at, [, , refusal]] of CASES.entries()) {
    expect(await h.versionStatus(`1.${at}.0`)).toMatchObject(
      refusal ? { code: "bad-archive", reason: expect.stringMatching(refusal) } : { state: "listed" },
    );
  }
});

test("so does an upload", async () => {
  const { server } = await startRegistry();
  const api = uploader(server.get);
  for (const [at, [platform, zip, refusal]] of CASES.entries()) {
    const { status, text } = await api.provider(WIDGET, `1.${at}.0`, releaseOf(`1.${at}.0`, { [platform]: zip }));
    expect(status, text).toBe(refusal ? 422 : 201);
  }
});

test("an audit takes from a listed version only the platform that cannot be used", async () => {
  const h = await createHarness();
  const widget = h.provider();
  const zips = { [WINDOWS]: madeOnWindows(`${PROGRAM}.exe`), [LINUX]: madeOnWindows(PROGRAM) };
  widget.repo.release("v1.0.0", releaseOf("1.0.0", zips));
  // As an earlier release recorded it, which hashed the zips and did not look at their modes.
  const entry = widget.imported("1.0.0");
  const targets = entry.targets.map((target) => ({ ...target, h1: `h1:${"A".repeat(43)}=` }));
  h.write(h.pathOf(WIDGET), { versions: [{ ...entry, signer: "none", targets }] });
  expect((await h.audit()).drift).toMatchObject([{ withdrawn: false, reason: expect.stringContaining(LINUX) }]);
  expect((await h.audit()).drift).toEqual([]);
  expect(h.entry("1.0.0").targets).toMatchObject([{ os: "windows" }]);
  expect(await h.versionStatus("1.0.0")).toMatchObject({
    state: "listed",
    notes: [expect.stringMatching(/not executable/)],
  });
});

describe.skipIf(lacks("tofu", "terraform", "null-provider"))("judged by the clients", () => {
  test("the newest version that runs is the one that they get", async () => {
    const h = await createHarness();
    const name = "terraform-provider-null";
    const { repo } = h.provider(`acme/${name}`);
    const program = `${name}_v1.0.0`;
    const zips = [
      zipOf({ [program]: nullProviderBinary(), [`${program}.spdx.json`]: withMode(0o644, "{}") }),
      zipOf({ [program]: withMode(0o644) }),
      zipOf({ [program]: "x", [`${name}_1.2.0.spdx.json`]: withMode(0o644, "{}") }),
    ];
    for (const [at, zip] of zips.entries())
      repo.release(`v1.${at}.0`, releaseOf(`1.${at}.0`, { [THIS_PLATFORM]: zip }, name));
    await h.sweep();
    const server = await h.serve();
    for (const client of CLIENTS) {
      const mainTf = `${requireProvider(`${HOST}/acme/null`)}resource "null_resource" "it" {}`;
      const project = createProject(client, mainTf, { registryUrl: server.url });
      expect((await project.init()).output).toContain("null v1.0.0");
      expect((await project.apply()).output).toContain("1 added");
    }
  });
});
