import type { PackageSummary } from "../domain/package-summary.ts";
import { renownOf } from "./census.ts";
import { asksForPart, type FoundParts, findParts } from "./parts.ts";
import type { Scope } from "./scope.ts";
import { type Answer, answerOf, scoreOf } from "./score.ts";
import type { SourceQuery } from "./source.ts";

/** How many of the weightiest candidates have their resources and submodules ranked too. */
const RANKED_WITH_PARTS = 12;
/** A package that lacks a word is listed only in the first places. */
const OPEN_PLACES = 3;

export interface Candidate extends Partial<FoundParts> {
  answer: Answer;
  missing: string[];
  score: number;
}

/** Scores packages against one query. */
export class Ranker {
  constructor(
    private readonly scope: Scope,
    private readonly query: SourceQuery,
  ) {}

  /** All the matches, and those of the others that beat them, the best first. */
  async rank(matches: PackageSummary[], others: PackageSummary[]): Promise<Candidate[]> {
    const { reading, needs } = this.query;
    const candidates = [
      ...matches.map((hit) => this.candidate(hit, !needs)),
      ...others.map((hit) => this.candidate(hit, false)),
    ];
    const scored = (await this.withParts(candidates, RANKED_WITH_PARTS)).sort((a, b) => b.score - a.score);
    const isMatch = ({ answer, missing }: Candidate): boolean =>
      missing.length === 0 || !others.includes(answer.summary);
    // A module is of no use if it is for another system, or from another owner, than the query names.
    const owners = reading.terms.filter((_, at) => scored.find(isMatch)?.answer.inOwner[at]).map(({ word }) => word);
    const isUseless = ({ answer, missing }: Candidate): boolean =>
      answer.summary.kind === "module" && missing.some((word) => owners.includes(word));
    const ranked = scored.filter((candidate) => isMatch(candidate) || !isUseless(candidate));
    const open = Math.min(ranked.findLastIndex(isMatch), OPEN_PLACES);
    return ranked.filter((candidate, at) => at < open || isMatch(candidate));
  }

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
    const asked = candidates
      .filter(({ answer, parts }) => answer.summary.hasParts && !parts && asksForPart(answer, reading))
      .map(({ answer }) => answer.summary)
      .sort((a, b) => b.ownWeight - a.ownWeight)
      .slice(0, limit);
    const lists = asked.length > 0 ? await this.scope.search.parts(asked.map(({ address }) => address)) : undefined;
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
