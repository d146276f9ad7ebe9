import { createHash } from "node:crypto";
import { type Stats, statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { SECOND } from "../../domain/time.ts";
import type { SqlDriver } from "../sql/driver.ts";
import { INDEX_FORMAT } from "../sql/sql-index.ts";
import { stampOf } from "./fs-helpers.ts";
import type { Witness } from "./tree-walk.ts";

// A snapshot lists every file and folder that a scan saw, with a digest of the files' stamps and the
// time since which no folder may have changed. Looking at each again takes a third of the time of listing
// the folders, so a restart tries that first.

const LOCATIONS_PER_PAGE = 1000;
/** Two changes this close together may leave a file or folder with the same stamp. */
const STAMP_GRAIN = 2 * SECOND;

const UNCHANGED_FOLDER = "folder";

const TABLE =
  "CREATE TABLE IF NOT EXISTS tree_snapshot (page INTEGER PRIMARY KEY, subject TEXT, locations TEXT, digest TEXT, since REAL)";

function stampOrNone(stats: Stats | undefined): string {
  return stats ? stampOf(stats) : "none";
}

/** A folder's location ends in a slash. */
function currentStamp(location: string, since: number): string {
  const stats = statSync(location, { throwIfNoEntry: false });
  return location.endsWith("/") && stats && stats.ctimeMs < since ? UNCHANGED_FOLDER : stampOrNone(stats);
}

function digestOf(stamps: readonly string[]): string {
  return createHash("sha256").update(stamps.join()).digest("base64");
}

/** What a snapshot holds for: one state of the index, built from these folders. */
export function snapshotSubject(generation: number, roots: readonly string[]): string {
  return JSON.stringify([INDEX_FORMAT, generation, roots]);
}

export async function hasSnapshot(driver: SqlDriver, subject: string): Promise<boolean> {
  await driver.query({ sql: TABLE, params: [] });
  const rows = await driver.query({ sql: "SELECT subject FROM tree_snapshot WHERE page = 0", params: [] });
  return rows[0]?.[0] === subject;
}

export async function matchesSnapshot(driver: SqlDriver, subject: string): Promise<boolean> {
  if (!(await hasSnapshot(driver, subject))) return false;
  for (let page = 0; ; page++) {
    const sql = "SELECT subject, locations, digest, since FROM tree_snapshot WHERE page = ?";
    const [row] = (await driver.query({ sql, params: [page] })) as string[][];
    if (!row) return true;
    const [pageSubject, locations = "", digest, since] = row;
    try {
      const stamps = locations.split("\0").map((location) => currentStamp(location, Number(since)));
      if (pageSubject !== subject || digestOf(stamps) !== digest) return false;
    } catch {
      return false;
    }
    await setImmediate();
  }
}

export interface SnapshotRecorder extends Witness {
  /** Saves nothing if the scan met something unreadable, or changed too lately to be told from its next change. */
  save(driver: SqlDriver, subject: string): Promise<void>;
}

export function recordSnapshot(): SnapshotRecorder {
  const pages: [locations: string, digest: string][] = [];
  let [locations, stamps]: [string[], string[]] = [[], []];
  let isReliable = true;
  const since = Date.now() - STAMP_GRAIN;
  function endPage(): void {
    if (locations.length > 0) pages.push([locations.join("\0"), digestOf(stamps)]);
    [locations, stamps] = [[], []];
  }
  function note(location: string, stamp: string): void {
    if (!isReliable) return;
    stamps.push(stamp);
    if (locations.push(location) === LOCATIONS_PER_PAGE) endPage();
  }
  return {
    saw(location, stats) {
      if (stats && stats.ctimeMs >= since) isReliable = false;
      note(location, stampOrNone(stats));
    },
    listed: (folder) => note(`${folder}/`, UNCHANGED_FOLDER),
    failed() {
      isReliable = false;
    },
    async save(driver, subject) {
      if (!isReliable) return;
      endPage();
      const sql = "INSERT INTO tree_snapshot VALUES (?, ?, ?, ?, ?)";
      await driver.batch([
        { sql: "DELETE FROM tree_snapshot", params: [] },
        ...pages.map((page, number) => ({ sql, params: [number, subject, ...page, since] })),
      ]);
    },
  };
}
