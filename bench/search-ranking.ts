// How often search puts the wanted package first: see docs/using/search.md.

import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { groupBy } from "../registry/domain/lists.ts";
import { pathFromCaller } from "../testkit/files.ts";
import { tableHead, tableLine } from "../testkit/tables.ts";
import { startServer } from "./pinned.ts";
import { searcherOf } from "./search.ts";

const QUERY_FOLDER = join(import.meta.dirname, "search-queries");
/** Any of the wanted addresses is a right answer. */
const labelledSchema = z.array(z.object({ query: z.string(), kind: z.string(), wanted: z.array(z.string()).min(1) }));

type Outcome = z.infer<typeof labelledSchema>[number] & { file: string; place: number; first?: string };

function ratesRow(file: string, kind: string, outcomes: Outcome[]): string {
  const rate = (worst: number): string => {
    const count = outcomes.filter(({ place }) => place <= worst).length;
    return `${((100 * count) / outcomes.length).toFixed(1)}% (${count})`;
  };
  return tableLine([file, kind, outcomes.length, rate(1), rate(3)]);
}

function report(outcomes: Outcome[]): void {
  console.log(tableHead(["File", "Kind", "Queries", "First", "Top three"]));
  for (const [file, inFile] of groupBy(outcomes, (outcome) => outcome.file)) {
    for (const [kind, ofKind] of groupBy(inFile, (outcome) => outcome.kind)) console.log(ratesRow(file, kind, ofKind));
    console.log(ratesRow(file, "**all**", inFile));
  }
  console.log(`\n${tableHead(["File", "Missed query", "Wanted", "Its place", "First"])}`);
  for (const { file, query, wanted, place, first } of outcomes.filter((outcome) => outcome.place > 1)) {
    console.log(
      tableLine([file, query, wanted.join(", "), place === Infinity ? "over 100" : place, first ?? "nothing"]),
    );
  }
}

const [data, given, ...surplus] = process.argv.slice(2).map(pathFromCaller);
if (
  !data ||
  !existsSync(join(data, "providers")) ||
  (given && !existsSync(join(given, "state.db"))) ||
  surplus.length > 0
) {
  console.error("Usage: npm run bench:search -- DATA [STATE]");
  console.error("DATA is a data tree. STATE is its state folder, with any docs and stars. Neither is changed.");
  process.exit(2);
}
const queries = readdirSync(QUERY_FOLDER)
  .filter((file) => file.endsWith(".json"))
  .flatMap((file) =>
    labelledSchema.parse(JSON.parse(readFileSync(join(QUERY_FOLDER, file), "utf8"))).map((one) => ({ ...one, file })),
  );

const state = mkdtempSync(join(tmpdir(), "tofu-registry-bench-"));
try {
  if (given) cpSync(given, state, { recursive: true });
  const server = await startServer(data, state, ["--docs-budget", "0", "--no-keep-archives"]);
  try {
    const search = await searcherOf(server);
    const outcomes: Outcome[] = [];
    for (const labelled of queries) {
      const addresses = (await search(labelled.query)).results.map(({ address }) => address);
      const place = addresses.findIndex((address) => labelled.wanted.includes(address)) + 1 || Infinity;
      outcomes.push({ ...labelled, place, first: addresses[0] });
    }
    report(outcomes);
  } finally {
    await server.stop();
  }
} finally {
  rmSync(state, { recursive: true, force: true });
}
