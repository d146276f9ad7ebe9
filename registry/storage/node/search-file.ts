import { statSync } from "node:fs";
import type { SearchIndex } from "../../ports/search-index.ts";
import { createSqlSearch, prepareSearch } from "../sql/sql-search.ts";
import { deleteIndexFile } from "./index-file.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "./sqlite.ts";

const CACHE_KIB = 6000;

/** The search index, in a file of its own. It is opened on first use, and started afresh when damaged or deleted. */
export class SearchFile {
  readonly #file: string;
  #opening: Promise<SearchIndex> | undefined;
  #driver: SqliteDriver | undefined;
  #inode: number | undefined;
  #isDamaged = false;

  constructor(file: string) {
    this.#file = file;
  }

  index(): Promise<SearchIndex> {
    if (this.#inode !== undefined && (this.#isDamaged || this.#inodeNow() !== this.#inode)) this.close();
    this.#opening ??= this.#open()
      .catch((error: unknown) => {
        if (!isCorruption(error)) throw error;
        this.#isDamaged = true;
        return this.#open();
      })
      .catch((error: unknown) => {
        this.close();
        throw error;
      });
    return this.#opening;
  }

  close(): void {
    this.#driver?.close();
    [this.#driver, this.#opening, this.#inode] = [undefined, undefined, undefined];
  }

  #inodeNow(): number | undefined {
    return statSync(this.#file, { throwIfNoEntry: false })?.ino;
  }

  async #watching<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      this.#isDamaged ||= isCorruption(error);
      throw error;
    }
  }

  async #open(): Promise<SearchIndex> {
    this.#driver?.close();
    if (this.#isDamaged || this.#inodeNow() === undefined) deleteIndexFile(this.#file);
    this.#isDamaged = false;
    const driver = openSqlite(this.#file, { durable: false });
    this.#driver = driver;
    await driver.query({ sql: `PRAGMA cache_size = -${CACHE_KIB}`, params: [] });
    await prepareSearch(driver);
    this.#inode = this.#inodeNow();
    return createSqlSearch({
      query: (statement) => this.#watching(() => driver.query(statement)),
      batch: (statements) => this.#watching(() => driver.batch(statements)),
      batchWithAnswer: (statements) => this.#watching(() => driver.batchWithAnswer(statements)),
    });
  }
}
