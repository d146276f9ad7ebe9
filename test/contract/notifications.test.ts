import { describe, expect, test } from "vitest";
import { migrate } from "../../registry/storage/sql/migrations.ts";
import {
  createSqlNotificationQueue,
  createSqlReceiverStore,
} from "../../registry/storage/sql/sql-notification-stores.ts";
import { STATE_MIGRATIONS } from "../../registry/storage/sql/state-migrations.ts";
import { DATABASE_PLATFORMS, useAdapters } from "./adapters.ts";

describe.each(DATABASE_PLATFORMS)("on %s", (platform) => {
  const it = useAdapters(platform);

  test("notifications are stored once and bounded, and one sender holds their receiver", async () => {
    await migrate(it.driver, STATE_MIGRATIONS);
    const [store, queue] = [createSqlReceiverStore(it.driver), createSqlNotificationQueue(it.driver)];
    const fields = { url: "", secret: "", namespaces: [], isPublicOnly: false, createdAt: 0 };
    await store.addReceiver({ id: "a", format: "json", ...fields });
    const stored = (receiver: string, ...times: number[]) =>
      times.map((storedAt) => ({ receiver, id: `n${storedAt}`, content: "{}", storedAt }));
    const due = async (receiver: string, now = 0) => (await queue.due(receiver, now, 9)).map(({ id }) => id);

    await queue.add(
      { log: "public", from: undefined, to: "1" },
      [...stored("a", 1, 2, 3, 4, 5), ...stored("gone", 1)],
      4,
    );
    for (const from of [undefined, "0"]) await queue.add({ log: "public", from, to: "2" }, stored("a", 6), 4);
    expect([await queue.position("public"), await due("a"), await due("gone")]).toEqual([
      "1",
      ["n2", "n3", "n4", "n5"],
      [],
    ]);

    expect([await queue.hold("a", 0, 10), await queue.hold("a", 9, 19), await queue.hold("a", 10, 20)]).toEqual([
      true,
      false,
      true,
    ]);
    await queue.release("a", 10);
    expect(await queue.schedule()).toEqual([{ receiver: "a", dueAt: 0, heldUntil: 20 }]);

    expect(await queue.dropStoredBefore("a", 3)).toBe(1);
    await queue.record("a", { time: 11, ids: ["n4"] });
    await queue.record("a", { time: 12, ids: ["n3"], failure: "No.", retryAt: 50 });
    expect([await due("a", 49), await due("a", 50)]).toEqual([["n5"], ["n3", "n5"]]);
    expect(await queue.health()).toMatchObject([{ waiting: 2, oldestAt: 3, dropped: 2, failures: 1, succeededAt: 11 }]);
  });
});
