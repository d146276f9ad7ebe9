import { describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../registry/domain/time.ts";
import { CLIENTS, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, NETWORK, PLATFORMS, uploadAll, versionsUpTo, WIDGET, without } from "../crawler/harness.ts";

const platformsOf = (entry) => entry.targets.map(({ os, arch }) => `${os}_${arch}`).sort();

describe("files that arrive late", () => {
  test.each([true, false])("a tag is listed once its assets arrive (token: %s)", async (token) => {
    const h = await createHarness({ token });
    const widget = h.provider();
    widget.repo.tag("v1.0.0");
    await h.sweep();
    expect(h.file(WIDGET).versions_errors).toMatchObject([{ version: "1.0.0", code: "no-release" }]);

    const release = widget.repo.release("v1.0.0");
    await h.sweep();
    expect(await h.versionStatus("1.0.0")).toMatchObject({ state: "refused", code: "no-checksums" });

    h.advance(10 * MINUTE);
    uploadAll(release, widget.assets("1.0.0"));
    await h.sweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
    expect(h.file(WIDGET).versions_errors).toBeUndefined();
  });

  test("a release is held until its last zip is completely uploaded", async () => {
    const h = await createHarness();
    const widget = h.provider();
    const assets = widget.assets("1.0.0");
    const late = widget.fileName("1.0.0", "freebsd_arm.zip");
    const release = widget.repo.release("v1.0.0", without(assets, /freebsd/));
    release.upload(late, assets[late], { state: "open" });
    await h.sweep();
    expect(await h.versionStatus("1.0.0")).toMatchObject({
      code: "incomplete",
      reason: expect.stringContaining("freebsd_arm"),
    });
    release.upload(late, assets[late]);
    await h.sweep();
    expect(platformsOf(h.entry("1.0.0"))).toEqual(PLATFORMS.toSorted());
  });

  test("after the grace period it is listed without the missing platform, which may still follow", async () => {
    const h = await createHarness();
    const widget = h.provider();
    const assets = widget.assets("1.0.0");
    const release = widget.repo.release("v1.0.0", without(assets, /freebsd/));
    widget.repo.release("v1.1.0", without(widget.assets("1.1.0"), /zip$/));
    await h.sweep();
    h.advance(6 * HOUR - MINUTE);
    await h.sweep();
    expect(await h.listed()).toEqual([]);
    h.advance(2 * MINUTE);
    await h.sweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
    expect(platformsOf(h.entry("1.0.0"))).toEqual([THIS_PLATFORM]);
    expect(h.entry("1.0.0").notes.join()).toContain("freebsd_arm");

    const late = widget.fileName("1.0.0", "freebsd_arm.zip");
    release.upload(late, "not the zip that was summed");
    await h.sweep();
    expect(platformsOf(h.entry("1.0.0"))).toEqual([THIS_PLATFORM]);
    release.upload(late, assets[late]);
    await h.sweep();
    expect(platformsOf(h.entry("1.0.0"))).toEqual(PLATFORMS.toSorted());
    expect(h.entry("1.0.0").notes.join()).not.toContain("freebsd_arm");
  });

  test("a manifest and a signature that come last complete the record", async () => {
    const h = await createHarness();
    const widget = h.provider();
    const assets = widget.assets("1.0.0", { protocols: ["6.0"], signer: createSigner() });
    const release = widget.repo.release("v1.0.0", without(assets, /manifest|sig$/));
    await h.sweep();
    expect(h.entry("1.0.0")).toMatchObject({ protocols: ["5.0"], needs_countersignature: true });
    expect(h.entry("1.0.0").notes).toHaveLength(2);
    uploadAll(release, without(assets, /zip$|SUMS$/));
    await h.sweep();
    const { protocols, notes, needs_countersignature } = h.entry("1.0.0");
    expect([protocols, notes, needs_countersignature]).toEqual([["6.0"], undefined, undefined]);
  });

  test("a backport's assets are noticed too, though its release is not among the newest", async () => {
    const h = await createHarness();
    const widget = h.provider();
    for (const version of versionsUpTo(4, "2.0.")) widget.publish(version);
    await h.sweep();
    const release = widget.repo.release("v1.9.5", {}, { publishedAt: new Date("2021-01-01") });
    await h.sweep();
    uploadAll(release, widget.assets("1.9.5"));
    await h.sweep();
    expect(await h.listed()).toContain("1.9.5");
  });

  test("a draft is not listed until it is published", async () => {
    const h = await createHarness();
    const release = h.provider().publish("1.0.0", { draft: true });
    await h.sweep();
    expect(await h.listed()).toEqual([]);
    release.publish();
    await h.sweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
  });
});

test("200 old tags with no release cost no request on later sweeps", async () => {
  const h = await createHarness();
  const widget = h.provider();
  widget.repo.tagMany(versionsUpTo(200, "v0.1."));
  widget.publish("1.0.0");
  await h.sweep();
  expect(h.file(WIDGET).versions_errors).toHaveLength(200);
  expect(h.asked("rest")).toHaveLength(1);
  h.advance(100 * 24 * HOUR);
  await h.sweep();
  expect(h.asked("rest", "git", "download")).toEqual([]);
  widget.publish("1.1.0");
  await h.sweep();
  expect(h.asked("rest", "git")).toHaveLength(2);
});

test("1.9.5, released after 2.3.0 from an old commit, is listed", async () => {
  const h = await createHarness();
  const [widget, network] = [h.provider(), h.module()];
  const old = [widget.repo.commit({ a: "old" }), network.repo.commit({ "main.tf": "" })];
  for (const version of versionsUpTo(12, "2.3.")) {
    widget.repo.commit({ a: version });
    widget.publish(version);
    network.publish(version);
  }
  await h.sweep();
  widget.repo.tag("v1.9.5", { commit: old[0] });
  widget.publish("1.9.5", { publishedAt: new Date("2021-01-01") });
  network.repo.tag("v1.9.5", { commit: old[1] });
  await h.sweep();
  expect(h.file(WIDGET).versions.at(-1)).toMatchObject({
    version: "1.9.5",
    targets: [{ h1: expect.stringMatching(/^h1:/) }, {}],
  });
  expect(h.file(NETWORK).versions.at(-1)).toMatchObject({ version: "v1.9.5", commit: old[1] });
});

test.each([
  ["not JSON", "{ nope"],
  ["of another shape", '{"metadata": {"protocol_versions": "6.0"}}'],
  ["empty", ""],
])("a manifest that is %s gives the default protocol and a note", async (_, manifest) => {
  const h = await createHarness();
  const widget = h.provider();
  widget.publish("1.0.0", { protocols: null }).upload(widget.fileName("1.0.0", "manifest.json"), manifest);
  await h.sweep();
  expect(h.entry("1.0.0").protocols).toEqual(["5.0"]);
  expect((await h.versionStatus("1.0.0")).notes.join()).toContain("manifest.json is malformed");
});

test("a manifest saved on Windows is read like any other", async () => {
  const h = await createHarness();
  const widget = h.provider();
  const manifest = '\ufeff{\r\n  "version": 1,\r\n  "metadata": { "protocol_versions": ["6.0"] }\r\n}\r\n';
  widget.publish("1.0.0", { protocols: null }).upload(widget.fileName("1.0.0", "manifest.json"), manifest);
  await h.sweep();
  expect(h.entry("1.0.0").protocols).toEqual(["6.0"]);
});

test("rare platforms are listed like any other", async () => {
  const h = await createHarness();
  const platforms = ["illumos_amd64", "linux_loong64", "linux_ppc64le", "linux_riscv64", "linux_s390x"];
  h.provider().publish("1.0.0", { platforms });
  await h.sweep();
  expect(platformsOf(h.entry("1.0.0"))).toEqual(platforms);
});

describe.skipIf(lacks("tofu", "terraform"))("judged by the clients", () => {
  test("pre-release, build and short versions install", async () => {
    const h = await createHarness();
    const signer = createSigner();
    h.putKey(signer);
    const [widget, network] = [h.provider(undefined, { signer }), h.module()];
    const versions = ["1.0.0-RC1", "1.0.0+ent", "1.2"];
    for (const version of versions) {
      widget.publish(version);
      network.publish(version);
    }
    await h.sweep();
    for (const version of versions) {
      expect((await h.installs(WIDGET, version)).project.lockFile()).toContain(h.entry(version).targets[1].h1);
      expect((await h.installs(NETWORK, version)).moduleText()).toBe(`# ${version}\n`);
    }
  });

  test("an armored signature and the ways of writing SHA256SUMS install", async () => {
    const h = await createHarness();
    const signer = createSigner();
    h.putKey(signer);
    const widget = h.provider(undefined, { signer });
    widget.publish("1.0.0", { signer: { sign: (data) => signer.sign(data, { armor: true }) } });
    widget.publish("1.1.0", { editChecksums: (text) => text.replaceAll("  ", " *") });
    widget.publish("1.2.0", {
      editChecksums: (text) =>
        `# sums\n${text.replace(/^(\w+) {2}(.*)$/gm, (_, sum, name) => `${sum.toUpperCase()}  dist/${name}\r`)}`,
    });
    await h.sweep();
    for (const client of CLIENTS) {
      for (const version of ["1.0.0", "1.1.0"]) {
        expect((await h.installs(WIDGET, version, client)).output).toContain(signer.keyId);
      }
      await h.installs(WIDGET, "1.2.0", client);
    }
  });

  test("a SHA256SUMS that the clients cannot read is never served as it is", async () => {
    const h = await createHarness();
    const signer = createSigner();
    h.putKey(signer);
    const [signed, keyless] = [h.provider(undefined, { signer }), h.provider("other/terraform-provider-widget")];
    const edits = [
      (text) => `${text}\n`,
      (text) => `\ufeff${text}`,
      (text) => text.replace(/^\w+ {2}(.*)$/gm, "# $1\n$&"),
    ];
    edits.forEach((editChecksums, minor) => {
      for (const widget of [signed, keyless]) widget.publish(`1.${minor}.0`, { editChecksums });
    });
    await h.sweep();
    expect(await h.listed()).toEqual([]);
    expect(h.file(WIDGET).versions_errors.map(({ code }) => code)).toEqual(Array(3).fill("bad-checksums"));
    expect((await h.versionStatus("1.0.0")).reason).toContain("blank line");
    expect((await h.versionStatus("1.0.0", keyless.address)).notes.join()).toContain("blank line");
    for (const version of ["1.0.0", "1.1.0", "1.2.0"]) await h.installs(keyless.address, version);
    expect(await (await h.serve(["--unsigned", "as-is"])).versions(keyless.address)).toEqual([]);
  });

  test("a SHA256SUMS that is not UTF-8 is refused, but withdraws no listed version", async () => {
    const h = await createHarness();
    const widget = h.provider();
    const publishInLatin1 = (version, release) => {
      const [name, sums] = Object.entries(widget.assets(version)).find(([name]) => name.endsWith("SHA256SUMS"));
      release.upload(name, Buffer.concat([sums, Buffer.from(`${"0".repeat(64)}  été.txt\n`, "latin1")]));
    };
    const listed = widget.publish("1.0.0");
    await h.sweep();
    publishInLatin1("1.0.0", listed);
    publishInLatin1("1.1.0", widget.publish("1.1.0"));
    expect((await h.trySweep()).failed).toBe(0);
    expect(await h.listed()).toEqual(["1.0.0"]);
    expect(await h.versionStatus("1.1.0")).toMatchObject({
      code: "not-utf8",
      reason: expect.stringMatching(/Save it/),
    });
  });

  test.each(["latin1", "utf16le"])("an armored signature in %s is refused, but withdraws nothing", async (encoding) => {
    const h = await createHarness({ keepArchives: false });
    const signer = createSigner();
    h.putKey(signer);
    const widget = h.provider(undefined, { signer });
    const sign = (data) =>
      Buffer.from(String(signer.sign(data, { armor: true })).replace("\n", "\nComment: été\n"), encoding);
    const listed = widget.publish("1.0.0");
    await h.sweep();
    uploadAll(listed, widget.assets("1.0.0", { signer: { sign } }));
    widget.publish("1.1.0", { signer: { sign } });
    await h.sweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
    expect(h.entry("1.0.0")).toMatchObject({ signer: signer.fingerprint, signature_base64: expect.any(String) });
    expect(await h.versionStatus("1.1.0")).toMatchObject({ code: "not-utf8" });
    listed.upload(widget.fileName("1.0.0"), "replaced");
    expect((await h.sweep()).withdrawn).toBe(1);
  });

  test("a listed version is withdrawn when its SHA256SUMS is replaced by one in UTF-16", async () => {
    const h = await createHarness();
    const widget = h.provider();
    widget.publish("1.0.0");
    const release = widget.publish("1.1.0");
    await h.sweep();
    const [name, sums] = Object.entries(widget.assets("1.1.0")).find(([name]) => name.endsWith("SHA256SUMS"));
    release.upload(name, Buffer.from(`\ufeff${sums}`, "utf16le"));
    expect(await h.trySweep()).toMatchObject({ withdrawn: 1, failed: 0 });
    expect(await h.listed()).toEqual(["1.0.0"]);
  });

  test.each([false, true])("replaced files never change the recorded hashes (kept: %s)", async (keepArchives) => {
    const h = await createHarness({ keepArchives });
    const signer = createSigner();
    h.putKey(signer);
    const widget = h.provider(undefined, { signer });
    widget.publish("1.0.0");
    const release = widget.publish("1.1.0");
    await h.sweep();
    const { targets } = h.entry("1.1.0");
    uploadAll(release, widget.assets("1.1.0", { binary: Buffer.from("rebuilt") }));
    await h.sweep();
    expect(h.entry("1.1.0").targets).toEqual(targets);
    const { output, project } = await h.installs(WIDGET);
    const status = await h.versionStatus("1.1.0");
    expect(keepArchives ? status.notes.join() : status.reason).toContain("files were replaced");
    expect(project.lockFile().includes(targets[1].h1)).toBe(keepArchives);
    expect(output.includes("files were replaced")).toBe(!keepArchives);

    uploadAll(release, widget.assets("1.1.0"));
    await h.sweep();
    expect(await h.versionStatus("1.1.0")).toMatchObject({ state: "listed", notes: [] });
  });

  test.each([false, true])("when the newest release is deleted, >= 1.0 installs (kept: %s)", async (keepArchives) => {
    const h = await createHarness({ keepArchives });
    const widget = h.provider();
    widget.publish("1.0.0");
    const newest = widget.publish("1.1.0");
    await h.sweep();
    newest.delete();
    await h.sweep();
    const { output } = await h.installs(WIDGET, ">= 1.0");
    expect(output).toContain(`Installed registry.example.test/acme/widget v${keepArchives ? "1.1.0" : "1.0.0"}`);
    expect(output.includes("release was deleted")).toBe(!keepArchives);
  });

  test("a module's version keeps its first commit when its tag is moved or deleted", async () => {
    const h = await createHarness();
    const network = h.module();
    network.publish("1.0.0", "first");
    network.publish("1.1.0", "second");
    await h.sweep();
    network.publish("1.0.0", "moved");
    network.repo.deleteTag("v1.1.0");
    await h.sweep();
    expect((await h.installs(NETWORK, "1.0.0")).moduleText()).toBe("# first\n");
    expect((await h.installs(NETWORK, "1.1.0")).moduleText()).toBe("# second\n");
    expect((await h.versionStatus("1.0.0", NETWORK)).notes.join()).toContain("tag was moved");
  });

  test.each([false, true])(
    "a commit that a forced push leaves behind never fails an install (kept: %s)",
    async (keepArchives) => {
      const h = await createHarness({ keepArchives });
      const network = h.module();
      const base = network.publish("1.0.0", "first");
      const amended = network.publish("1.1.0", "before the amendment");
      await h.sweep();
      network.repo.forcePush(base);
      network.publish("1.1.0", "after it");
      if (!keepArchives) expect((await h.init(NETWORK, "1.1.0")).code).toBe(1);
      await h.sweep();
      expect((await h.installs(NETWORK)).moduleText()).toBe(keepArchives ? "# before the amendment\n" : "# first\n");
      expect(h.entry("1.1.0", NETWORK).commit).toBe(amended);

      network.repo.forcePush(amended);
      network.repo.commit({ "README.md": "" });
      await h.sweep();
      expect((await h.installs(NETWORK)).moduleText()).toBe("# before the amendment\n");
    },
  );
});
