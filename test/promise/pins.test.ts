import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { keepBytes } from "../../registry/verify/staging.ts";
import { CLIENTS } from "../../testkit/clients.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { DiskRepo } from "../../testkit/github/disk-repo.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createHarness, NETWORK, versionsUpTo } from "../crawler/harness.ts";

describe("the first sweep pins imported module versions", () => {
  test.each([
    { token: true, count: 3, annotated: false },
    { token: true, count: 3, annotated: true },
    { token: true, count: 15, annotated: false },
    { token: false, count: 15, annotated: true },
  ])("with no download and none of the REST quota (%o)", async ({ token, count, annotated }) => {
    const h = await createHarness({ token, keepArchives: true });
    // From here on the rotation takes the decoy, and so does not visit the module.
    await h.sweep();
    const tags = versionsUpTo(count, "v1.0.").toReversed();
    h.write(h.pathOf(NETWORK), importedModule(...tags));
    const { repo } = h.module();
    const commits = tags.map((tag) => {
      repo.commit({ "main.tf": `# ${tag}\n` });
      return repo.tag(tag, { annotated });
    });
    await h.sweep();
    expect(h.file(NETWORK).versions).toEqual(tags.map((version, at) => ({ version, commit: commits[at] })));
    expect(h.file(NETWORK).repository).toBe(`${h.github.url}/${repo.fullName}`);
    expect(h.asked("rest", "download", "storage")).toEqual([]);
  });

  test.skipIf(lacks("tofu"))("so a tag that is moved afterwards installs the same code", async () => {
    const h = await createHarness();
    h.write(h.pathOf(NETWORK), importedModule("v1.0.0"));
    const network = h.module();
    network.publish("1.0.0", "as imported");
    await h.sweep();
    network.publish("1.0.0", "other code");
    expect((await h.installs(NETWORK, "1.0.0")).moduleText()).toBe("# as imported\n");
  });
});

describe("a version that differs only in build metadata", () => {
  test.skipIf(lacks(...CLIENTS))("does not change what the first listed one installs", async () => {
    const h = await createHarness();
    const network = h.module();
    network.publish("1.0.0", "first");
    await h.sweep();
    network.publish("1.0.0+later", "other code");
    expect(await h.sweep()).toMatchObject({ added: 0, refused: 1 });
    for (const client of CLIENTS) expect((await h.installs(NETWORK, "1.0.0", client)).moduleText()).toBe("# first\n");
    expect((await h.run(["reindex", NETWORK, "1.0.0+later", "--reason", "Try."])).output).toContain("listed first");
  });

  test.each(["module", "provider"])("of a %s is refused whichever came first, and stays so", async (kind) => {
    const h = await createHarness({ rotation: true });
    const { publish, address, repo } = h[kind]();
    for (const version of ["1.0.0+b", "2.0.0+b", "2.0.0", "3.0.0+1", "3.0.0+2"]) publish(version);
    await h.sweep();
    publish("1.0.0");
    await h.sweep();
    expect(await h.listed(address)).toEqual(["3.0.0+2", "2.0.0", "1.0.0+b"]);
    expect(h.file(address).versions_errors.map(({ code }) => code)).toEqual(Array(3).fill("same-version"));
    const before = h.snapshot();
    await h.sweep();
    expect([h.snapshot(), h.asked("download")]).toEqual([before, []]);
    repo.deleteTag("v1.0.0");
    await h.sweep();
    expect(h.file(address).versions_errors).toHaveLength(2);
  });
});

describe("a repository that is deleted and created again", () => {
  async function recreated(options) {
    const h = await createHarness(options);
    const old = h.module();
    for (const version of ["1.0.0", "1.1.0"]) old.publish(version);
    await h.sweep();
    old.repo.delete();
    h.module().publish("1.0.0", "a stranger's code");
    await h.sweep();
    return h;
  }

  test.each([true, false])("has its versions without a copy withdrawn by the next sweep (token: %s)", async (token) => {
    const h = await recreated({ token });
    expect(await h.listed(NETWORK)).toEqual([]);
    expect((await h.versionStatus("1.0.0", NETWORK)).reason).toContain("another now has that name");
    await h.ok("add", "acme/terraform-aws-network", "--accept-replacement");
    expect(await h.listed(NETWORK)).toEqual([]);
  });

  test("is named as a possible cause where its id was never seen", async () => {
    const h = await createHarness({ token: false });
    const old = h.module();
    const versions = ["1.1.0", "1.0.0"].map((version) => ({ version: `v${version}`, commit: old.publish(version) }));
    h.write(h.pathOf(NETWORK), { repository: `${h.github.url}/${old.repo.fullName}`, versions });
    old.repo.delete();
    h.module().publish("1.0.0", "a stranger's code");
    await h.sweep();
    for (const version of ["1.0.0", "1.1.0"])
      expect((await h.versionStatus(version, NETWORK)).reason).toContain("or its repository was created again");
  });

  test.skipIf(lacks("tofu"))("keeps the versions whose commits were pushed to it again", async () => {
    const h = await createHarness();
    const old = h.module();
    for (const version of ["1.0.0", "1.1.0"]) old.publish(version);
    await h.sweep();
    const clone = join(temporaryFolder(), "again.git");
    await runGit([
      "clone",
      "--bare",
      "--single-branch",
      "--branch",
      "v1.0.0",
      "--no-local",
      old.repo.gitDirectory(),
      clone,
    ]);
    old.repo.delete();
    await DiskRepo.open(h.github.site.model, "acme/terraform-aws-network", clone);
    await h.sweep();
    expect([await h.listed(NETWORK), h.file(NETWORK).replaced_by]).toEqual([["1.0.0"], expect.any(Object)]);
    expect((await h.installs(NETWORK)).moduleText()).toBe("# 1.0.0\n");
  });

  test.skipIf(lacks("tofu"))("has the others served from their copies", async () => {
    const h = await recreated({ keepArchives: true });
    expect((await h.installs(NETWORK, "1.0.0")).moduleText()).toBe("# 1.0.0\n");
  });
});

describe("a listed module version that the gate has never checked", () => {
  test("stays listed until an audit finds that no client loads it", async () => {
    const h = await createHarness();
    h.write(h.pathOf(NETWORK), importedModule("v1.1.0", "v1.0.0"));
    const network = h.module();
    network.publish("1.0.0");
    network.publish("1.1.0", "\nvariable {{");
    await h.sweep();
    expect(await h.listed(NETWORK)).toEqual(["1.1.0", "1.0.0"]);
    await h.audit(NETWORK);
    await h.sweep();
    expect([await h.listed(NETWORK), (await h.versionStatus("1.1.0", NETWORK)).reason]).toEqual([
      ["1.0.0"],
      expect.stringContaining("main.tf"),
    ]);
  });

  test("has an earlier release's copy replaced, and is never served from one that differs from a clone", async () => {
    const h = await createHarness({ keepArchives: true });
    const [network, lost] = [h.module(), h.module("acme/terraform-aws-lost")];
    const kept = await keepBytes(h.ports.blobs, await tarGz({ "top/main.tf": "" }));
    for (const { address, publish } of [network, lost]) {
      const versions = [{ version: "v1.0.0", commit: publish("1.0.0"), kept, kept_root: "top", prefer_git: true }];
      h.write(h.pathOf(address), {
        repository: `${h.github.url}/acme/terraform-aws-${address.split("/")[1]}`,
        versions,
      });
    }
    lost.repo.delete();
    await h.audit(lost.address);
    await h.audit(NETWORK);
    expect(await h.listed(lost.address)).toEqual([]);
    const { prefer_git, kept: replacement, kept_tree } = h.entry("1.0.0", NETWORK);
    expect([prefer_git, replacement === kept, kept_tree]).toEqual([undefined, false, expect.any(String)]);
  });
});

describe("a module's new tags", () => {
  test("are refused if no client could load them, and checked again only when they move", async () => {
    const h = await createHarness({ rotation: true });
    const network = h.module();
    network.publish("1.0.0", "\nvariable {{");
    expect(await h.sweep()).toMatchObject({ added: 0, refused: 1 });
    await h.sweep();
    expect(h.asked("storage")).toEqual([]);
    network.publish("1.0.0");
    expect([(await h.sweep()).added, h.file(NETWORK).versions_errors]).toEqual([1, undefined]);
  });

  test("wait for their check when their archives cannot be had, and status says so", async () => {
    const h = await createHarness();
    const network = h.module();
    const commit = network.publish("1.0.0");
    network.publish("1.1.0");
    h.github.fault(({ path }) => path.includes(commit), { status: 403 });
    expect(await h.trySweep()).toMatchObject({ added: 1, failed: 1 });
    expect((await h.status(NETWORK)).versions.map(({ state }) => state)).toEqual(["listed", "waiting"]);
    h.github.clearFaults();
    await h.sweep();
    expect((await h.status(NETWORK)).versions.map(({ state }) => state)).toEqual(["listed", "listed"]);
  });
});
