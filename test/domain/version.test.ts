// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalVersion, compareVersions, distinctVersions, latestOf } from "../../registry/domain/version.ts";

const SEEDED = { seed: 20_240_110, numRuns: 500 };
const number = fc.stringMatching(/^[0-3]{1,2}$/);
const suffix = (mark: string) =>
  fc
    .option(fc.array(fc.stringMatching(/^[0-2aB-]{1,2}$/), { minLength: 1, maxLength: 3 }), { nil: [] })
    .map((parts) => (parts.length > 0 ? mark + parts.join(".") : ""));
const version = fc
  .tuple(fc.constantFrom("", "v"), fc.array(number, { minLength: 1, maxLength: 3 }), suffix("-"), suffix("+"))
  .map(([v, numbers, prerelease, build]) => v + numbers.join(".") + prerelease + build);

test.each([
  ["v1", "1.0.0"],
  ["0.1", "0.1.0"],
  ["01.002.0", "1.2.0"],
  ["v1.0-RC1+ent", "1.0.0-RC1+ent"],
  ["v4.2.11-20241204094351081", "4.2.11-20241204094351081"],
])("clients ask for %s as %s", (spelling, canonical) => {
  expect(canonicalVersion(spelling)).toBe(canonical);
});

test.each([
  "",
  "v",
  "latest",
  "1.0.0.1",
  "vv1.0.0",
  "1.0.0-",
  "1..0",
  "1.0.0\n",
  " 1.0.0",
  "1.0.0-a_b",
  "1.0.0/x",
  "9".repeat(19),
  `1.0.0-${"a".repeat(200)}`,
])("%j is no version", (text) => expect(canonicalVersion(text)).toBeUndefined());

test("the order is that of Semantic Versioning", () => {
  const ordered = [
    "0.9",
    "1.0.0-1",
    "1.0.0-2",
    "1.0.0-10",
    "1.0.0-RC1",
    "1.0.0-a",
    "1.0.0-a.1",
    "1.0.0-a.b",
    "v1",
    "1.0.0+ent",
    "1.2.0",
    "1.10.0",
  ];
  expect(ordered.toReversed().sort(compareVersions)).toEqual(ordered);
  expect(compareVersions("9007199254740993.0.0", "9007199254740992.0.0")).toBeGreaterThan(0);
});

test("a canonical spelling is its own, and sorts with the original", () => {
  fc.assert(
    fc.property(version, (text) => {
      const canonical = canonicalVersion(text) as string;
      expect(canonical).toMatch(/^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)($|[-+])/);
      expect(canonicalVersion(canonical)).toBe(canonical);
      expect(compareVersions(text, canonical)).toBe(0);
    }),
    SEEDED,
  );
});

test("the order is total, also with text that is no version", () => {
  const text = fc.oneof({ weight: 5, arbitrary: version }, fc.string());
  fc.assert(
    fc.property(text, text, text, (...texts) => {
      const [a, b, c] = texts.sort(compareVersions);
      expect(Math.sign(compareVersions(a, b)) + Math.sign(compareVersions(b, a))).toBe(0);
      for (const [low, high] of [
        [a, b],
        [b, c],
        [a, c],
      ])
        expect(compareVersions(low, high)).toBeLessThanOrEqual(0);
    }),
    SEEDED,
  );
});

test("of several spellings, a listed one beats a withdrawn one, and a full one a short one", () => {
  const winner = (...entries: { version: string; withdrawn?: object }[]) =>
    distinctVersions(entries).get("1.0.0")?.version;
  expect(winner({ version: "1.0.0" }, { version: "v1" })).toBe("1.0.0");
  expect(winner({ version: "1.0.0" }, { version: "v1.0.0" })).toBe("v1.0.0");
  expect(winner({ version: "v1" }, { version: "1.0.0", withdrawn: {} })).toBe("v1");
});

test("the latest version is a pre-release only when there is nothing else", () => {
  expect(latestOf([{ version: "2.0.0-rc1" }, { version: "1.0.0+a-b" }])?.version).toBe("1.0.0+a-b");
  expect(latestOf([{ version: "2.0.0-rc1" }, { version: "2.0.0-rc2" }])?.version).toBe("2.0.0-rc2");
});
