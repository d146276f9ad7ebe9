import { sum } from "es-toolkit";
import { type PackageSummary, wordsOf } from "../domain/package-summary.ts";
import { addressWords, type Labels, type Token, tokensOf } from "../domain/search-words.ts";
import type { RankedSpelling, Reading } from "./read-query.ts";
import { CLIENT_NAMES, FILLER, singularOf, THINGS } from "./vocabulary.ts";

/**
 * What a term is worth, by where it matches. `elsewhere` is in a part that lacks the other terms, and `implied` is
 * one of the `THINGS` beside a module's name.
 */
const WORTH = {
  name: 4,
  system: 3.6,
  namespace: 3.2,
  part: 3,
  description: 2,
  elsewhere: 0.5,
  implied: 3,
  nowhere: -1,
};
/** What it is worth that the query has all of a name. */
const WHOLE_NAME = 6;
/** A product's name alone more often asks for its provider than for a module that installs it. */
const PROVIDER_NAMED = 3;
/** `provider` counts for less, since modules' names have it too, as in `oidc-provider`. */
const WANTED_KIND = { provider: 5, module: 10 };
/** For a query that is a name with its punctuation or filler, or is a namespace and a name in it. */
const SPELLED_OUT = 4;
const PROVIDER_OF_TYPE = 16;
const PER_WEIGHT = 0.7;
/** The most that a provider weighs when the query has words besides its address. */
const MOST_WEIGHT_BESIDE = 20;
/** How much of its weight counts if its address has no word of the query: large providers have most words. */
const UNNAMED = { provider: 0.45, module: 0.85 };

/** 1 for a whole word, less for the start of one. */
function closeness(word: string, form: RankedSpelling["form"], text: string): number {
  if (text === word) return 1;
  if (!text.startsWith(word)) return 0;
  if (text.length === word.length + 1 && singularOf(text) === word) return 0.9;
  return form === "start" ? 0.35 + (0.4 * word.length) / text.length : 0;
}

/** How some words answer the terms. */
export interface Fit {
  /** From 0 to 1, for each term. Empty if there are no words. */
  terms: number[];
  /** How much of the words the query has, from 0 to 1. */
  covered: number;
  /** Whether the query is these very words, in a way that is no accident. */
  isSpelledOut: boolean;
}

export function fitOf(words: string[], { terms, spare, joined, text }: Reading, labels?: Labels): Fit {
  if (words.length === 0) return { terms: [], covered: 0, isSpelledOut: false };
  const tokens = tokensOf(words);
  const covered = words.map((word): number => (spare.includes(word) ? 1 : 0));
  function cover(from: number, to: number, fit: number): void {
    for (let at = from; at < to; at++) covered[at] = Math.max(covered[at] ?? 0, fit);
  }
  function spellingFit({ words: wanted, form, quality }: RankedSpelling): number {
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
  if (!byTerm.some(Boolean)) return { terms: byTerm, covered: 0, isSpelledOut: false };
  const sizes = words.map((word, at) => (covered[at] ? 1 : sizeWhenLeftOut(word)));
  const isSpelledOut =
    words.join("") === joined && (spare.length > 0 || /^[^\s]+[-_]\S+$/.test(text) || words.length > 2);
  return { terms: byTerm, isSpelledOut, covered: sum(covered) / sum(sizes) };
}

const isThing = (word: string): boolean => THINGS.has(singularOf(word));

/** How much of a name is missing from a query that lacks this word of it. */
function sizeWhenLeftOut(word: string): number {
  if (FILLER.has(word) || CLIENT_NAMES.has(word) || /^v\d$/.test(word)) return 0.1;
  return isThing(word) ? 0.4 : 1;
}

/** How a package's address and description answer a query. */
export interface Answer {
  summary: PackageSummary;
  /** What each term is worth, or 0 where it does not match. */
  worth: number[];
  /** Whether the address has each term. */
  inAddress: boolean[];
  /** Whether its namespace or its system has each term. */
  inOwner: boolean[];
  covered: number;
  isSpelledOut: boolean;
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
  // One word is more often a package's name than a namespace's.
  const isNamespace =
    namespace.length > 1 &&
    (reading.terms.length > 1 || namespace.join("") === reading.joined) &&
    fits.namespace.covered === 1 &&
    fits.namespace.terms.every(Boolean);
  const asVendor =
    summary.kind === "provider" && fits.namespace.terms.every(Boolean) ? 0.65 * fits.namespace.covered : 0;
  return {
    summary,
    worth: byAddress.map((worth, at) => Math.max(worth, worthIn("description", at))),
    inOwner: reading.terms.map((_, at) => Math.max(fits.system.terms[at] ?? 0, fits.namespace.terms[at] ?? 0) >= 0.9),
    inAddress: byAddress.map((worth) => worth > 0),
    covered: isNamespace ? 1 : Math.max(fits.name.covered, asVendor),
    isSpelledOut: fits.name.isSpelledOut || [...namespace, ...name].join("") === reading.joined,
    hasPrefix: labels.provider.some((text) => text === reading.prefix),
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
  // Whether its docs are stored says little about a provider, so having the type counts for little.
  if (hasPrefix && reading.kind !== "module")
    return PROVIDER_OF_TYPE + WORTH.name * reading.terms.length + (part?.covered ?? 0) + PER_WEIGHT * weight;
  const isNamed = answer.covered >= 0.7;
  const byTerm = reading.terms.map(({ word }, at) => {
    const worth = Math.max(answer.worth[at] ?? 0, WORTH.part * (part?.terms[at] ?? 0));
    if (isNamed && summary.kind === "module" && isThing(word)) return Math.max(worth, WORTH.implied);
    return worth || (missing.includes(word) ? WORTH.nowhere : WORTH.elsewhere);
  });
  const mayWantModule = summary.kind === "provider" && reading.kind !== "provider";
  // Next to other words, a provider's name is more often a module's system: `aws vpc` does not ask for `aws`.
  const isBeside = mayWantModule && !inAddress.every(Boolean);
  const share = isBeside ? (part ? 0.7 : 0.4) : 1;
  const covered = Math.max(share * answer.covered, (mayWantModule ? 0.2 : 0.8) * (part?.covered ?? 0));
  const counted = isBeside ? Math.min(weight, MOST_WEIGHT_BESIDE) : weight;
  const isProviderNamed = summary.kind === "provider" && isNamed && inAddress.every(Boolean);
  return (
    sum(byTerm) +
    WHOLE_NAME * covered +
    (answer.isSpelledOut || (part?.isSpelledOut && !mayWantModule) ? SPELLED_OUT : 0) +
    (isProviderNamed ? PROVIDER_NAMED : 0) +
    (summary.kind === reading.kind ? WANTED_KIND[summary.kind] : 0) +
    PER_WEIGHT * counted * (inAddress.includes(true) || byTerm.length === 0 ? 1 : UNNAMED[summary.kind])
  );
}
