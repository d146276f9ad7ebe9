import { describe, expect, test } from "vitest";
import { DAY, MINUTE } from "../../registry/domain/time.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, NETWORK, versionsUpTo, WIDGET } from "./harness.ts";

describe("a version that was imported with its annotated tag's own id", () => {
  async function imported(options?: Parameters<typeof createHarness>[0]) {
    const h = await createHarness(options);
    const { repo } = h.module();
    repo.commit({ "main.tf": "# first\n" });
    const commit = repo.tag("v1.0.0", { annotated: true });
    const { object } = repo.findTag("v1.0.0");
    h.write(h.pathOf(NETWORK), { versions: [{ version: "v1.0.0", commit: object }] });
    return { h, repo, commit, object };
  }

  test.each([{ token: true }, { token: false }, { keepArchives: true }])("has not drifted (%o)", async (options) => {
    const { h, object } = await imported(options);
    await h.sweep();
    await h.ok("audit");
    expect(await h.versionStatus("1.0.0", NETWORK)).toMatchObject({ state: "listed", commit: object, notes: [] });
  });

  test("costs a sweep no visit", async () => {
    const { h } = await imported();
    await h.sweep({ moduleNamespace: "decoy" });
    expect((await h.sweep()).visited).toBe(1);
    expect(h.asked("git", "rest")).toEqual([]);
  });

  test("comes back if it was withdrawn for that", async () => {
    const { h, object } = await imported();
    const withdrawn = { by: "crawler", reason: "Its tag was moved, and its commit is on no branch or tag." };
    h.write(h.pathOf(NETWORK), { versions: [{ version: "v1.0.0", commit: object, withdrawn }] });
    await h.sweep();
    expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);
  });

  test("stays when only the API lists the tags, which does not show that id", async () => {
    const { h } = await imported();
    h.github.fault(({ kind }) => kind === "git", { status: 401 });
    expect(await h.audit(NETWORK)).toMatchObject({ drift: [], error: undefined });
  });

  test.skipIf(lacks("tofu"))("installs the same code before and after its tag is moved", async () => {
    const { h, repo, commit } = await imported();
    await h.ok("audit");
    expect((await h.installs(NETWORK)).moduleText()).toBe("# first\n");
    repo.commit({ "main.tf": "# second\n" });
    repo.tag("v1.0.0", { annotated: true });
    await h.sweep();
    await h.restartServer();
    expect(await h.versionStatus("1.0.0", NETWORK)).toMatchObject({
      commit,
      notes: [expect.stringContaining("moved")],
    });
    expect((await h.installs(NETWORK)).moduleText()).toBe("# first\n");
  });
});

describe("a release that an audit withdraws for its zip", () => {
  async function history() {
    const h = await createHarness({ rotation: true });
    const widget = h.provider();
    for (const version of versionsUpTo(14))
      widget.publish(version, version === "1.0.2" ? { binaryName: "README" } : {});
    h.write(h.pathOf(WIDGET), { versions: versionsUpTo(14).map(widget.imported).toReversed() });
    await h.sweep();
    return { h, widget };
  }

  async function expectItStaysWithdrawn(h) {
    for (const wait of [0, 16 * MINUTE, 3 * DAY]) {
      h.advance(wait);
      await h.sweep();
      expect(await h.versionStatus("1.0.2")).toMatchObject({
        state: "withdrawn",
        reason: expect.stringContaining("no program"),
      });
    }
    expect(await h.listed()).toHaveLength(13);
  }

  test("is not listed again by a crawl, by one with no memory, or when its repository comes back", async () => {
    const { h, widget } = await history();
    expect((await h.audit()).drift).toMatchObject([{ version: "1.0.2", withdrawn: true }]);
    await expectItStaysWithdrawn(h);
    widget.repo.setPrivate(true);
    await h.sweep();
    widget.repo.setPrivate(false);
    await h.ports.crawlStore.forget([WIDGET]);
    await expectItStaysWithdrawn(h);

    widget.publish("1.0.2");
    await h.ok("reindex", WIDGET, "1.0.2", "--reason", "It was built again.");
    expect(await h.listed()).toHaveLength(14);
  });

  test("is opened again before a withdrawal by the crawler is taken back", async () => {
    const { h, widget } = await history();
    const file = h.file(WIDGET);
    const reason = `${widget.fileName("1.0.2")} has no program named terraform-provider-widget.`;
    file.versions.find(({ version }) => version === "1.0.2").withdrawn = { by: "crawler", reason };
    h.write(h.pathOf(WIDGET), file);
    await h.ports.crawlStore.forget([WIDGET]);
    await expectItStaysWithdrawn(h);
  });
});

describe("a repository on another host", () => {
  test("is refused by every command that adds one, and GitHub is not asked", async () => {
    const h = await createHarness({ rotation: true });
    h.github.createRepo("acme/terraform-aws-x").tag("v1.0.0");
    const url = "https://other.host/acme/terraform-aws-x";
    for (const args of [
      ["add", url],
      ["add", "https://other.host/acme"],
      ["add-module", "-repository", url, "-module-data", "modules"],
    ]) {
      const { code, output } = await h.run(args);
      expect([code === 0, output]).toEqual([
        false,
        expect.stringMatching(/other\.host.*does not crawl.*--forge KIND=/),
      ]);
    }
    expect([h.snapshot(), h.github.requests]).toEqual([{}, []]);
  });

  test("that a package's file names is not replaced by GitHub's of that name", async () => {
    const h = await createHarness();
    h.module().publish("2.0.0");
    const repository = "https://other.host/acme/terraform-aws-network";
    h.write(h.pathOf(NETWORK), { repository, versions: [{ version: "v1.0.0" }] });
    const before = h.snapshot()[h.pathOf(NETWORK)];
    await h.sweep();
    expect((await h.run(["add", "acme/terraform-aws-network"])).output).toContain("on other.host");
    expect(h.snapshot()[h.pathOf(NETWORK)]).toBe(before);
    expect((await h.status(NETWORK)).problem).toContain("not crawled");
  });
});
