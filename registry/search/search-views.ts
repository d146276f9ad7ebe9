import { flatMapAsync, maxBy } from "es-toolkit";
import type { View } from "../auth/partitions.ts";
import type { SearchFilters } from "../domain/package-summary.ts";
import type { Term } from "../domain/search-words.ts";
import { commonMeaning, initialsFor, isCorrectable, isMisspeltName, likeliest, withWords } from "./corrections.ts";
import { type Reading, readQuery } from "./read-query.ts";
import { viewSource } from "./search-view.ts";
import type { Found, Source, SourceQuery } from "./source.ts";
import { otherNames } from "./vocabulary.ts";

/** How many words of a query are corrected, and how many corrected queries are tried. */
const MOST_CORRECTIONS = 3;
/** How much better a common word's best match must be, to replace a word that does match. */
const CLEARLY_BETTER = 6;

export interface SearchQuery extends Omit<SearchFilters, "within"> {
  text: string;
  /** Whether to leave typos as they are. */
  exact?: boolean;
  limit: number;
  offset: number;
}

export interface SearchResult extends Found {
  /** What was searched for, in place of what was typed. */
  corrected?: string;
  /** What may have been meant, where the query is a package's name and so is not corrected. */
  suggested?: string;
  /** Whether no package has every word, and these have some. */
  partial?: true;
}

/** One search of several sources, whose hits are listed in that order. */
class Search {
  constructor(
    private readonly sources: readonly Source[],
    private readonly query: Omit<SearchQuery, "text" | "exact">,
  ) {}

  async find(how: Pick<SourceQuery, "reading" | "unknown" | "needs">): Promise<Found> {
    const all: Found = { hits: [], total: 0, complete: true };
    for (const source of this.sources) {
      const rest = { limit: this.query.limit - all.hits.length, offset: Math.max(0, this.query.offset - all.total) };
      const { hits, total, complete, best } = await source.find({ ...this.query, ...how, ...rest });
      all.hits.push(...hits);
      all.total += total;
      all.complete &&= complete;
      all.best ??= best;
    }
    return all;
  }

  async has(terms: Term[]): Promise<boolean[]> {
    const known = terms.map(() => false);
    for (const source of terms.length > 0 ? this.sources : []) {
      for (const [at, has] of (await source.has(terms)).entries()) known[at] ||= has;
    }
    return known;
  }

  /** Whether the query is the whole name of a package. */
  async isName({ joined }: Reading): Promise<boolean> {
    return (await this.has([[{ words: [joined], form: "name" }]])).includes(true);
  }

  async unknownWords({ terms }: Reading): Promise<string[]> {
    const known = await this.has(terms.map(({ spellings }) => spellings));
    return terms.filter((_, at) => !known[at]).map(({ word }) => word);
  }

  /** The words that may have been meant, or else the two that were run together. A readable package has each. */
  async meanings(typed: string): Promise<string[]> {
    const words = await flatMapAsync(this.sources, (source) => source.words(initialsFor(typed)));
    const near = likeliest(typed, words).slice(0, MOST_CORRECTIONS);
    const starts = words
      .map(([word]) => word)
      .filter((word) => word.length >= 2 && typed.startsWith(word) && typed.length - word.length >= 2);
    const pairs = [...new Set(starts)].slice(-MOST_CORRECTIONS).map((start) => [start, typed.slice(start.length)]);
    const meanings = [...near.map((word) => [word]), ...pairs];
    const isKnown = await this.has(meanings.flat().map((word) => [{ words: [word], form: "whole" }]));
    const known = new Set(meanings.flat().filter((_, at) => isKnown[at]));
    return meanings.filter((meaning) => meaning.every((word) => known.has(word))).map((meaning) => meaning.join(" "));
  }

  /** Somebody has published most typos of a well-known name, so a word that matches may still be one. */
  async withCommonWords(reading: Reading): Promise<Reading | undefined> {
    const replacements = new Map<string, string>();
    for (const source of this.sources) {
      const common = await source.commonWords?.();
      for (const { word } of reading.terms) {
        const meant = common && isCorrectable(word) && otherNames(word).length === 0 && commonMeaning(word, common);
        if (meant) replacements.set(word, meant);
      }
    }
    return replacements.size > 0 ? corrected(reading, replacements) : undefined;
  }
}

function corrected(reading: Reading, replacements: ReadonlyMap<string, string>): Reading {
  const again = readQuery(withWords(reading.text, replacements));
  return { ...again, kind: reading.kind, folder: reading.folder };
}

/** Readings with the unknown words replaced, the likeliest first. */
async function corrections(search: Search, reading: Reading, unknown: string[]): Promise<Reading[]> {
  const meanings = new Map<string, string[]>();
  for (const word of unknown.filter(isCorrectable).slice(0, MOST_CORRECTIONS)) {
    const found = await search.meanings(word);
    if (found.length > 0) meanings.set(word, found);
  }
  const count = Math.max(0, ...[...meanings.values()].map((list) => list.length));
  const readings = Array.from({ length: count }, (_, at) =>
    corrected(reading, new Map([...meanings].map(([word, list]) => [word, list[at] ?? list[0] ?? word]))),
  );
  return readings.filter(({ text }) => text !== reading.text);
}

async function partialMatches(search: Search, reading: Reading, unknown: string[]): Promise<Found | undefined> {
  const known = reading.terms.length - unknown.length;
  // An address of which only `aws` is known does not ask for every module for AWS.
  if (reading.address && known < unknown.length) return undefined;
  const attempts: SourceQuery["needs"][] = [];
  if (known > 0 && unknown.length > 0) attempts.push(undefined);
  if (known > 2) attempts.push("all-but-one");
  if (known > 1) attempts.push("any");
  for (const needs of attempts) {
    const found = await search.find({ reading, unknown, needs });
    if (found.total > 0) return found;
  }
  return undefined;
}

const scoreOf = (found?: Found): number => found?.best?.score ?? -Infinity;

/**
 * Any text is a query, and none lists everything. Each view is searched and then `others`, and the hits are listed
 * in that order. If nothing has every word, typos are corrected, and failing that words are left out.
 */
export async function searchViews(views: readonly View[], query: SearchQuery, others?: Source): Promise<SearchResult> {
  const { text, exact, ...rest } = query;
  const search = new Search([...views.map(viewSource), ...(others ? [others] : [])], rest);
  const reading = readQuery(text);
  if (reading.terms.length === 0 && !reading.isBlank) return { hits: [], total: 0, complete: true };
  const typed = await search.find({ reading });
  // A word may be missing only because the index is not built yet.
  if (!typed.complete && !typed.total) return typed;

  if (typed.total > 0) {
    const common = exact || !typed.best?.isPublic ? undefined : await search.withCommonWords(reading);
    const found = common && (await search.find({ reading: common }));
    if (!found || scoreOf(found) <= scoreOf(typed) + CLEARLY_BETTER) return typed;
    const isMeant = !isMisspeltName(reading.joined, common.joined) && (await search.isName(reading));
    return isMeant ? { ...typed, suggested: common.text } : { ...found, corrected: common.text };
  }

  const unknown = await search.unknownWords(reading);
  const readings = exact ? [] : await corrections(search, reading, unknown);
  const common = exact || readings.length > 0 ? undefined : await search.withCommonWords(reading);
  const results: SearchResult[] = [];
  for (const one of common ? [common] : readings)
    results.push({ ...(await search.find({ reading: one })), corrected: one.text });
  // A less likely correction has to find something better.
  const best = maxBy(results, (result) => scoreOf(result) - 2 * results.indexOf(result));
  if (best?.total) return best;

  const likely = readings[0] ?? common;
  const partial = await partialMatches(search, reading, unknown);
  const amended = likely && (await partialMatches(search, likely, await search.unknownWords(likely)));
  // A correction is worth telling only if the best match has the corrected words.
  const isUsed = amended?.best?.missing.every((word) => reading.terms.some((term) => term.word === word));
  if (amended && isUsed && (!common || scoreOf(amended) > scoreOf(partial) + CLEARLY_BETTER))
    return { ...amended, partial: true, corrected: likely.text };
  return partial ? { ...partial, partial: true } : typed;
}
