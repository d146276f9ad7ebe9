// @module-tag quick
import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HistoryAllowance } from "../../crawler/history-allowance.ts";
import { auditSome } from "../../crawler/schedule/background-audit.ts";
import { GIB } from "../../registry/domain/limits.ts";
import { HOUR } from "../../registry/domain/time.ts";
import { THIS_PLATFORM } from "../../testkit/clients.ts";
import { createHarness, type Harness, versionsUpTo, WIDGET } from "../crawler/harness.ts";

const NO_PROGRAM = { binaryName: "README" };

/** Each release that is downloaded counts as one of 2 GiB. */
function withLargeReleases() {
  const { countVersion } = HistoryAllowance.prototype;
  const spy = vi.spyOn(HistoryAllowance.prototype, "countVersion").mockImplementation(function () {
    countVersion.call(this, 2 * GIB);
  });
  onTestFinished(() => spy.mockRestore());
}

/** The versions whose zips were answered with this status since the last sweep began. */
function zipsAnswered(h: Harness, status: number) {
  const paths = h.github.requests.filter((request) => request.status === status).map(({ path }) => path);
  return [...new Set(paths.flatMap((path) => /_([\d.]+)_\w+\.zip$/.exec(path)?.[1] ?? []))];
}

const refusals = (h: Harness) => h.file(WIDGET).versions_errors.map(({ version, code }) => `${version} ${code}`);

test.each([true, false])("add checks and keeps every release of a short history (digests: %s)", async (digests) => {
  const h = await createHarness({ keepArchives: true });
  const widget = h.provider();
  widget.publish("0.1.0", { ...NO_PROGRAM, digests });
  widget.publish("0.2.0", { digests }).upload(widget.fileName("0.2.0"), "tampered");
  for (const version of versionsUpTo(4)) widget.publish(version, { digests });
  await h.ok("add", widget.repo.fullName);
  expect(refusals(h)).toEqual(["0.2.0 checksum-mismatch", "0.1.0 bad-archive"]);
  expect(h.file(WIDGET).versions.filter(({ targets }) => targets.every(({ h1, kept }) => h1 && kept))).toHaveLength(4);
});

describe("past a visit's allowance", () => {
  test("a release with digests is checked by range, fifty at a visit, and never downloaded", async () => {
    withLargeReleases();
    const h = await createHarness();
    const widget = h.provider(undefined, { platforms: [THIS_PLATFORM], protocols: null });
    widget.publish("0.1.0", NO_PROGRAM);
    widget.publish("0.2.0").upload(widget.fileName("0.2.0"), "tampered");
    widget.publish("0.3.0", { binary: randomBytes(300_000) });
    const versions = versionsUpTo(53).toReversed();
    for (const version of versions) widget.publish(version);
    await h.sweep();
    expect([await h.listed(), zipsAnswered(h, 200)]).toEqual([versions, versions.slice(0, 3)]);

    await h.sweep();
    expect([zipsAnswered(h, 200), h.asked("storage").filter((path) => path.endsWith(".zip")).length]).toEqual([[], 2]);
    expect(await h.listed()).toEqual([...versions, "0.3.0"]);
    expect(refusals(h)).toEqual(["0.2.0 checksum-mismatch", "0.1.0 bad-archive"]);
    await h.sweep();
    expect(h.asked("rest", "download")).toEqual([]);
  });

  test.each(["states no digests", "ignores Range"])(
    "where the host %s, releases wait and are downloaded at 2 GiB an hour, and a new one does not wait",
    async (host) => {
      withLargeReleases();
      const h = await createHarness();
      const widget = h.provider();
      const digests = host !== "states no digests";
      if (digests) h.github.fault(({ kind }) => kind === "storage", "ignore-range");
      for (const version of versionsUpTo(7))
        widget.publish(version, { digests, ...(version === "1.0.0" && NO_PROGRAM) });
      await h.sweep();
      expect(await h.listed()).toEqual(["1.0.6", "1.0.5", "1.0.4"]);

      h.advance(2 * HOUR);
      await h.sweep();
      expect(h.asked("rest", "download")).toEqual([]);
      widget.publish("2.0.0", { digests });
      expect((await h.sweep()).added).toBe(1);
      h.advance(2 * HOUR);
      expect((await h.sweep()).added).toBe(3);
      h.advance(3 * HOUR);
      await h.sweep();
      expect([(await h.listed()).length, refusals(h)]).toEqual([7, ["1.0.0 bad-archive"]]);
    },
  );

  test("audit checks every release that waits", async () => {
    withLargeReleases();
    const h = await createHarness();
    const widget = h.provider();
    for (const version of versionsUpTo(8)) widget.publish(version, { digests: false });
    await h.sweep();
    expect(await h.listed()).toHaveLength(3);
    await h.audit();
    expect(await h.listed()).toHaveLength(8);
  });
});

test("versions that were listed unopened stay listed, and the background audit reaches the oldest", async () => {
  const h = await createHarness({ rotation: true });
  const widget = h.provider(undefined, { signer: { sign: () => Buffer.from("signed") } });
  for (const version of versionsUpTo(4)) widget.publish(version, version === "1.0.0" ? NO_PROGRAM : {});
  h.write(h.pathOf(WIDGET), { versions: versionsUpTo(4).map((version) => widget.imported(version)) });
  await h.sweep();
  expect([await h.listed(), h.asked("download")]).toEqual([versionsUpTo(4).toReversed(), []]);

  // The three newest can never be completed, and must not take every turn.
  h.github.fault(({ path }) => /_1\.0\.[123]_.*zip$/.test(path), { status: 422 });
  for (const _round of [1, 2]) {
    await auditSome(h.crawler, GIB, GIB, new AbortController().signal);
    h.advance(7 * HOUR);
  }
  expect(await h.listed()).toEqual(["1.0.3", "1.0.2", "1.0.1"]);
});
