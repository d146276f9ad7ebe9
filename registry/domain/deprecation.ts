import { isEqual } from "es-toolkit";
import type { Address } from "./address.ts";
import { rangeTest } from "./constraints.ts";
import { clipped } from "./errors.ts";
import type { Deprecation } from "./package-schema.ts";
import { canonicalVersion } from "./version.ts";

const WARNINGS_SHOWN = 5;
const REASON_LENGTH = 1000;

/** Returns a function that says why a version is deprecated, if it is. The latest deprecation counts. */
export function deprecationReasons(deprecations: readonly Deprecation[] = []): (version: string) => string | undefined {
  const tests = deprecations.map(({ versions, reason }) => ({ holds: rangeTest(versions), reason }));
  return (version) => tests.findLast(({ holds }) => holds(version))?.reason;
}

export function isWholeDeprecated(deprecations: readonly Deprecation[] = []): boolean {
  return deprecations.some(({ versions }) => versions === undefined);
}

export function nameRanges(deprecations: readonly Deprecation[]): string {
  return deprecations.map(({ versions = "all versions" }) => versions).join("; ");
}

export function describeDeprecation(kind: Address["kind"], { versions, reason }: Deprecation): string {
  const subject =
    versions === undefined
      ? `This ${kind} is`
      : canonicalVersion(versions)
        ? `Version ${versions} is`
        : `Versions ${versions} are`;
  return `${subject} deprecated. ${clipped(reason, REASON_LENGTH)}`;
}

/** Clients print every warning at each `init`, so only the latest that apply to a listed version are sent. */
export function deprecationWarnings(
  kind: Address["kind"],
  deprecations: readonly Deprecation[] | undefined,
  listed: readonly { version: string }[],
): string[] {
  const applying = (deprecations ?? []).filter(({ versions }) => {
    const holds = rangeTest(versions);
    return listed.some(({ version }) => holds(version));
  });
  const warnings = applying.slice(-WARNINGS_SHOWN).map((deprecation) => describeDeprecation(kind, deprecation));
  const others = applying.length - warnings.length;
  return others > 0 ? [...warnings, `The package's page has ${others} more deprecations.`] : warnings;
}

/**
 * Ends all deprecations, or the one with this range. A single version is also taken out of the ranges that hold it.
 * Undefined if that changes nothing.
 */
export function withoutDeprecation(deprecations: readonly Deprecation[], range?: string): Deprecation[] | undefined {
  const version = range && canonicalVersion(range);
  const left = deprecations.flatMap((one) => {
    if (range === undefined || one.versions === range) return [];
    if (!version || !rangeTest(one.versions)(version)) return one;
    return { ...one, versions: [one.versions, `!= ${version}`].filter(Boolean).join(", ") };
  });
  return isEqual(left, deprecations) ? undefined : left;
}
