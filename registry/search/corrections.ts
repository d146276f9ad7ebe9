import { distance } from "fastest-levenshtein";
import { wordsOf } from "../domain/package-summary.ts";
import { singularOf } from "./vocabulary.ts";

/** Words this short are so like each other that only swapped letters are corrected. */
const SHORTEST = 3;
const LONGEST = 40;

/** Spellings that sound the same become the same. */
const soundOf = (word: string): string => word.replace(/ph/g, "f").replace(/x/g, "ks").replace(/ck?/g, "k");

const lettersOf = (word: string): string => [...word].sort().join("");

/** How many slips lie between two words. Swapped letters are one. */
function slipsBetween(typed: string, word: string): number {
  const edits = distance(typed, word);
  if (edits > 4 || edits <= 1) return edits;
  if (isSwapped(typed, word)) return 1;
  return Math.min(edits, 1 + distance(soundOf(typed), soundOf(word)));
}

export const isCorrectable = (word: string): boolean =>
  word.length >= SHORTEST && word.length <= LONGEST && /[a-z]/.test(word);

const isSwapped = (typed: string, word: string): boolean =>
  typed.length === word.length && distance(typed, word) === 2 && lettersOf(typed) === lettersOf(word);

/** Shorter names differ by a swap on purpose, as `hpc` and `hcp` do. */
const SHORTEST_MISSPELT_NAME = 5;

/** Whether a name is a word with two letters swapped or one dropped. A name that adds or changes one is mostly meant. */
export function isMisspeltName(name: string, word: string): boolean {
  const lacksLetter = word.length === name.length + 1 && distance(name, word) === 1;
  return name.length >= SHORTEST_MISSPELT_NAME && (lacksLetter || isSwapped(name, word));
}

const mostSlips = (word: string): number => (word.length >= 7 ? 2 : 1);

function isNear(typed: string, word: string): boolean {
  if (typed.length === SHORTEST) return isSwapped(typed, word);
  const most = mostSlips(typed);
  return (
    word !== typed &&
    word.length >= 3 &&
    Math.abs(word.length - typed.length) <= most &&
    slipsBetween(typed, word) <= most
  );
}

/** The letters that the intended word may start with: a slip rarely changes more than the first one's place or spelling. */
export function initialsFor(typed: string): string[] {
  const alike = { c: "k", k: "c", f: "p", p: typed[1] === "h" ? "f" : "" }[typed[0] ?? ""] ?? "";
  return [...new Set([...typed].slice(0, 2).join("") + alike)];
}

/** The words that may have been meant, the likeliest first. `words` has how many packages have each. */
export function likeliest(typed: string, words: Iterable<readonly [string, number]>): string[] {
  const near = [...words].filter(([word]) => isNear(typed, word));
  const likelihood = ([word, packages]: readonly [string, number]): number =>
    Math.log2(packages) - 5 * slipsBetween(typed, word);
  return [
    ...new Set(near.sort((a, b) => likelihood(b) - likelihood(a) || (a[0] < b[0] ? -1 : 1)).map(([word]) => word)),
  ];
}

/** A word that matches is replaced only by one that this many times as many packages have. */
const FAR_COMMONER = 8;

/** A far commoner word that is near this one, or the two common words that it runs together. */
export function commonMeaning(typed: string, common: ReadonlyMap<string, number>): string | undefined {
  const least = FAR_COMMONER * (common.get(typed) ?? 1);
  const near: [string, number][] = [];
  for (const [word, packages] of common) {
    if (packages < least) break;
    if (word[0] !== typed[0]) continue;
    // It is still being typed.
    if (word.startsWith(typed)) return undefined;
    if (typed.length > 4 || isSwapped(typed, word)) near.push([word, packages]);
  }
  const isCommon = (word: string): boolean => word.length >= 3 && (common.get(word) ?? 0) >= least;
  const pairs = [...typed].map((_, at) => [typed.slice(0, at), typed.slice(at)]);
  const [word] = likeliest(typed, near).filter((one) => one !== singularOf(typed));
  return word ?? pairs.find((pair) => pair.every(isCommon))?.join(" ");
}

/** Replaces whole words, and keeps the punctuation between them. */
export function withWords(text: string, replacements: ReadonlyMap<string, string>): string {
  return text.replace(/[\p{L}\p{N}\p{M}]+/gu, (word) => replacements.get(wordsOf(word).join("")) ?? word);
}
