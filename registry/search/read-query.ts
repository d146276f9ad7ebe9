import { type Address, addressOf } from "../domain/address.ts";
import { wordsOf } from "../domain/package-summary.ts";
import type { Spelling } from "../domain/search-words.ts";
import { BRANDS, CLIENT_NAMES, ENDINGS, FILLER, KIND_WORDS, otherNames, singularOf } from "./vocabulary.ts";

const MAX_QUERY_LENGTH = 200;
const MAX_TERMS = 8;
/** The most neighbouring words that are tried as one name. */
const LONGEST_PHRASE = 4;

export interface RankedSpelling extends Spelling {
  /** 1 for what was typed, less for a guess at what was meant, and 0 where it only brings a package into the ranking. */
  quality: number;
}

export interface QueryTerm {
  word: string;
  spellings: RankedSpelling[];
}

/** What a query asks for. */
export interface Reading {
  /** The query without what surrounds an address. */
  text: string;
  terms: QueryTerm[];
  /** The words that need not match. They still count where a name has them. */
  spare: string[];
  /** All its words as one. */
  joined: string;
  /** Every name that neighbouring words spell. */
  names: string[];
  /** The kind of package that it names. */
  kind?: Address["kind"];
  address?: Address;
  /** The folder that follows `//` in a module's source. */
  folder?: string;
  /** Such as `aws_s3_bucket`. */
  resourceType?: string;
  /** The name of the provider that has that type. */
  prefix?: string;
  wantsDataSource: boolean;
  /** Whether it has no text, and so lists everything. */
  isBlank: boolean;
}

/** The outermost group and the repository's name, without the groups between them or the page on any code host. */
const REPOSITORY_PAGE =
  /^([^/]+)\/(?:(?!latest\/|v?\d+\.\d)[^/\s]+\/)*?((?:terraform|opentofu)-[^/]+)(?:\/(?:-|src|tree|blob|releases|tags|issues|pulls?|commits?)(?:\/.*)?)?$/;

/** People paste source addresses, page URLs and repository names. This leaves the part that names the package. */
export function bareQuery(query: string): string {
  return query
    .slice(0, MAX_QUERY_LENGTH)
    .trim()
    .toLowerCase()
    .replace(/(?<=\p{L})['’]s\b/gu, "s")
    .replace(/^(?:resource|(data)|ephemeral)\s+"([\w-]+)".*/s, (_, data, type) =>
      data && type.includes("_") ? `data.${type}` : type,
    )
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

/** A type, or a reference such as `data.aws_ami.ubuntu.id`. */
const RESOURCE_TYPE = /^["'`]?(?:data\.)?([a-z0-9][a-z0-9-]*_\w+)(?:\.\S*|["'`])?$/;
const DATA_SOURCE = /(^|\s)data[ -]?sources?(?=\s|$)/;
const THIS_SITE = /(?<!\S)(terraform|opentofu|tofu) registry(?= \S)/;
const ABOUT_A_TYPE = /^(data|resources?|arguments?|attributes?)$/;

interface TypedWord {
  word: string;
  isSpare: boolean;
}

/** Filler is left out only as a word of its own, and only if something else is left. */
function typedWords(pieces: string[]): TypedWord[] {
  const isIdle = (word: string): boolean => CLIENT_NAMES.has(word) || KIND_WORDS.has(word);
  const rules: ((word: string, isAlone: boolean) => boolean)[] = [
    (word, isAlone) => isIdle(word) || (isAlone && FILLER.has(word)),
    isIdle,
    (word) => KIND_WORDS.has(word),
    () => false,
  ];
  const marked = rules.map((isSpare) =>
    pieces.flatMap((piece) =>
      wordsOf(piece).map((word) => ({ word, isSpare: isSpare(word, !/[\p{L}\p{N}][-_/][\p{L}\p{N}]/u.test(piece)) })),
    ),
  );
  const words = marked.find((list) => list.some(({ isSpare }) => !isSpare)) ?? [];
  let terms = 0;
  return words.filter(({ isSpare }) => (isSpare ? terms : ++terms) <= MAX_TERMS);
}

/** The ways to match these neighbouring words together. */
function spellingsOf(words: string[]): RankedSpelling[] {
  const joined = words.join("");
  const singular = singularOf(joined);
  const spellings: RankedSpelling[] = [];
  const add = (form: Spelling["form"], quality: number, ...texts: string[]): void =>
    void spellings.push({ words: texts, form, quality });

  if (words.length <= 3) add("start", 1, joined);
  if (words.length <= 2 && singular !== joined) add("whole", 0.9, singular);
  if (words.length === 2) add("whole", 0.9, words.toReversed().join(""));
  if (words.length >= 3) add("name", 0.75, words.map((word) => word[0]).join(""));
  if (words.length === 1 && joined.length >= 2 && joined.length <= 5) add("initials", 0.5, joined);
  for (const ending of words.length <= 2 ? ENDINGS : []) {
    if (joined.endsWith(ending) && joined.length >= ending.length + 3)
      add("provider", 0.7, joined.slice(0, -ending.length));
  }
  for (const name of new Set([...otherNames(joined), ...otherNames(singular)])) {
    add("whole", 0.9, ...name);
    if (name.length > 1) add("whole", 0.9, name.join(""));
  }
  return spellings;
}

export function readQuery(query: string): Reading {
  const text = bareQuery(query);
  const plain = text.replace(DATA_SOURCE, " ").trim() || text;
  let pieces = plain.replace(THIS_SITE, "$1").split(/\s+/);
  const resourceType = pieces.map((piece) => RESOURCE_TYPE.exec(piece)?.[1]).find(Boolean);
  const wantsDataSource = plain !== text || (resourceType !== undefined && /(^|\s)data[\s.]/.test(text));
  if (resourceType) {
    pieces = pieces
      .filter((piece) => !ABOUT_A_TYPE.test(piece))
      .map((piece) => RESOURCE_TYPE.exec(piece)?.[1] ?? piece);
  }
  const typed = typedWords(pieces);
  const terms = new Map<string, QueryTerm>();
  for (const { word, isSpare } of typed) if (!isSpare) terms.set(word, { word, spellings: [] });

  const names = new Set<string>();
  const seen = new Set<string>();
  for (let from = 0; from < typed.length; from++) {
    for (let to = from + 1; to <= Math.min(typed.length, from + LONGEST_PHRASE); to++) {
      const phrase = typed.slice(from, to);
      const words = phrase.map(({ word }) => word);
      const covered = phrase.flatMap(({ word, isSpare }) => (isSpare ? [] : (terms.get(word) ?? [])));
      if (covered.length === 0 || seen.has(words.join())) continue;
      seen.add(words.join());
      // Initials are taken only from words that were typed apart, with no filler between them.
      const hasInitials = covered.length === words.length && words.every((word) => pieces.includes(word));
      const spellings = spellingsOf(words).filter(({ form }) => form !== "name" || hasInitials);
      for (const term of new Set(covered)) term.spellings.push(...spellings);
      for (const spelling of spellings) if (spelling.form !== "initials") names.add(spelling.words.join(""));
    }
  }
  // A provider is found by the start of a type, whether or not its docs are stored.
  const prefix = resourceType && wordsOf(resourceType.replace(/_.*/, "")).join("");
  if (prefix) {
    for (const word of wordsOf(resourceType))
      terms.get(word)?.spellings.push({ words: [prefix], form: "provider", quality: 0 });
  }

  const [first, second] = terms.values();
  const brand = second && first && BRANDS.get(first.word);
  if (brand) first.spellings.push({ words: [brand], form: "whole", quality: 0.8 });

  const spare = typed.filter(({ word }) => !terms.has(word)).map(({ word }) => word);
  // In `oidc provider module`, the first is part of a name.
  const kinds = spare.flatMap((word) => KIND_WORDS.get(word) ?? []);
  const isProvider = /(terraform|opentofu)-provider-/i.test(query.slice(0, MAX_QUERY_LENGTH)) || wantsDataSource;
  return {
    text,
    terms: [...terms.values()],
    spare,
    joined: typed.map(({ word }) => word).join(""),
    names: [...names],
    kind: kinds.includes("module") ? "module" : isProvider ? "provider" : kinds[0],
    address: addressOf(text),
    folder: /[^:]\/\/(modules\/[^?#"\s]*[^?#"\s/])/.exec(query.slice(0, MAX_QUERY_LENGTH).toLowerCase())?.[1],
    resourceType,
    prefix,
    wantsDataSource,
    isBlank: query.trim() === "",
  };
}
