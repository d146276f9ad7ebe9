import { mapAsync, once } from "es-toolkit";
import type { View } from "../auth/partitions.ts";
import { nameOf, providerAddress } from "../domain/address.ts";
import type { PackageSummary } from "../domain/package-summary.ts";
import { indexedWords, matchesTerm, type Term } from "../domain/search-words.ts";
import { packagePrefix } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { SearchIndex, SearchMatch } from "../ports/search-index.ts";
import { type Census, censusOf, renownOf } from "./census.ts";
import { asksForPart, type FoundParts, findParts } from "./parts.ts";
import { type Answer, answerOf, scoreOf } from "./ranking.ts";
import type { Reading } from "./read-query.ts";
import { hitIn, passes, pathAnswering, type SearchHit, stillInTree, summariesAt } from "./search-packages.ts";
import type { Found, Source, SourceQuery } from "./source.ts";
import { type VisiblePackage, visiblePackages } from "./visible-packages.ts";

/** How many of the highest ranked matches, and of the highest ranked matches by name, are ranked against the query. */
const RANKED = 40;
/** How many packages that are named by a part of the query compete with those that match all of it. */
const NAMED = 20;
/** How many of the best candidates have their resources and submodules ranked too. */
const RANKED_WITH_PARTS = 12;
/** A package that lacks a word is listed only in the first places. */
const OPEN_PLACES = 3;
const GUESSES = 8;

interface Scope {
  partition: Partition;
  search: SearchIndex;
  visible?: VisiblePackage[];
  within?: string[];
  census?: Census;
  complete: boolean;
}

async function scopeOf(view: View): Promise<Scope> {
  const { partition } = view;
  const visible = view.within && (await visiblePackages(view));
  const within = visible?.map(({ address }) => address);
  const search = await partition.search();
  const progress = await search.progress();
  const complete =
    progress.complete || (within !== undefined && (await search.count({ terms: [], within })) === within.length);
  return {
    partition,
    search,
    visible,
    within,
    complete,
    census: within ? undefined : await censusOf(search, progress),
  };
}

/** What the tree's own index can find while the search index is being built: namespaces, and default providers. */
async function guessedPaths(partition: Partition, { terms }: Reading): Promise<string[]> {
  const index = await partition.index();
  const { aliases } = await index.settings();
  const paths: string[] = [];
  for (const { word } of terms.slice(0, 2).filter((term) => nameOf(term.word))) {
    for (const namespace of [word, ...Object.keys(aliases.owners).slice(0, GUESSES)]) {
      paths.push(...(await pathAnswering(partition, providerAddress(namespace, word))));
    }
    for (const kind of ["provider", "module"] as const)
      paths.push(...(await index.pathsUnder(packagePrefix(kind, word), { limit: GUESSES })));
  }
  return paths;
}

async function guesses({ partition, visible }: Scope, reading: Reading): Promise<PackageSummary[]> {
  const matches = (found: { address: string }): boolean =>
    reading.terms.every(({ spellings }) => matchesTerm(indexedWords(found), spellings));
  const named = visible?.filter(matches).slice(0, GUESSES);
  const paths = named?.map(({ path }) => path) ?? (await guessedPaths(partition, reading));
  return (await summariesAt(partition, paths)).filter(matches);
}

interface Candidate extends Partial<FoundParts> {
  answer: Answer;
  missing: string[];
  score: number;
}

/** Scores packages against one query. */
class Ranker {
  constructor(
    private readonly scope: Scope,
    private readonly query: SourceQuery,
  ) {}

  /** `isMatch` says that the index found every known word in it, even where its address and description have none. */
  candidate(summary: PackageSummary, isMatch: boolean): Candidate {
    const { reading, unknown = [] } = this.query;
    const answer = answerOf(summary, reading);
    const lacks = reading.terms.filter(
      ({ word }, at) => !answer.worth[at] && (!(isMatch || answer.hasPrefix) || unknown.includes(word)),
    );
    return this.#scored({ answer, missing: lacks.map(({ word }) => word) });
  }

  /** Looks for the rest of the query in the resources or submodules of those that it has not looked at yet. */
  async withParts(candidates: Candidate[], limit = candidates.length): Promise<Candidate[]> {
    const { reading, unknown = [] } = this.query;
    const asked = candidates.filter(({ answer, parts }) => !parts && asksForPart(answer, reading));
    const lists =
      asked.length > 0
        ? await this.scope.search.parts(
            asked.map(({ answer }) => answer.summary.address),
            limit,
          )
        : undefined;
    return candidates.map((candidate) => {
      const { answer } = candidate;
      const text = lists?.get(answer.summary.address);
      if (!text) return candidate;
      const absent = candidate.missing.filter((word) => unknown.includes(word) || !text.includes(word));
      const found = findParts(text, answer, reading, absent);
      return this.#scored({ answer, ...found, missing: found.fit ? absent : candidate.missing });
    });
  }

  #scored(candidate: Omit<Candidate, "score">): Candidate {
    const { answer, fit, missing } = candidate;
    const { within, census } = this.scope;
    const weight = within
      ? answer.summary.ownWeight
      : answer.summary.weight + (census ? renownOf(census, answer.summary) : 0);
    return { ...candidate, score: scoreOf(answer, this.query.reading, { weight, part: fit, missing }) };
  }
}

const addressOf = ({ answer }: Candidate): string => answer.summary.address;
const byScore = (a: Candidate, b: Candidate): number => b.score - a.score;

/** The best matches come first, and the rest follow by weight. */
async function find(scope: Scope, query: SourceQuery): Promise<Found> {
  const { partition, search, within, complete } = scope;
  const { reading, unknown = [], needs, limit, offset, ...wanted } = query;
  if (within?.length === 0) return { hits: [], total: 0, complete: true };
  const filters = { ...wanted, within };
  const terms = reading.terms.filter(({ word }) => !unknown.includes(word)).map(({ spellings }) => spellings);
  const match: SearchMatch = { ...filters, terms, needs };
  const highestRanked = await search.find(match, RANKED);
  const hasMore = highestRanked.length === RANKED;
  const names: Term = reading.names.map((name) => ({ words: [name], form: "name" }));
  const inName = hasMore && terms.length > 0 ? await search.find({ ...match, inName: true }, RANKED) : [];
  const exact = (await summariesAt(partition, await pathAnswering(partition, reading.address))).filter((hit) =>
    passes(hit, filters),
  );
  const guessed = complete ? [] : (await guesses(scope, reading)).filter((hit) => passes(hit, filters));
  const isWorthNaming = highestRanked.length > 0 && (terms.length > 1 || hasMore) && names.length > 0;
  const named = isWorthNaming ? await search.find({ ...filters, terms: [names] }, NAMED) : [];

  const ranker = new Ranker(scope, query);
  const matches = new Map([...guessed, ...highestRanked, ...inName].map((hit) => [hit.address, hit]));
  for (const { address } of exact) matches.delete(address);
  const others = named.filter(({ address }) => !matches.has(address) && address !== exact[0]?.address);
  const candidates = [
    ...[...matches.values()].map((hit) => ranker.candidate(hit, !needs)),
    ...others.map((hit) => ranker.candidate(hit, false)),
  ];
  const scored = (await ranker.withParts(candidates, RANKED_WITH_PARTS)).sort(byScore);
  const isMatch = (candidate: Candidate): boolean =>
    matches.has(addressOf(candidate)) || candidate.missing.length === 0;
  // A module is of no use if it is for another system, or from another owner, than the query names.
  const owners = reading.terms.filter((_, at) => scored.find(isMatch)?.answer.inOwner[at]).map(({ word }) => word);
  const isUseless = ({ answer, missing }: Candidate): boolean =>
    answer.summary.kind === "module" && missing.some((word) => owners.includes(word));
  const ranked = scored.filter((candidate) => isMatch(candidate) || !isUseless(candidate));
  const lastMatch = ranked.findLastIndex(isMatch);
  const head = [
    ...exact.map((hit) => ({ ...ranker.candidate(hit, true), score: Infinity })),
    ...ranked.filter((candidate, at) => isMatch(candidate) || at < Math.min(lastMatch, OPEN_PLACES)),
  ];

  const page = head.slice(offset, offset + limit);
  const rest = { ...match, except: head.map(addressOf) };
  if (hasMore && page.length < limit) {
    const following = await search.find(rest, limit - page.length, Math.max(0, offset - head.length));
    page.push(...following.map((hit) => ranker.candidate(hit, !needs)));
  }
  const shown = await ranker.withParts(page);
  // Those at the top are checked on every page, so that a package that has left never decides a correction.
  const checked = [...new Set([...head.slice(0, 3), ...shown].map(({ answer }) => answer.summary))];
  const present = new Set(await stillInTree(partition, checked));
  const hits = shown.flatMap(({ answer: { summary }, parts, missing }): SearchHit[] =>
    present.has(summary)
      ? [hitIn(partition, { ...summary, parts, missing: missing.length > 0 ? missing : undefined })]
      : [],
  );
  const total = head.length + (hasMore ? await search.count(rest) : 0) - (checked.length - present.size);
  const first = head.find(({ answer }) => present.has(answer.summary));
  return {
    hits,
    total,
    complete,
    best: first && { score: first.score, missing: first.missing, isPublic: !partition.ports.isPrivate },
  };
}

/** The packages of one partition that the caller may read. */
export function viewSource(view: View): Source {
  const scope = once(() => scopeOf(view));
  return {
    find: async (query) => find(await scope(), query),
    async has(terms) {
      const { partition, search, within } = await scope();
      return mapAsync(
        terms,
        async (term) => (await stillInTree(partition, await search.find({ terms: [term], within }, 3))).length > 0,
      );
    },
    async words(initials) {
      const { search, within } = await scope();
      return search.words(initials, within);
    },
    commonWords: async () => (await scope()).census?.words,
  };
}
