import { beforeAll, describe, expect, test } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { DAY } from "../../registry/domain/time.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { migrate } from "../../registry/storage/sql/migrations.ts";
import { createSqlAccessStore } from "../../registry/storage/sql/sql-access-store.ts";
import { createSqlAuditLog } from "../../registry/storage/sql/sql-audit-log.ts";
import { createSqlOutbox } from "../../registry/storage/sql/sql-outbox.ts";
import { createSqlRememberedVersions } from "../../registry/storage/sql/sql-remembered-versions.ts";
import { STATE_MIGRATIONS } from "../../registry/storage/sql/state-migrations.ts";
import { type EditPorts, editPackage } from "../../registry/tree/edit-tree.ts";
import { settleChanges } from "../../registry/tree/logged-change.ts";
import { DATABASE_PLATFORMS, useAdapters } from "./adapters.ts";

const fail = () => Promise.reject(new Error("a fault"));

describe.each(DATABASE_PLATFORMS)("on %s", (platform) => {
  const it = useAdapters(platform);
  let ports: EditPorts;
  beforeAll(async () => {
    const { driver, tree, hasher } = it;
    await migrate(driver, STATE_MIGRATIONS);
    const stores = { outbox: createSqlOutbox(driver), remembered: createSqlRememberedVersions(driver) };
    const log = { info() {}, warn() {}, error() {} };
    ports = { ...stores, tree, hasher, auditLog: createSqlAuditLog(driver), clock: Date, log };
  });

  const add = (through: EditPorts, name: string, commit = "a") =>
    editPackage(through, parseAddress(name), { actor: "test", create: true }, (edit) =>
      edit.addVersion({ version: "1.0.0", commit: commit.repeat(40) }),
    );

  /** Whether the version is in the tree, how often it is logged, and how often remembered. */
  async function traces(name: string) {
    await settleChanges({ ...ports, clock: { now: () => Date.now() + DAY } });
    expect(await ports.outbox.pending()).toEqual([]);
    const path = packagePath(parseAddress(name));
    const events = await ports.auditLog.read({ subject: name, limit: 9 });
    const added = events.filter(({ action }) => action === "version-added");
    return [Number(!!(await ports.tree.read(path))), added.length, (await ports.remembered.of([path])).length];
  }

  test.each([
    ["refused", 0, () => ({ outbox: { ...ports.outbox, add: fail } })],
    ["unwritten", 0, () => ({ tree: { ...ports.tree, write: fail } })],
    ["abandoned", 0, () => ({ tree: { ...ports.tree, write: fail }, outbox: { ...ports.outbox, discard: fail } })],
    ["unanswered", 1, () => ({ tree: { ...ports.tree, write: (...args) => ports.tree.write(...args).then(fail) } })],
    ["uncommitted", 1, () => ({ outbox: { ...ports.outbox, commit: fail } })],
  ])("a change that is %s is answered truly, and lands whole or not at all", async (step, made, faults) => {
    const name = `acme/${step}/aws`;
    const [{ status }] = await Promise.allSettled([add({ ...ports, ...faults() }, name)]);
    expect([status, await traces(name)]).toEqual([made ? "fulfilled" : "rejected", [made, made, made]]);
  });

  test("the same change, made by several at once, is logged once", async () => {
    await Promise.all([1, 2, 3].map(() => add(ports, "acme/race/aws")));
    expect(await traces("acme/race/aws")).toEqual([1, 1, 1]);
  });

  test("a version that the file has lost keeps its commit", async () => {
    const [name, path] = ["acme/lost/aws", "modules/a/acme/lost/aws.json"];
    await add(ports, name);
    await ports.tree.write(path, encodeText('{"versions": []}'), (await ports.tree.read(path)).stamp);
    await add(ports, name, "b");
    expect(Buffer.from((await ports.tree.read(path)).bytes).toString()).toMatch(/"commit": ?"a{40}"/);
  });

  test("a change to the state is logged with its id, only if it changes a row, and fails with its event", async () => {
    const store = createSqlAccessStore(it.driver);
    const event = (detail: string) => ({ time: "t", actor: "a", action: "x", subject: "rules", detail });
    const { id } = await store.addRule({ repository: "acme/widget" }, (id) => event(`added ${id}`));
    for (const subject of ["7", "8"]) expect(await store.pinRule(id, subject, event(`pinned ${subject}`))).toBe("7");
    await expect(store.removeRule(id, { ...event("unlogged"), actor: undefined })).rejects.toThrow("NOT NULL");
    expect(await store.rules()).toMatchObject([{ id }]);
    for (const time of [1, 2]) await store.removeRule(id, event(`removed ${time}`));
    const logged = await ports.auditLog.read({ subject: "rules", limit: 9 });
    expect(logged.map(({ detail }) => detail)).toEqual(["removed 1", "pinned 7", `added ${id}`]);
  });
});
