import { groupBy } from "./lists.ts";
import { type PackageSummary, wordsOf } from "./package-summary.ts";

/** One way in which a package can match a word of a query, or several neighbouring words. */
export interface Spelling {
  /** The package must have them all. */
  words: readonly string[];
  /** Whether each may be the start of a word, must be a whole one, or is one of its `Labels`. */
  form: "start" | "whole" | keyof Labels;
}

/** A package matches a term if it matches any of its spellings. */
export type Term = readonly Spelling[];

/** What a package is found by only in full. */
export interface Labels {
  /** Its name without punctuation. */
  name: string[];
  /** Its name's initials, alone and after its system's. */
  initials: string[];
  /** Its name, if it is a provider. */
  provider: string[];
}

/** A word of a name or a namespace, or several of them joined. */
export interface Token {
  text: string;
  /** The positions of the words that it is made of: from `from` up to, but not including, `to`. */
  from: number;
  to: number;
}

/** Each word, each pair of neighbours joined, and all of them joined, so that `keyvault` finds `key-vault`. */
export function tokensOf(words: readonly string[]): Token[] {
  const tokens = words.map((text, at) => ({ text, from: at, to: at + 1 }));
  for (let at = 0; at + 1 < words.length; at++)
    tokens.push({ text: `${words[at]}${words[at + 1]}`, from: at, to: at + 2 });
  if (words.length > 2) tokens.push({ text: words.join(""), from: 0, to: words.length });
  return tokens;
}

/** A name such as `mongodbatlas` in the namespace `mongodb` is two words. */
function nameWords(name: string, [owner = ""]: string[]): string[] {
  const [first = "", ...rest] = wordsOf(name);
  const isCompound = owner.length >= 3 && first.length >= owner.length + 3 && first.startsWith(owner);
  return isCompound ? [owner, first.slice(owner.length), ...rest] : [first, ...rest];
}

export interface AddressWords {
  namespace: string[];
  name: string[];
  system: string[];
  labels: Labels;
}

export function addressWords(address: string): AddressWords {
  const parts = address.split("/");
  const [namespace, system] = [wordsOf(parts[0] ?? ""), wordsOf(parts[2] ?? "")];
  const name = nameWords(parts[1] ?? "", namespace);
  const initials = name.map((word) => word[0]).join("");
  const labels = {
    name: [name.join("")],
    initials: name.length > 1 ? [initials, ...system.map((word) => word[0] + initials)] : [],
    provider: parts.length === 2 ? [name.join("")] : [],
  };
  return { namespace, name, system, labels };
}

export interface IndexedWords {
  name: string[];
  other: string[];
  labels: Labels;
}

/** All that a package is found by. `text` is what else is known of it. */
export function indexedWords({ address }: Pick<PackageSummary, "address">, text = ""): IndexedWords {
  const { namespace, name, system, labels } = addressWords(address);
  const texts = (words: string[]): string[] => tokensOf(words).map((token) => token.text);
  return { name: texts(name), other: [...new Set([...texts(namespace), ...system, ...wordsOf(text)])], labels };
}

/** What the search index works out, for packages that are in none. */
export function matchesTerm({ name, other, labels }: IndexedWords, term: Term): boolean {
  return term.some(({ words, form }) => {
    const known = form === "start" || form === "whole" ? [...name, ...other] : labels[form];
    return words.every((word) => known.some((text) => (form === "start" ? text.startsWith(word) : text === word)));
  });
}

/** How many of the packages have each word that starts with one of these letters. */
export function countWords(packages: readonly string[][], initials: readonly string[]): [string, number][] {
  const words = packages.flatMap((all) => [
    ...new Set(all.filter((word) => initials.some((first) => word.startsWith(first)))),
  ]);
  return Array.from(
    groupBy(words, (word) => word),
    ([word, all]) => [word, all.length],
  );
}
