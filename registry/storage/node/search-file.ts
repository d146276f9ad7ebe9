import type { SearchIndex } from "../../ports/search-index.ts";
import { sql } from "../sql/driver.ts";
import { createSqlSearch, prepareSearch } from "../sql/sql-search.ts";
import { type DerivedFile, openDerivedFile } from "./derived-file.ts";

const CACHE_KIB = 6000;

/** The search index, in a file of its own. It is opened on first use, and started afresh when damaged or deleted. */
export class SearchFile {
  #opening: Promise<SearchIndex> | undefined;
  #file: DerivedFile | undefined;

  constructor(private readonly path: string) {}

  index(): Promise<SearchIndex> {
    if (this.#file?.isLost()) this.close();
    this.#opening ??= this.#open().catch((error: unknown) => {
      this.close();
      throw error;
    });
    return this.#opening;
  }

  close(): void {
    this.#file?.close();
    [this.#file, this.#opening] = [undefined, undefined];
  }

  async #open(): Promise<SearchIndex> {
    this.#file = await openDerivedFile(this.path, prepareSearch);
    const { driver } = this.#file;
    await driver.query(sql.raw(`PRAGMA cache_size = -${CACHE_KIB}`));
    return createSqlSearch(driver);
  }
}
