import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { unlessThrown } from "../../domain/errors.ts";
import { SECOND } from "../../domain/time.ts";
import { type SqlDriver, selectRows, selectValue, sql } from "../sql/driver.ts";
import { INDEX_FORMAT } from "../sql/sql-index.ts";
import { stampOf, statOf } from "./fs-helpers.ts";
import type { WalkObserver } from "./tree-walk.ts";

// A snapshot lists every file and folder that a scan saw, with a digest of the files' stamps and the
// time since which no folder may have changed. Looking at each again takes a third of the time of listing
// the folders, so a restart tries that first.

const LOCATIONS_PER_PAGE = 1000;
/** Two changes this close together may leave a file or folder with the same stamp. */
const STAMP_RESOLUTION = 2 * SECOND;

const UNCHANGED_FOLDER = "folder";

function stampOrNone(stats: Stats | undefined): string {
  return stats ? stampOf(stats) : "none";
}

/** A folder's location ends in a slash. */
function currentStamp(location: string, since: number): string {
  const stats = statOf(location);
  return location.endsWith("/") && stats && stats.ctimeMs < since ? UNCHANGED_FOLDER : stampOrNone(stats);
}

function digestOf(stamps: readonly string[]): string {
  return createHash("sha256").update(stamps.join()).digest("base64");
}

/** What a snapshot is valid for: one state of the index, built from these folders. */
export function snapshotSubject(generation: number, roots: readonly string[]): string {
  return JSON.stringify([INDEX_FORMAT, generation, roots]);
}

export async function hasSnapshot(driver: SqlDriver, subject: string): Promise<boolean> {
  await driver.query(sql`CREATE TABLE IF NOT EXISTS tree_snapshot (
    page INTEGER PRIMARY KEY, subject TEXT, locations TEXT, digest TEXT, since REAL)`);
  return (await selectValue(driver, sql`SELECT subject FROM tree_snapshot WHERE page = 0`)) === subject;
}

export async function matchesSnapshot(driver: SqlDriver, subject: string): Promise<boolean> {
  if (!(await hasSnapshot(driver, subject))) return false;
  for (let page = 0; ; page++) {
    const select = sql`SELECT subject, locations, digest, since FROM tree_snapshot WHERE page = ${page}`;
    const [row] = await selectRows<[string, string, string, number]>(driver, select);
    if (!row) return true;
    const [pageSubject, locations, digest, since] = row;
    const stamps = unlessThrown(() => locations.split("\0").map((location) => currentStamp(location, since)));
    if (!stamps || pageSubject !== subject || digestOf(stamps) !== digest) return false;
    await setImmediate();
  }
}

export interface SnapshotRecorder extends WalkObserver {
  /** Saves nothing if the scan met something unreadable, or changed too lately to be told from its next change. */
  save(driver: SqlDriver, subject: string): Promise<void>;
}

export function recordSnapshot(): SnapshotRecorder {
  const pages: [locations: string, digest: string][] = [];
  let [locations, stamps]: [string[], string[]] = [[], []];
  let isReliable = true;
  const since = Date.now() - STAMP_RESOLUTION;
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
      const rows = pages.map((page, number) => [number, subject, ...page, since]);
      await driver.batch([sql`DELETE FROM tree_snapshot`, { into: "tree_snapshot", rows }]);
    },
  };
}
