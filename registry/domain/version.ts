import { quoted, RegistryError } from "./errors.ts";

// Eighteen digits fit the 64-bit integers that the clients parse into.
const VERSION =
  /^v?(\d{1,18})(?:\.(\d{1,18}))?(?:\.(\d{1,18}))?(-[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?(\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?$/;
const PLAIN = /^(?:0|[1-9]\d{0,17})\.(?:0|[1-9]\d{0,17})\.(?:0|[1-9]\d{0,17})$/;
const MAX_LENGTH = 128;

/** What clients use for a provider that has no version. A module may have it. */
export const NO_VERSION = "0.0.0";

function withoutLeadingZeros(digits: string): string {
  return digits.replace(/^0+(?=\d)/, "");
}

export function withoutV(text: string): string {
  return text.startsWith("v") ? text.slice(1) : text;
}

/** Clients ignore build metadata when they compare versions. */
export function withoutBuild(version: string): string {
  return version.replace(/\+.*/, "");
}

/** The spelling that clients ask for (`v1.2` is `1.2.0`), or undefined if the text is no version. */
export function canonicalVersion(text: string): string | undefined {
  const bare = withoutV(text);
  if (PLAIN.test(bare)) return bare;
  const match = text.length <= MAX_LENGTH ? VERSION.exec(text) : null;
  if (!match) return undefined;
  const [, major = "0", minor = "0", patch = "0", prerelease = "", build = ""] = match;
  return [major, minor, patch].map(withoutLeadingZeros).join(".") + prerelease + build;
}

/** The first of the spellings that differs from a canonical version only in build metadata. */
export function twinAmong(spellings: Iterable<string>, version: string): string | undefined {
  for (const spelling of spellings) {
    const other = canonicalVersion(spelling) ?? "";
    if (other !== version && withoutBuild(other) === withoutBuild(version)) return spelling;
  }
  return undefined;
}

export function parseVersion(text: string): string {
  const version = canonicalVersion(text.trim());
  if (version) return version;
  throw new RegistryError("invalid-input", `${quoted(text)} is not a version. Write one such as 1.2.3.`);
}

export function isPrerelease(version: string): boolean {
  return /^[^+]*-/.test(version);
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

function compareNumbers(a: string, b: string): number {
  const [left, right] = [withoutLeadingZeros(a), withoutLeadingZeros(b)];
  return left.length - right.length || compareText(left, right);
}

function compareIdentifiers(a: string, b: string): number {
  const [leftIsNumber, rightIsNumber] = [/^\d+$/.test(a), /^\d+$/.test(b)];
  if (leftIsNumber && rightIsNumber) return compareNumbers(a, b);
  return Number(rightIsNumber) - Number(leftIsNumber) || compareText(a, b);
}

/** Semantic Versioning 2.0.0, section 11: a pre-release comes before its release. */
function comparePrereleases(a = "", b = ""): number {
  if (a === "" || b === "") return Number(a === "") - Number(b === "");
  const [left, right] = [a.slice(1).split("."), b.slice(1).split(".")];
  for (let position = 0; position < Math.min(left.length, right.length); position++) {
    const order = compareIdentifiers(left[position] ?? "", right[position] ?? "");
    if (order !== 0) return order;
  }
  return left.length - right.length;
}

/** Oldest first. Build metadata only breaks ties, and text that is no version comes before all. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [VERSION.exec(a), VERSION.exec(b)];
  if (!left || !right) return Number(left !== null) - Number(right !== null) || compareText(a, b);
  for (const part of [1, 2, 3]) {
    const order = compareNumbers(left[part] ?? "0", right[part] ?? "0");
    if (order !== 0) return order;
  }
  return comparePrereleases(left[4], right[4]) || compareText(left[5] ?? "", right[5] ?? "");
}

export function newestFirst(a: { version: string }, b: { version: string }): number {
  return compareVersions(b.version, a.version);
}

/** The newest release, or the newest pre-release when there is nothing else. */
export function latestOf<T extends { version: string }>(entries: readonly T[]): T | undefined {
  const sorted = entries.toSorted(newestFirst);
  return sorted.find(({ version }) => !isPrerelease(version)) ?? sorted[0];
}

/**
 * One entry for each version that clients can tell apart, in the order of the file. As on the public
 * registry, a full spelling beats a short one, and otherwise the later entry wins.
 */
export function distinctVersions<T extends { version: string; withdrawn?: unknown }>(
  entries: readonly T[],
): Map<string, T> {
  const rank = (entry: T, version: string): number =>
    (entry.withdrawn ? 0 : 2) + (withoutV(entry.version) === version ? 1 : 0);
  const distinct = new Map<string, T>();
  for (const entry of entries) {
    const version = canonicalVersion(entry.version);
    if (version === undefined) continue;
    const earlier = distinct.get(version);
    if (!earlier || rank(entry, version) >= rank(earlier, version)) distinct.set(version, entry);
  }
  return distinct;
}

const VERSIONS_NAMED = 5;

export function nameVersions(versions: readonly string[]): string {
  const more = versions.length - VERSIONS_NAMED;
  return versions.slice(0, VERSIONS_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
