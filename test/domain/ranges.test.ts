// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseVersionRange, rangeTest } from "../../registry/domain/constraints.ts";
import { deprecationReasons, withoutDeprecation } from "../../registry/domain/deprecation.ts";

const SEED = { seed: 20261231, numRuns: 300 };
const numbers = (minLength: number) => fc.array(fc.nat(2), { minLength, maxLength: 3 }).map((parts) => parts.join("."));
const bound = fc
  .tuple(fc.constantFrom("", "=", "!=", "<", "<= ", ">", ">=", "~> "), numbers(1))
  .map((parts) => parts.join(""));
const range = fc.array(bound, { minLength: 1, maxLength: 3 }).map((bounds) => bounds.join(","));

test.each([
  ["v1.2", "1.2.0"],
  ["1.x", "~> 1.0"],
  ["1.2.*", "~> 1.2.0"],
  [" >=1,<1.4 ", ">= 1.0.0, < 1.4.0"],
])("%j is the range %j", (text, spelled) => expect(parseVersionRange(text)).toBe(spelled));

test("a range's one spelling holds the versions that it did as written", () => {
  const keepsMeaning = fc.property(range, numbers(3), (text, version) => {
    const spelled = parseVersionRange(text);
    expect([parseVersionRange(spelled), rangeTest(spelled)(version)]).toEqual([spelled, rangeTest(text)(version)]);
  });
  fc.assert(keepsMeaning, SEED);
});

test("ending one version's deprecation changes no other version's", () => {
  const deprecations = fc.array(
    fc.record({ versions: fc.option(range.map(parseVersionRange), { nil: undefined }), reason: fc.string() }),
  );
  const endsOne = fc.property(deprecations, numbers(3), numbers(3), (before, ended, other) => {
    const after = withoutDeprecation(before, ended) ?? before;
    expect(deprecationReasons(after)(other)).toBe(other === ended ? undefined : deprecationReasons(before)(other));
  });
  fc.assert(endsOne, SEED);
});
