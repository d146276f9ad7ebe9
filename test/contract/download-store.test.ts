import { beforeAll, describe, expect, test } from "vitest";
import type { Name } from "../../registry/domain/address.ts";
import type { DownloadCount } from "../../registry/ports/download-store.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { migrate } from "../../registry/storage/sql/migrations.ts";
import { createSqlDownloadStore, DOWNLOAD_MIGRATIONS } from "../../registry/storage/sql/sql-download-store.ts";
import { COUNTS_PER_BATCH } from "../../registry/usage/download-counter.ts";
import { moveCounts } from "../../registry/usage/move-counts.ts";
import { DATABASE_PLATFORMS, useAdapters } from "./adapters.ts";

const DAYS = ["2026-02-28", "2026-03-01"];
const count = (address: string, more: Partial<DownloadCount> = {}): DownloadCount => {
  return { day: DAYS[0], host: "", address, version: "1.0.0", caller: "", downloads: 1, lastAt: 5, ...more };
};

describe.each(DATABASE_PLATFORMS)("on %s", (platform) => {
  const it = useAdapters(platform);
  beforeAll(() => migrate(it.driver, DOWNLOAD_MIGRATIONS));

  test("counts add up, and keep the latest time", async () => {
    const [store, of] = [createSqlDownloadStore(it.driver), { host: "", address: "a/b" }];
    await store.add([
      count("a/b"),
      count("a/b", { caller: "token:x", lastAt: 1.8e12 }),
      count("a/b", { host: "h.test" }),
    ]);
    await store.add([count("a/b", { caller: "token:x", downloads: 2 }), count("a/b", { day: "2026-03-02" })]);
    expect(await store.byDay(of, DAYS)).toEqual([
      { day: DAYS[0], version: "1.0.0", downloads: 4, anonymous: 1, lastAt: 1.8e12 },
    ]);
    expect(await store.byCaller(of, DAYS, ["1.0.0"])).toEqual([
      { caller: "token:x", version: "1.0.0", downloads: 3, lastAt: 1.8e12 },
    ]);
    expect(await store.byCaller(of, DAYS, ["2.0.0"])).toEqual([]);
  });

  test("a move takes one namespace, adds to what is there, and counts nothing twice after an interruption", async () => {
    const other = openSqlite(":memory:", { durable: false });
    await migrate(other, DOWNLOAD_MIGRATIONS);
    const [here, there] = [it.driver, other].map((driver) => ({ downloads: createSqlDownloadStore(driver) }));
    const many = Array.from({ length: COUNTS_PER_BATCH + 9 }, (_, n) => ({ day: DAYS[n % 2], caller: `token:${n}` }));
    const staying = [count("acme-x/b"), count("acme0/b"), count("acme/b", { host: "h.test" })];
    await here.downloads.add([...staying, count("acme/b"), ...many.map((one) => count("acme/b", one))]);
    await there.downloads.add([count("acme/b")]);
    const totalOf = async ({ downloads }: typeof here, of = count("acme/b")) =>
      (await downloads.byDay(of, DAYS)).reduce((sum, one) => sum + one.downloads, 0);

    const interrupted = { downloads: { ...here.downloads, removeThrough: () => Promise.reject(new Error("killed")) } };
    await expect(moveCounts(interrupted, there, "acme" as Name)).rejects.toThrow("killed");
    for (const [from, to] of [
      [here, there],
      [there, here],
    ]) {
      while (await moveCounts(from, to, "acme" as Name));
      expect([await totalOf(from), await totalOf(to)]).toEqual([0, many.length + 2]);
    }
    for (const one of staying) expect([await totalOf(here, one), await totalOf(there, one)]).toEqual([1, 0]);
  });

  test("the period starts with the first day that was counted and is kept", async () => {
    const store = createSqlDownloadStore(it.driver);
    const since = (day: string | undefined, today: string) => store.keepFrom(day, today).then(store.countedSince);
    expect(await since(undefined, "2026-01-09")).toBeUndefined();
    expect(await since("2026-01-08", "2026-01-10")).toBe("2026-01-10");
    expect(await since("2026-01-09", "2026-01-11")).toBe("2026-01-10");
    expect(await since("2026-01-11", "2026-01-13")).toBe("2026-01-11");

    await store.add(["1.0.0", "2.0.0", "3.0.0"].map((version) => count("old/b", { day: "2025-12-31", version })));
    await store.add([count("old/b", { day: "2026-01-01" })]);
    const remove = () => store.removeBefore("2026-01-01", 2);
    expect([await remove(), await remove(), await remove()]).toEqual([true, true, false]);
    expect(await store.ofNamespace("old", 9)).toMatchObject([{ day: "2026-01-01" }]);
  });
});
