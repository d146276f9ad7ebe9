// @module-tag quick
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { SearchFile } from "../../registry/storage/node/search-file.ts";
import { temporaryFolder } from "../../testkit/processes.ts";

test("a search index that has lost a table is started afresh", async () => {
  const path = join(temporaryFolder(), "search.db");
  const file = new SearchFile(path);
  onTestFinished(() => file.close());
  const search = await file.index();
  await search.update({ progress: { revision: "1", complete: true } });
  new Database(path).exec("DROP TABLE search_packages").close();
  await expect(search.recentlyReleased(1)).rejects.toThrow("no such table");
  const renewed = await file.index();
  expect([await renewed.recentlyReleased(1), (await renewed.progress()).complete]).toEqual([[], false]);
});
