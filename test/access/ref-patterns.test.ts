import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesPattern } from "../../registry/domain/access/patterns.ts";

const textOf = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });

test("a ref's pattern matches what the regular expression for it does", () => {
  const agrees = fc.property(textOf("a", "/", ".", "*"), textOf("a", "/", "."), (pattern, ref) => {
    const expression = new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`);
    expect(matchesPattern(pattern, ref)).toBe(expression.test(ref));
  });
  fc.assert(agrees, { seed: 1, numRuns: 3000 });
});
