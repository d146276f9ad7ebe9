import Database from "better-sqlite3";
import { RegistryError } from "../../domain/errors.ts";
import { hasCode } from "./fs-helpers.ts";
import { isCorruption } from "./sqlite.ts";

/** In place of a digest: the file is ours, but its content is not known. */
export const UNKNOWN_CONTENT = "?";
/** In place of a digest: the file is ours, and is to be removed. */
export const LEFTOVER = "-";

export interface WrittenPart {
  folder: string;
  /** Digests by path within the folder. */
  files: Map<string, string>;
  needs: string[];
}

type Row = Record<"id" | "folder" | "needs" | "files", string> & { leftovers: number };

function openExclusively(file: string): Database.Database {
  const database = new Database(file, { timeout: 0 });
  try {
    // The system releases this lock when the process ends, however it ends.
    database.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      PRAGMA wal_autocheckpoint = 20000;
      BEGIN EXCLUSIVE;
      CREATE TABLE IF NOT EXISTS parts (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, leftovers INTEGER NOT NULL, needs TEXT NOT NULL, files TEXT NOT NULL
      );
      COMMIT`);
    return database;
  } catch (error) {
    database.close();
    if (hasCode(error, "SQLITE_BUSY")) {
      throw new RegistryError("conflict", "Another export is writing to this destination. Wait until it ends.");
    }
    if (!isCorruption(error)) throw error;
    throw new RegistryError("invalid-file", `${file} is damaged. Export into an empty folder.`);
  }
}

/** Records which files of a site an export wrote, by part. */
export class WrittenFiles {
  readonly #database: Database.Database;
  readonly #select: Database.Statement<[string], Row>;
  readonly #upsert: Database.Statement;

  constructor(file: string) {
    this.#database = openExclusively(file);
    this.#select = this.#database.prepare("SELECT * FROM parts WHERE id = ?");
    this.#upsert = this.#database.prepare("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?)");
  }

  get(id: string): WrittenPart | undefined {
    const row = this.#select.get(id);
    return row && { folder: row.folder, files: new Map(JSON.parse(row.files)), needs: JSON.parse(row.needs) };
  }

  put(id: string, { folder, files, needs }: WrittenPart): void {
    const leftovers = Number([...files.values()].includes(LEFTOVER));
    this.#upsert.run(id, folder, leftovers, JSON.stringify(needs), JSON.stringify([...files]));
  }

  remove(id: string): void {
    this.#database.prepare("DELETE FROM parts WHERE id = ?").run(id);
  }

  /** Every part, without its files. */
  list(): { id: string; hasLeftovers: boolean; needs: string[] }[] {
    const rows = this.#database.prepare<[], Row>("SELECT id, leftovers, needs FROM parts ORDER BY id DESC").all();
    return rows.map(({ id, leftovers, needs }) => ({ id, hasLeftovers: leftovers > 0, needs: JSON.parse(needs) }));
  }

  close(): void {
    this.#database.close();
  }
}
