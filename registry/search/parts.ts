import { distance } from "fastest-levenshtein";
import { type PackageSummary, wordsOf } from "../domain/package-summary.ts";
import { packageUrl } from "../web/links.ts";
import { type Answer, type Fit, fitOf } from "./ranking.ts";
import type { Reading } from "./read-query.ts";

const PARTS_SHOWN = 4;
/** Of a package's parts that have the words, the shortest are ranked. */
const RANKED = 30;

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

/** The parts that have every term which the address lacks, the closest first. `text` has one line for each. */
export function findParts(text: string, answer: Answer, reading: Reading, missing: readonly string[]): FoundParts {
  const lines = text.split("\n");
  if (reading.folder) return { parts: lines.map(partOf).filter(({ page }) => page.toLowerCase() === reading.folder) };
  const type = answer.hasPrefix ? reading.resourceType : undefined;
  const isWanted = reading.terms.map(
    ({ word }, at) => !missing.includes(word) && (type ? type.includes(word) : !answer.inAddress[at]),
  );
  const wanted = reading.terms.filter((_, at) => isWanted[at]);
  if (wanted.length === 0) return { parts: [] };

  // The first letters are a quick test, and leave room for a word that the name splits.
  const starts = wanted.map(({ spellings }) => [
    ...new Set(
      spellings
        .flatMap(({ words, form }) => (form === "start" || form === "whole" ? words : []))
        .map((word) => word.slice(0, 3)),
    ),
  ]);
  const isAskedFor = ({ page }: Part): number => Number(page.startsWith("data-") === reading.wantsDataSource);
  const found: { part: Part; fit: Fit }[] = [];
  const likely = lines
    .filter((line) => starts.every((list) => list.some((start) => line.includes(start, line.indexOf("\t")))))
    .map(partOf);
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
  const parts = found.length === 0 && type ? nearTypes(lines, type) : found.map(({ part }) => part);
  return { parts: parts.slice(0, PARTS_SHOWN), fit: found[0]?.fit };
}
