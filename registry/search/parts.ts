import { distance } from "fastest-levenshtein";
import { type PackageSummary, wordsOf } from "../domain/package-summary.ts";
import { packageUrl } from "../web/links.ts";
import type { QueryTerm, Reading } from "./read-query.ts";
import { type Answer, type Fit, fitOf } from "./score.ts";

const PARTS_SHOWN = 4;
/** Of a package's parts that have the words, the shortest are ranked. */
const RANKED = 12;

/** A provider's resource, data source or function, or a module's submodule. */
export interface Part {
  name: string;
  /** Its page under a version, such as `resources/zone` under the docs, or `modules/vpc-endpoints`. */
  page: string;
}

export const categoryOf = ({ page }: Part): string => page.slice(0, page.indexOf("/"));

export function partUrl({ address, kind, docsVersion = "latest" }: PackageSummary, { page }: Part): string {
  return packageUrl(address, docsVersion, kind === "provider" ? "docs" : "", page);
}

export interface FoundParts {
  parts: Part[];
  /** That of the first. */
  fit?: Fit;
}

/** Whether the query asks for more than the package itself. */
export function asksForPart({ inAddress, hasPrefix }: Answer, { folder }: Reading): boolean {
  return hasPrefix || folder !== undefined || !inAddress.every(Boolean);
}

function partOf(line: string): Part {
  const tab = line.indexOf("\t");
  return { page: line.slice(0, tab), name: line.slice(tab + 1) };
}

/** The types that are at most two slips from this one. */
function nearTypes(lines: string[], type: string): Part[] {
  const near = lines
    .map(partOf)
    .filter(({ name }) => Math.abs(name.length - type.length) <= 2 && distance(name, type) <= 2);
  return near.sort((a, b) => distance(a.name, type) - distance(b.name, type));
}

/** A quick first test, since a large provider has thousands of lines. A name may split a word, as in `key_vault`. */
function linesWithAll(text: string, terms: QueryTerm[]): string[] {
  const patterns = terms.map(({ spellings }) => {
    const words = spellings.flatMap(({ words, form }) =>
      form === "start" || form === "whole" ? words.slice(0, 1) : [],
    );
    return `[\\t_ ./-](?:${words.map((word) => [...word].join("[_-]?")).join("|")})`;
  });
  // The last word is seldom the provider's name, which every line has.
  const first = new RegExp(`${patterns.pop()}.*`, "g");
  const others = patterns.map((pattern) => new RegExp(pattern));
  const lines = Array.from(text.matchAll(first), ({ index, 0: end }) =>
    text.slice(text.lastIndexOf("\n", index) + 1, index + end.length),
  );
  return lines.filter((line) => others.every((pattern) => pattern.test(line)));
}

/** The parts that have every term which the address lacks, the closest first. `text` has one line for each. */
export function findParts(text: string, answer: Answer, reading: Reading, missing: readonly string[]): FoundParts {
  if (reading.folder)
    return {
      parts: text
        .split("\n")
        .map(partOf)
        .filter(({ page }) => page.toLowerCase() === reading.folder),
    };
  const type = answer.hasPrefix ? reading.resourceType : undefined;
  const isWanted = reading.terms.map(
    ({ word }, at) => !missing.includes(word) && (type ? type.includes(word) : !answer.inAddress[at]),
  );
  const wanted = reading.terms.filter((_, at) => isWanted[at]);
  if (wanted.length === 0) return { parts: [] };

  const isAskedFor = ({ page }: Part): number => Number(page.startsWith("data-") === reading.wantsDataSource);
  const found: { part: Part; fit: Fit }[] = [];
  const likely = linesWithAll(text, wanted).map(partOf);
  for (const part of likely.sort((a, b) => a.name.length - b.name.length)) {
    const fit = fitOf(wordsOf(part.name), reading);
    if (isWanted.every((is, at) => !is || fit.terms[at]) && found.push({ part, fit }) === RANKED) break;
  }
  found.sort(
    (a, b) =>
      Number(b.part.name === type) - Number(a.part.name === type) ||
      b.fit.covered - a.fit.covered ||
      isAskedFor(b.part) - isAskedFor(a.part),
  );
  const parts = found.length === 0 && type ? nearTypes(text.split("\n"), type) : found.map(({ part }) => part);
  return { parts: parts.slice(0, PARTS_SHOWN), fit: found[0]?.fit };
}
