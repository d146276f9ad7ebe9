import { maxBy, sumBy, takeWhile } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { MIB } from "../domain/limits.ts";
import { wordsOf } from "../domain/package-summary.ts";
import { pauseAfter } from "../domain/turns.ts";
import type { Blobs } from "../ports/blobs.ts";
import { argumentsIn } from "./markdown/arguments.ts";
import type { DocPage, DocsManifest } from "./model.ts";
import { readTexts } from "./stored-docs.ts";

const MAX_QUERY_LENGTH = 200;
const MAX_TERMS = 8;
const CHARACTERS_PER_STEP = 20;
const EXCERPT_LINES = 5;

/** What a page's text is searched by. Each is a list of distinct words, with a space before and after every one. */
interface PageWords {
  /** Whole names, in the page's order. */
  arguments: string;
  text: string;
}

export interface DocsHit {
  page: DocPage;
  /** The argument that the query names, if it names one. */
  argument?: string;
}

const spaced = (words: Iterable<string>): string => ["", ...new Set(words), ""].join(" ");
const startsWord = (words: string, term: string): boolean => words.includes(` ${term}`);
const isWord = (words: string, term: string): boolean => words.includes(` ${term} `);

/** By the bundle's hash and then a text's offset, so no entry is ever stale. */
const indexes = new LRUCache<string, Map<number, PageWords>>({
  maxSize: 16 * MIB,
  sizeCalculation: (index) => 1 + sumBy([...index.values()], (words) => words.arguments.length + words.text.length),
});

async function indexOf(blobs: Blobs, manifest: DocsManifest): Promise<Map<number, PageWords>> {
  const known = indexes.get(manifest.bundle);
  if (known) return known;
  const index = new Map<number, PageWords>();
  for await (const [{ offset }, text] of readTexts(blobs, manifest, manifest.pages)) {
    const names = Array.from(argumentsIn(text.split("\n")), ({ name }) => name);
    index.set(offset, { arguments: spaced(names), text: spaced(wordsOf(text)) });
    await pauseAfter(text.length / CHARACTERS_PER_STEP);
  }
  indexes.set(manifest.bundle, index);
  return index;
}

export function docsTermsOf(query: string): string[] {
  return [...new Set(wordsOf(query.slice(0, MAX_QUERY_LENGTH)))].slice(0, MAX_TERMS);
}

/** The argument that holds every one of these terms and has the fewest other words. */
function argumentFor({ arguments: names }: PageWords, terms: string[]): string | undefined {
  if (terms.length === 0 || !terms.every((term) => names.includes(term))) return undefined;
  const fitting = names.split(" ").filter((name) => {
    const words = terms.every((term) => name.includes(term)) && spaced(wordsOf(name));
    return words && terms.every((term) => startsWord(words, term));
  });
  return fitting.sort((a, b) => a.length - b.length)[0];
}

/** What a term is worth in one list of words: as a whole word, and as the start of one. */
function worthIn(words: string, term: string, whole: number, start: number): number {
  return isWord(words, term) ? whole : startsWord(words, term) ? start : 0;
}

/** `names` are the query's words as typed, with their underscores. Undefined if the page lacks a term. */
function rate(
  page: DocPage,
  words: PageWords,
  terms: string[],
  names: string[],
): (DocsHit & { score: number }) | undefined {
  const titleWords = wordsOf(page.title);
  const [title, group] = [spaced(titleWords), spaced(wordsOf(page.subcategory ?? ""))];
  const beyondTitle = terms.filter((term) => !startsWord(title, term));
  if (!beyondTitle.every((term) => startsWord(group, term) || startsWord(words.text, term))) return undefined;
  // `bucket_prefix` names an argument of `aws_s3_bucket`, although the title has one of its words.
  const named = names.findLast((name) => name.includes("_") && isWord(words.arguments, name));
  const argument = named ?? argumentFor(words, beyondTitle);
  const inArgument = spaced(wordsOf(argument ?? ""));
  const worthOf = (term: string): number =>
    worthIn(title, term, 4, 3) ||
    worthIn(inArgument, term, 2.5, 1.5) ||
    worthIn(group, term, 2, 1) ||
    worthIn(words.text, term, 0.5, 0);
  const covered = titleWords.filter((word) => terms.some((term) => word.startsWith(term)));
  const score =
    sumBy(terms, worthOf) +
    (2 * covered.length) / Math.max(1, titleWords.length) +
    (names.includes(page.title.toLowerCase()) ? 4 : 0) +
    (named ? 3 : 0) +
    (page.category === "resources" ? 0.1 : 0);
  return { page, argument, score };
}

/** The pages of one version that have every word of the query: first by their names, then by arguments, then by text. */
export async function searchDocs(blobs: Blobs, manifest: DocsManifest, query: string): Promise<DocsHit[]> {
  const terms = docsTermsOf(query);
  if (terms.length === 0) return [];
  const names = query
    .slice(0, MAX_QUERY_LENGTH)
    .toLowerCase()
    .split(/[^\w-]+/, MAX_TERMS);
  const index = await indexOf(blobs, manifest);
  return manifest.pages
    .flatMap((page) => rate(page, index.get(page.offset) ?? { arguments: "", text: "" }, terms, names) ?? [])
    .sort((a, b) => b.score - a.score || a.page.title.length - b.page.title.length);
}

/** The start of the list item that describes an argument. Authors wrap it over several lines. */
function descriptionOf(lines: string[], argument: string): string | undefined {
  for (const { name, line } of argumentsIn(lines)) {
    if (name !== argument) continue;
    const rest = takeWhile(lines.slice(line + 1, line + EXCERPT_LINES), (next) => !/^\s*([-*+] |#|```|$)/.test(next));
    return [lines[line], ...rest].join(" ").replace(/\s+/g, " ");
  }
  return undefined;
}

/** What a page says of the argument, or else its line with the most terms, without its Markdown. */
export function excerptOf(text: string, terms: string[], argument?: string): string {
  const lines = text.split("\n");
  const termsIn = (line: string): number =>
    /^\s*(#|```|<|$)/.test(line) ? -1 : terms.filter((term) => line.toLowerCase().includes(term)).length;
  return ((argument ? descriptionOf(lines, argument) : maxBy(lines, termsIn)) ?? "")
    .replace(/<\/?(a|br)\b[^<>]*>/g, "")
    .slice(0, 2000)
    .replace(/\[([^\][]*)\](\([^()]*\)|\[[^\][]*\])/g, "$1")
    .replace(/^\s*([-*+>]|[-~!]>)\s+|`|\*\*|\\(?=[_*])/g, "")
    .trim();
}
