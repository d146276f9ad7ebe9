import { sum } from "es-toolkit";
import { type PackageSummary, wordsOf } from "../domain/package-summary.ts";
import { addressWords, type Labels, type Token, tokensOf } from "../domain/search-words.ts";
import type { QueryTerm, RankedSpelling, Reading } from "./read-query.ts";
import { CLIENT_NAMES, FILLER, singularOf } from "./vocabulary.ts";

/** What a term is worth, by where it matches. */
const WORTH = { name: 4, system: 3.6, namespace: 3.2, part: 3, description: 2, elsewhere: 0.5, nowhere: -1 };
/** What it is worth that the query has all of a name. */
const WHOLE_NAME = 6;
const WANTED_KIND = 5;
const PROVIDER_OF_TYPE = 12;
const PER_WEIGHT = 0.7;

/** 1 for a whole word, less for the start of one. */
function closeness(word: string, form: RankedSpelling["form"], text: string): number {
  if (text === word) return 1;
  if (!text.startsWith(word)) return 0;
  if (singularOf(text) === word) return 0.9;
  return form === "start" ? 0.35 + (0.4 * word.length) / text.length : 0;
}

/** How some words answer the terms. */
export interface Fit {
  /** From 0 to 1, for each term. */
  terms: number[];
  /** How much of the words the query has, from 0 to 1. */
  covered: number;
}

export function fitOf(words: string[], { terms, spare }: Reading, labels?: Labels): Fit {
  const tokens = tokensOf(words);
  const covered = words.map((word): number => (spare.includes(word) ? 1 : 0));
  function cover(from: number, to: number, fit: number): void {
    for (let at = from; at < to; at++) covered[at] = Math.max(covered[at] ?? 0, fit);
  }
  function spellingFit({ words: wanted, form, quality }: RankedSpelling): number {
    if (form === "prefix") return 0;
    if (form !== "start" && form !== "whole") {
      if (!labels?.[form].includes(wanted.join(""))) return 0;
      cover(0, words.length, quality);
      return quality;
    }
    const found: [Token, number][] = [];
    for (const word of wanted) {
      let best: [Token, number] | undefined;
      for (const token of tokens) {
        const fit = closeness(word, form, token.text);
        if (fit > (best?.[1] ?? 0)) best = [token, fit];
      }
      if (!best) return 0;
      found.push(best);
    }
    for (const [{ from, to }, fit] of found) cover(from, to, fit * quality);
    return quality * Math.min(...found.map(([, fit]) => fit));
  }
  const byTerm = terms.map(({ spellings }) => Math.max(0, ...spellings.map(spellingFit)));
  const counted = covered.filter((fit, at) => fit > 0 || !isIdle(words[at] ?? ""));
  return { terms: byTerm, covered: byTerm.some(Boolean) ? sum(counted) / Math.max(1, counted.length) : 0 };
}

const isIdle = (word: string): boolean => FILLER.has(word) || CLIENT_NAMES.has(word);

/** How a package's address and description answer a query. */
export interface Answer {
  summary: PackageSummary;
  /** What each term is worth, or 0 where it does not match. */
  worth: number[];
  /** Whether the address has each term. */
  inAddress: boolean[];
  covered: number;
  /** Whether it is the provider that the query's resource type starts with. */
  hasPrefix: boolean;
}

export function answerOf(summary: PackageSummary, reading: Reading): Answer {
  const { namespace, name, system, labels } = addressWords(summary.address);
  const fits = {
    name: fitOf(name, reading, labels),
    system: fitOf(system, reading),
    namespace: fitOf(namespace, reading),
    description: fitOf(wordsOf(summary.description ?? ""), reading),
  };
  const worthIn = (place: keyof typeof fits, at: number): number => WORTH[place] * (fits[place].terms[at] ?? 0);
  const byAddress = reading.terms.map((_, at) =>
    Math.max(worthIn("name", at), worthIn("system", at), worthIn("namespace", at)),
  );
  const isPrefix = ({ spellings }: QueryTerm): boolean =>
    spellings.some(({ form, words }) => form === "prefix" && labels.prefix.includes(words.join("")));
  // One word is more often a package's name than a namespace's.
  const isNamespace = namespace.length > 1 && fits.namespace.covered === 1 && fits.namespace.terms.every(Boolean);
  const asVendor =
    summary.kind === "provider" && fits.namespace.terms.every(Boolean) ? 0.5 * fits.namespace.covered : 0;
  return {
    summary,
    worth: byAddress.map((worth, at) => Math.max(worth, worthIn("description", at))),
    inAddress: byAddress.map((worth) => worth > 0),
    covered: isNamespace ? 1 : Math.max(fits.name.covered, asVendor),
    hasPrefix: reading.terms.some(isPrefix),
  };
}

export interface Standing {
  weight: number;
  /** The resource or submodule that fits best. */
  part?: Fit;
  /** The words of the query that it lacks. */
  missing: readonly string[];
}

export function scoreOf(answer: Answer, reading: Reading, { weight, part, missing }: Standing): number {
  const { summary, inAddress, hasPrefix } = answer;
  const byTerm = reading.terms.map(({ word }, at) => {
    const worth = Math.max(answer.worth[at] ?? 0, WORTH.part * (part?.terms[at] ?? 0));
    return worth || (missing.includes(word) ? WORTH.nowhere : WORTH.elsewhere);
  });
  // Next to other words, a provider's name is more often a module's system: `aws vpc` does not ask for `aws`.
  const isProvider = summary.kind === "provider" && reading.kind !== "provider";
  const share = isProvider && !inAddress.every(Boolean) ? 0.2 : 1;
  const covered = Math.max(share * answer.covered, (isProvider ? 0.2 : 0.8) * (part?.covered ?? 0));
  return (
    sum(byTerm) +
    WHOLE_NAME * covered +
    (summary.kind === reading.kind ? WANTED_KIND : 0) +
    (hasPrefix && reading.kind !== "module" ? PROVIDER_OF_TYPE + 2 * reading.terms.length : 0) +
    PER_WEIGHT * weight
  );
}
