import { differenceBy, mapAsync, once, uniqBy } from "es-toolkit";
import type { View } from "../auth/partitions.ts";
import { type PackageSummary, wordsOf } from "../domain/package-summary.ts";
import type { Term } from "../domain/search-words.ts";
import type { SearchMatch } from "../ports/search-index.ts";
import { type Candidate, Ranker } from "./ranker.ts";
import { guesses, type Scope, scopeOf } from "./scope.ts";
import { hitIn, passes, pathAnswering, type SearchHit, stillInTree, summariesAt } from "./search-packages.ts";
import type { Found, Source, SourceQuery } from "./source.ts";

/** How many of the highest ranked matches, and of the highest ranked matches by name, are ranked against the query. */
const RANKED = 40;
/** How many packages that are named by a part of the query compete with those that match all of it. */
const NAMED = 20;

const addressOf = ({ address }: PackageSummary): string => address;

interface Head {
  /** In order. */
  candidates: Candidate[];
  /** Whether the index has more matches. */
  hasMore: boolean;
  /** Whether the index counts each of them as a match. */
  areMatches: boolean;
}

/** The packages that are ranked against the query. They are the same for every page. */
async function headOf(
  scope: Scope,
  ranker: Ranker,
  { reading }: SourceQuery,
  match: SearchMatch,
  exact: PackageSummary[],
): Promise<Head> {
  const { search, complete } = scope;
  const highestRanked = await search.find(match, RANKED);
  const hasMore = highestRanked.length === RANKED;
  const inName = hasMore && match.terms.length > 0 ? await search.find({ ...match, inName: true }, RANKED) : [];
  const guessed = complete ? [] : (await guesses(scope, reading)).filter((hit) => passes(hit, match));
  const names: Term = reading.names.map((name) => ({ words: [name], form: "name" }));
  const hasRivals = highestRanked.length > 0 && match.terms.length > 1;
  const named = hasRivals ? await search.find({ ...match, terms: [names], needs: undefined }, NAMED) : [];

  const matches = differenceBy(uniqBy([...highestRanked, ...inName, ...guessed], addressOf), exact, addressOf);
  const candidates = [
    ...exact.map((hit) => ({ ...ranker.candidate(hit, true), score: Infinity })),
    ...(await ranker.rank(matches, differenceBy(named, [...exact, ...matches], addressOf))),
  ];
  const indexed = new Set([...highestRanked, ...inName].map(addressOf));
  return { candidates, hasMore, areMatches: candidates.every(({ answer }) => indexed.has(answer.summary.address)) };
}

/** A provider's second address is left out, unless its namespace is asked for or the first may be unreadable. */
async function listsOnce({ partition, within }: Scope, { reading, namespace }: SourceQuery): Promise<boolean> {
  if (within || namespace) return false;
  const { aliases } = await partition.catalog().index.settings();
  return !Object.values(aliases.owners).some((owner) => reading.names.includes(wordsOf(owner).join("")));
}

/** The best matches come first, and the rest follow by weight. */
async function find(scope: Scope, query: SourceQuery): Promise<Found> {
  const { partition, search, within, complete } = scope;
  const { reading, unknown = [], limit, offset, ...filters } = query;
  if (within?.length === 0) return { hits: [], total: 0, complete: true };
  const terms = reading.terms.filter(({ word }) => !unknown.includes(word)).map(({ spellings }) => spellings);
  const addressed = await summariesAt(partition, await pathAnswering(partition, reading.address));
  const exact = addressed.filter((hit) => passes(hit, { ...filters, within }));
  const same = exact.flatMap(({ sameAs }) => sameAs ?? []);
  const isOnce = await listsOnce(scope, query);
  const match: SearchMatch = { ...filters, within, terms, once: isOnce, except: same.length > 0 ? same : undefined };
  const ranker = new Ranker(scope, query);
  const { candidates: head, hasMore, areMatches } = await headOf(scope, ranker, query, match, exact);

  const page = head.slice(offset, offset + limit);
  const rest = { ...match, except: [...same, ...head.map(({ answer }) => answer.summary.address)] };
  if (hasMore && page.length < limit) {
    const following = await search.find(rest, limit - page.length, Math.max(0, offset - head.length));
    page.push(...following.map((hit) => ranker.candidate(hit, !query.needs)));
  }
  const shown = await ranker.withParts(page);
  // The first few are checked on every page, so that a package that has left never decides a correction.
  const checked = [...new Set([...head.slice(0, 3), ...shown].map(({ answer }) => answer.summary))];
  const present = new Set(await stillInTree(partition, checked));
  const hits = shown.flatMap(({ answer: { summary }, parts, missing }): SearchHit[] =>
    present.has(summary)
      ? [hitIn(partition, { ...summary, parts, missing: missing.length > 0 ? missing : undefined })]
      : [],
  );
  // Leaving the head out makes counting much slower.
  const count = async (): Promise<number> =>
    areMatches ? search.count(match) : head.length + (await search.count(rest));
  const total = (hasMore ? await count() : head.length) - (checked.length - present.size);
  const first = head.slice(0, 3).find(({ answer }) => present.has(answer.summary));
  const best = first && { score: first.score, missing: first.missing, isPublic: !partition.ports.isPrivate };
  return { hits, total, complete, best };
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
