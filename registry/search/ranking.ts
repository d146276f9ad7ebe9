import { hasAuthorKey, type PackageSummary, wordsOf } from "../domain/package-summary.ts";

const MAX_QUERY_LENGTH = 200;
const MAX_TERMS = 8;
/** Beyond this many packages, a namespace is no more prominent. */
export const LARGE_NAMESPACE = 64;
/** More versions than this say only that releasing is automated. */
const LONG_HISTORY = 400;

/** The outermost group and the repository's name, without the groups between them or the page on any code host. */
const REPOSITORY_PAGE =
  /^([^/]+)\/(?:(?!latest\/|v?\d+\.\d)[^/\s]+\/)*?((?:terraform|opentofu)-[^/]+)(?:\/(?:-|src|tree|blob|releases|tags|issues|pulls?|commits?)(?:\/.*)?)?$/;

/** People paste source addresses, page URLs and repository names. This leaves the part that names the package. */
export function bareQuery(query: string): string {
  return query
    .slice(0, MAX_QUERY_LENGTH)
    .trim()
    .toLowerCase()
    .replace(/^(?:resource|data|ephemeral)\s+"([\w-]+)".*/s, "$1")
    .replace(/^(source\s*=\s*)?"(.*)"$/, "$2")
    .replace(
      /^(?:git::)?(?:[a-z]+:\/\/)?(?:git@)?[\w-]+(?:\.[\w-]+)+(?::\d+\/|[:/])(?:(?:providers?|modules?)\/)?([^?#\s]+)\S*$/,
      "$1",
    )
    .replace(/^([^\s/]+\/\S+?)(\.git)?(\/\/\S*|\/)?$/, "$1")
    .replace(REPOSITORY_PAGE, "$1/$2")
    .replace(/(^|\/)(terraform|opentofu)-provider-(?=[^/]+$)/, "$1")
    .replace(/\/terraform-([a-z0-9]+)-([^/]+)$/, "/$2/$1")
    .replace(/\/(latest|v?\d+\.\d+\.\d+[\w.+-]*)(\/.*)?$/, "");
}

/** Without the clients' names, unless nothing else is left. They are true of every package, but few spell them out. */
export function withoutClientNames(words: string[]): string[] {
  const rest = words.filter((word) => !/^(terraform|opentofu|tofu)$/.test(word));
  return rest.some((word) => wordsOf(word).length > 0) ? rest : words;
}

/** As a word of its own a client's name is dropped. As part of a longer name, it still counts towards the score. */
export function termsOf(query: string): string[] {
  const typed = withoutClientNames(bareQuery(query).split(/\s+/));
  return [...new Set(wordsOf(typed.join(" ")))].slice(0, MAX_TERMS);
}

export interface Signals extends Pick<PackageSummary, "kind" | "versions" | "stars" | "trust"> {
  namespaceSize: number;
  /** Whether the operator's aliases point at it, or give its namespace an owner. */
  isAliased: boolean;
  /** Its file carries a warning, as deprecated and moved packages' do. */
  hasWarning: boolean;
}

/** Forks share a history of versions, so it takes the other signals to tell the original. */
export function weightOf(signals: Signals): number {
  if (signals.versions === 0) return 0;
  const weight =
    4 +
    Math.log2(1 + Math.min(signals.versions, LONG_HISTORY)) +
    0.6 * Math.log2(Math.min(signals.namespaceSize, LARGE_NAMESPACE)) +
    0.8 * Math.log2(1 + (signals.stars ?? 0)) +
    (signals.kind === "provider" ? 1.5 : 0) +
    (hasAuthorKey(signals) ? 1.5 : 0) +
    (signals.isAliased ? 2.5 : 0) -
    (signals.hasWarning ? 3 : 0);
  return Math.round(weight * 100) / 100;
}

/** 1 for a whole word, less for the start of one. */
function closeness(term: string, word: string): number {
  return word.startsWith(term) ? (word === term ? 1 : 0.5 + (0.3 * term.length) / word.length) : 0;
}

const bestFit = (term: string, words: string[]): number =>
  words.reduce((best, w) => Math.max(best, closeness(term, w)), 0);

/** How well a package that matches the terms answers them. */
export function scoreOf(summary: Pick<PackageSummary, "address" | "weight">, terms: readonly string[]): number {
  const [namespace = [], name = [], system = []] = summary.address.split("/").map(wordsOf);
  const byTerm = terms.map((term) =>
    Math.max(4 * bestFit(term, name), 3 * bestFit(term, system), 3 * bestFit(term, namespace), 1),
  );
  const covered = name.map((word) => Math.max(0, ...terms.map((term) => closeness(term, word))));
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  // One word is more often a package's name than a namespace's.
  const isNamespace = terms.length > 1 && terms.join() === namespace.join();
  return sum(byTerm) + 6 * (isNamespace ? 1 : sum(covered) / Math.max(1, name.length)) + 0.7 * summary.weight;
}

export interface ResourceHit {
  name: string;
  /** Its docs page, as `category/slug`. */
  page: string;
}

/** The terms that the address does not account for. */
export function termsBeyond(address: string, terms: readonly string[]): string[] {
  const words = wordsOf(`${address} provider`);
  return terms.filter((term) => bestFit(term, words) === 0);
}

/** The shortest resource names that hold every term. */
export function matchingResources(lines: string, terms: readonly string[], limit: number): ResourceHit[] {
  return lines
    .split("\n")
    .filter((line) => terms.every((term) => line.includes(term)))
    .map((line) => ({ page: line.slice(0, line.indexOf("\t")), name: line.slice(line.indexOf("\t") + 1) }))
    .sort((a, b) => a.name.length - b.name.length)
    .slice(0, limit);
}
