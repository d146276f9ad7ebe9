import { encodeText } from "../../domain/bytes.ts";
import type { IndexedFile, TreeIndex } from "../../ports/tree-index.ts";
import { type SqlDriver, sql } from "../sql/driver.ts";
import { INDEX_FORMAT, prepareIndex } from "../sql/sql-index.ts";

const LARGEST_ROW_BYTES = 1_900_000;

/** A file whose row D1 would refuse is recorded as invalid, so that it does not fail the rest of its batch. */
export function withinRowLimit(file: IndexedFile): IndexedFile {
  if (encodeText(JSON.stringify(file.content ?? null)).length <= LARGEST_ROW_BYTES) return file;
  const problem = "Its list of versions is over D1's limit of 2 MB for a row. Remove old versions.";
  return { path: file.path, stamp: file.stamp, problem };
}

/** An index that passes each file through `map` on its way in. */
export function mappingPuts(index: TreeIndex, map: (file: IndexedFile) => IndexedFile): TreeIndex {
  async function* mapped(files: Parameters<TreeIndex["put"]>[0]): AsyncGenerator<IndexedFile> {
    for await (const file of files) yield map(file);
  }
  return { ...index, put: (files) => index.put(mapped(files)) };
}

export interface IndexState {
  generation: number;
  /** Changes whenever a stored file may have ceased to be served to everyone. */
  filesEpoch?: string;
  /** An index on Workers is built over many invocations, so it records when it has first caught up with the tree. */
  isComplete: boolean;
}

/** The rows of `index_complete`. */
const MARKS = { begun: 0, complete: 1 };

async function readState(driver: SqlDriver): Promise<IndexState | undefined> {
  const select = sql`SELECT (SELECT max(mark) FROM index_complete), * FROM index_meta`;
  // An index of an earlier format has fewer columns.
  const [[mark, format, generation, filesEpoch] = []] = await driver.query(select);
  return format === INDEX_FORMAT
    ? { generation: Number(generation), filesEpoch: String(filesEpoch), isComplete: mark === MARKS.complete }
    : undefined;
}

/** One query, unless the tables are missing or of another format. Then they are made. */
export async function indexState(driver: SqlDriver): Promise<IndexState> {
  const state = await readState(driver).catch((error: unknown) => {
    if (!/no such table/.test(String(error))) throw error;
  });
  if (state) return state;
  await driver.batch([
    sql`CREATE TABLE IF NOT EXISTS index_complete (mark INTEGER PRIMARY KEY)`,
    sql`DELETE FROM index_complete`,
  ]);
  await prepareIndex(driver);
  return { generation: 0, isComplete: false };
}

export async function markIndexBegun(driver: SqlDriver): Promise<void> {
  await driver.query(sql`INSERT OR IGNORE INTO index_complete VALUES (${MARKS.begun})`);
}

/** Does nothing if the index was emptied since the pass began, for it then lacks what came before. */
export async function markIndexComplete(driver: SqlDriver): Promise<void> {
  await driver.query(sql`INSERT OR IGNORE INTO index_complete SELECT ${MARKS.complete} FROM index_complete`);
}
