import type { Address } from "./address.ts";
import type { ServedStanding } from "./trust.ts";

/** What a list shows of a package. */
export interface PackageSummary {
  address: string;
  kind: Address["kind"];
  description?: string;
  stars?: number;
  /** The newest version that installs, if any does. */
  version?: string;
  trust?: ServedStanding["kind"];
  /** The version whose docs name its resources or submodules, if that is not the newest. */
  docsVersion?: string;
  /** Whether the search index knows any of its resources or submodules. */
  hasParts?: true;
  /** The address that it also has, and is listed by, in a namespace that `aliases.json` gives to its owner. */
  sameAs?: string;
  /** Why it, or its newest version, is deprecated. */
  deprecated?: string;
  /** How many versions install. */
  versions: number;
  /** The version that was listed last, where the tree has dates. */
  lastRelease?: { version: string; time: string };
  /** Its first versions, which its forks have too. */
  lineage?: string;
  /** How prominent it is, whatever the query. */
  weight: number;
  /** Its weight if it were alone in its namespace. */
  ownWeight: number;
}

export interface SearchFilters {
  kind?: Address["kind"];
  namespace?: string;
  /** Only these addresses. They rank by `ownWeight`, so that no other package affects their order. */
  within?: readonly string[];
  /** A module's target system. */
  system?: string;
  /** Only providers whose newest version is served with its author's key. */
  signed?: boolean;
}

export function hasAuthorKey({ trust }: Pick<PackageSummary, "trust">): boolean {
  return trust === "signed" || trust === "unchecked";
}

/** Words in lower case and without accents. Both what is indexed and what is asked for pass through here. */
export function wordsOf(text: string): string[] {
  const plain = /^[ -~]*$/.test(text) ? text : text.normalize("NFKD").replace(/\p{M}/gu, "");
  return plain.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}
