import { groupBy } from "../domain/lists.ts";
import { type PackageSummary, wordsOf } from "../domain/package-summary.ts";
import { pauseAfter } from "../domain/turns.ts";
import type { CensusRow, SearchIndex, SearchProgress, StoredCensus } from "../ports/search-index.ts";

// What packages say about each other. It is applied when a query is ranked, so no entry depends on another.

const ROWS_AT_ONCE = 1000;
/** What is rarer than this is left out, which keeps the census small. */
const COMMON = 6;
/** Each of its tables holds no more than this. */
const MOST_KEPT = 3000;

export type Census = Record<keyof StoredCensus, ReadonlyMap<string, number>>;

function add(counts: Map<string, number>, key: string, amount = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + amount);
}

function largest(counts: Map<string, number>, least: number): [string, number][] {
  return [...counts]
    .filter(([, count]) => count >= least)
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_KEPT)
    .map(([key, count]) => [key, Math.round(count * 100) / 100]);
}

/** A fork stops where it was made, so a package is credited with the relatives that have fewer versions. */
function creditOf({ versions }: CensusRow, relatives: CensusRow[]): number {
  const behind = relatives.filter((other) => other.versions < versions).length;
  const ahead = relatives.filter((other) => other.versions > versions).length;
  return Math.log2(1 + behind) / (1 + ahead) ** 2;
}

export async function takeCensus(search: SearchIndex): Promise<{ census: StoredCensus; packages: number }> {
  const [words, systems, names, copied, namespaces] = [new Map(), new Map(), new Map(), new Map(), new Map()];
  const related: CensusRow[] = [];
  let packages = 0;
  for (let rows = await search.censusRows("", ROWS_AT_ONCE); rows.length > 0; ) {
    for (const row of rows) {
      const [, name = "", system] = row.address.split("/");
      for (const word of new Set(wordsOf(`${name} ${system ?? ""}`))) add(words, word);
      if (system) add(systems, system);
      add(names, nameKey(row.address));
      if (row.lineage) related.push(row);
    }
    packages += rows.length;
    await pauseAfter(8 * rows.length);
    rows = await search.censusRows(rows.at(-1)?.address ?? "", ROWS_AT_ONCE);
  }
  for (const relatives of groupBy(related, (row) => `${nameKey(row.address)} ${row.lineage}`).values()) {
    for (const row of relatives) {
      const credit = creditOf(row, relatives);
      add(copied, row.address, credit);
      add(namespaces, namespaceKey(row.address), credit);
      await pauseAfter(relatives.length / 20);
    }
  }
  const census = {
    words: largest(words, COMMON),
    systems: largest(systems, 1),
    names: largest(names, 2),
    copied: largest(copied, 0.25),
    namespaces: largest(namespaces, 1),
  };
  return { census, packages };
}

const nameKey = (address: string): string => address.slice(address.indexOf("/") + 1);

/** A namespace's providers and its modules earn their names apart. */
function namespaceKey(address: string): string {
  const parts = address.split("/");
  return parts.length === 2 ? `${parts[0]}/` : `${parts[0]}`;
}

const loaded = new WeakMap<SearchIndex, { digest: string; census: Census }>();

export async function censusOf(search: SearchIndex, progress: SearchProgress): Promise<Census | undefined> {
  const digest = progress.census?.digest;
  if (digest === undefined) return undefined;
  if (loaded.get(search)?.digest !== digest) {
    const tables = Object.entries((await search.census()) ?? {}).map(([name, rows]) => [name, new Map(rows)]);
    if (tables.length === 0) return undefined;
    loaded.set(search, { digest, census: Object.fromEntries(tables) });
  }
  return loaded.get(search)?.census;
}

/** What the other packages add to this one's weight. */
export function renownOf(census: Census, { address, kind, versions, deprecated }: PackageSummary): number {
  if (versions === 0) return 0;
  const [, name = "", system = name] = address.split("/");
  const log = (table: keyof Census, key: string): number => Math.log2(1 + (census[table].get(key) ?? 0));
  return (
    (kind === "provider" ? 0.25 : 0.1) * log("systems", system) +
    0.3 * log("names", nameKey(address)) +
    0.5 * log("copied", address) +
    // Its owner no longer stands behind what is deprecated.
    (deprecated === undefined ? 0.7 : 0) * log("namespaces", namespaceKey(address))
  );
}
