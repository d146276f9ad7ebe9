import { expect, test } from "vitest";
import type { Administration, InputOf } from "../../registry/admin/administration.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { eventually } from "../support/world.ts";
import { type Operated, operate, type Way } from "./harness.ts";

const NET = "acme/net/aws";
const NET_PATH = "modules/a/acme/net/aws.json";
const SECRET = { "main.tf": 'variable "password" { default = "hunter2" }', "README.md": "Sign in with hunter2." };
const reason = "It holds a password.";

async function areStored({ registry }: Operated, hashes: string[], side?: string): Promise<boolean[]> {
  const sizes = await registry.admin("/files/sizes", { method: "POST", body: JSON.stringify(hashes) }, side);
  return (await sizes.json()).map((size) => size !== null);
}

async function archiveOf({ registry }: Operated, version: string, path = NET_PATH): Promise<string> {
  const { versions } = await registry.file(path);
  return versions.find((entry) => entry.version === version).kept.replace("sha256:", "");
}

async function cleanUp(admin: Administration, input: InputOf<"cleanUp"> = {}) {
  const step = await admin.cleanUp(input);
  const rest = step.cursor ? await cleanUp(admin, { ...input, cursor: step.cursor }) : undefined;
  return {
    removed: [...step.removed.map((file) => file.sha256), ...(rest?.removed ?? [])].sort(),
    waiting: step.waiting.files + (rest?.waiting ?? 0),
    problems: [...step.problems, ...(rest?.problems ?? [])],
  };
}

export function deleteCases(way: Way) {
  test("a deleted version's archive and docs go, also from caches, and its number stays taken", async () => {
    const world = await operate(way);
    const { admin, module, registry, command } = world;
    await module(NET, "1.0.0", { "main.tf": "" });
    await module(NET, "1.1.0", SECRET);
    const [archive, before] = [await archiveOf(world, "1.1.0"), await registry.file(NET_PATH)];
    const url = `/v1/files/${archive}/any.tar.gz`;
    await eventually(async () =>
      expect(await (await registry.get(`/modules/${NET}/1.1.0`)).text()).toContain("hunter2"),
    );
    // The second answer comes from the Worker's edge cache.
    for (const _ of [1, 2]) expect(sha256(await registry.bytes(url))).toBe(archive);

    const planned = await admin.deleteVersion({ address: NET, version: "v1.1", reason, dry_run: true });
    expect(planned.removed.map(({ name }) => name)).toEqual(["archive", "docs bundle", "docs manifest"]);
    const hashes = planned.removed.map((file) => file.sha256);
    const unconfirmed = await command("delete", NET, "1.1.0", "--reason", reason);
    expect([unconfirmed.code, unconfirmed.output]).toEqual([2, expect.stringContaining("add --yes")]);
    expect(await areStored(world, hashes)).toEqual([true, true, true]);
    expect(await registry.file(NET_PATH)).toEqual(before);

    const done = await command("delete", NET, "1.1.0", "--reason", reason, "--yes");
    expect(done.lines.at(-1)).toMatchObject({ dry_run: false, already_deleted: false, removed: planned.removed });
    expect(await areStored(world, [...hashes, await archiveOf(world, "1.0.0")])).toEqual([false, false, false, true]);
    await eventually(async () => expect(await registry.versions(NET)).toEqual(["1.0.0"]));
    await eventually(async () => expect((await registry.get(url)).status).toBe(404));
    expect(await (await registry.get(`/modules/${NET}/1.1.0`)).text()).not.toContain("hunter2");
    const after = await registry.file(NET_PATH);
    expect(after.versions[0].withdrawn).toEqual({
      reason,
      utc_time: expect.any(String),
      by: "operator",
      deleted: true,
    });
    expect(after.versions[0]).not.toHaveProperty("kept");

    for (const [version, files] of [
      ["1.1.0", SECRET],
      ["v1.1", { "main.tf": "# other" }],
      ["1.1.0+b", SECRET],
    ] as const)
      expect(await module(NET, version, files)).toMatchObject({
        status: 409,
        text: expect.stringContaining("was deleted"),
      });
    const decision = { address: NET, version: "1.1.0", reason };
    await expect(admin.withdraw(decision)).rejects.toThrow("was deleted");
    await expect(admin.reinstate(decision)).rejects.toThrow("was deleted");
    expect(await admin.deleteVersion(decision)).toMatchObject({ already_deleted: true, removed: [] });
    expect(await registry.file(NET_PATH)).toEqual(after);
    expect(await areStored(world, [archive])).toEqual([false]);
    const { events } = await admin.auditLog({ subject: NET });
    expect(events.filter(({ action }) => action === "version-deleted")).toMatchObject([
      { version: "1.1.0", detail: reason },
    ]);
  });

  test("a shared file stays until its last version goes, and a team is not told of another's", async () => {
    const world = await operate(way);
    const { admin, as, put } = world;
    for (const namespace of ["acme", "rival"]) await admin.makePrivate({ namespace });
    const sharers = [
      [NET, "1.0.0"],
      [NET, "1.0.1"],
      ["rival/copy/aws", "2.0.0"],
    ];
    const bytes = await tarGz(SECRET);
    for (const [address, version] of sharers) await put(`modules/${address}/${version}`, bytes);
    const team = await as("team", "admin", ["acme"]);

    const first = await team.deleteVersion({ address: NET, version: "1.0.0", reason });
    expect(first).toMatchObject({ removed: [], shared: [{ shared_with: [`${NET} 1.0.1`], shared_elsewhere: true }] });
    expect(JSON.stringify(first)).not.toContain("rival");
    const rival = { address: "rival/copy/aws", version: "2.0.0", reason };
    await expect(team.deleteVersion({ ...rival, dry_run: true })).rejects.toMatchObject({ code: "forbidden" });
    await expect(team.cleanUp()).rejects.toMatchObject({ code: "forbidden" });

    const archive = first.shared[0].sha256;
    const second = await admin.deleteVersion({ address: NET, version: "1.0.1", reason });
    expect(second.shared).toMatchObject([{ shared_with: ["rival/copy/aws 2.0.0"], shared_elsewhere: false }]);
    expect(await cleanUp(admin, { grace_seconds: 0 })).toEqual({ removed: [], waiting: 0, problems: [] });
    expect(await areStored(world, [archive], "/private")).toEqual([true]);
    expect((await admin.deleteVersion(rival)).removed).toMatchObject([{ sha256: archive }]);
    expect(await areStored(world, [archive], "/private")).toEqual([false]);
  });

  test("the clean-up removes what nothing refers to, and what is left of a deletion, and nothing else", async () => {
    const world = await operate(way);
    const { admin, module, registry } = world;
    await module(NET, "1.0.0", { "main.tf": "# lost", "README.md": "Docs." });
    const remembered = await archiveOf(world, "1.0.0");
    await eventually(async () => expect(await (await registry.get(`/modules/${NET}/1.0.0`)).text()).toContain("Docs."));
    const docs = await admin.deleteVersion({ address: NET, version: "1.0.0", reason, dry_run: true });
    const names = ["listed", "in an invalid file", "in a misplaced file", "deleted", "orphan"];
    const [listed, invalid, misplaced, deleted, orphan] = await Promise.all(names.map(registry.keep));
    const tombstone = {
      version: "2.0.0",
      withdrawn: { reason, by: "operator", deleted: true },
      deleted_files: [deleted],
    };
    await registry.write({
      [NET_PATH]: '{"published": true, "versions": []}',
      "modules/a/acme/copied/aws.json": JSON.stringify({ versions: [tombstone, { version: "1.0.0", kept: listed }] }),
      "modules/a/acme/broken/aws.json": `{"versions": [{"version": "1.0.0", "kept": "${invalid}"},,]}`,
      "modules/z/acme/astray/aws.json": JSON.stringify({ versions: [{ version: "1.0.0", kept: misplaced }] }),
    });
    const hash = (reference: string) => reference.replace("sha256:", "");
    expect((await registry.get(`/v1/files/${hash(deleted)}/any`)).status).toBe(404);

    expect(await cleanUp(admin)).toEqual({ removed: [], waiting: 1, problems: [] });
    const planned = await cleanUp(admin, { grace_seconds: 0, dry_run: true });
    expect(planned.removed).toEqual([deleted, orphan].map(hash).sort());
    expect(await areStored(world, planned.removed)).toEqual([true, true]);
    expect(await cleanUp(admin, { grace_seconds: 0, reason: "Disk." })).toEqual(planned);
    expect(await areStored(world, planned.removed)).toEqual([false, false]);
    const needed = [...[listed, invalid, misplaced].map(hash), remembered, ...docs.removed.map((file) => file.sha256)];
    expect(await areStored(world, needed)).toEqual(Array(7).fill(true));
    expect((await admin.auditLog()).events[0]).toMatchObject({
      action: "kept-file-removed",
      detail: `${hash(orphan)}. Reason: Disk.`,
    });
  });

  test("a file that only versions without approval name is served to nobody else", async () => {
    const { registry } = await operate(way);
    const [waiting, rejected, both] = await Promise.all(["waiting", "rejected", "both"].map(registry.keep));
    const entry = (version: string, kept: string, state: string) => ({ version, kept, approval: { state } });
    const write = (state: string) =>
      registry.write({
        [NET_PATH]: JSON.stringify({
          versions: [
            entry("4.0.0", waiting, state),
            entry("3.0.0", rejected, "rejected"),
            entry("2.0.0", both, "pending"),
            entry("1.0.0", both, "approved"),
          ],
        }),
      });
    const statusOf = async (file: string) => (await registry.get(`/v1/files/${file.slice(7)}/any`)).status;
    await write("pending");
    expect(await Promise.all([waiting, rejected, both].map(statusOf))).toEqual([404, 404, 200]);

    const headers = { authorization: `Bearer ${await registry.token("scanner", "approve")}` };
    const download = await registry.get(`/v1/modules/${NET}/4.0.0/download`, { headers });
    const file = await registry.get(download.headers.get("x-terraform-get") ?? "");
    expect([await file.text(), file.headers.get("cache-control")]).toEqual([
      "waiting",
      expect.stringContaining("no-store"),
    ]);
    expect(await statusOf(waiting)).toBe(404);
    await write("approved");
    expect(await statusOf(waiting)).toBe(200);
  });
}
