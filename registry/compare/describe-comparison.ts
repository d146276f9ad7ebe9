import { clipped } from "../domain/errors.ts";
import { groupBy } from "../domain/lists.ts";
import { type Change, type Comparison, effectOf, folderHeading, valuesOf } from "./comparison.ts";
import { EFFECT_HEADINGS, verdictOf } from "./verdict.ts";

const VALUE_LENGTH = 100;

const onOneLine = (value = "none"): string => clipped(value.replace(/\s+/g, " "), VALUE_LENGTH);

function describeChange(change: Change): string[] {
  const values = valuesOf(change);
  const before = values?.before === change.name ? "" : `: ${onOneLine(values?.before)}`;
  const shown = values ? `${before} -> ${onOneLine(values.after)}` : "";
  return [
    `    ${change.kind.padEnd(28)} ${change.name}${shown}`,
    ...change.details.map((detail) => `        ${detail}`),
  ];
}

/** For a terminal. The verdict is last, where it stays in view. */
export function describeComparison(comparison: Comparison, kind: "module" | "provider"): string[] {
  const { headline, sentences } = verdictOf(comparison, kind);
  const sections = [...groupBy(comparison.changes, effectOf)].flatMap(([effect, changes]) => [
    `${EFFECT_HEADINGS[effect]} (${changes.length})`,
    ...[...groupBy(changes, folderHeading)].flatMap(([heading, inFolder]) => [
      ...(kind === "module" ? [`  ${heading}`] : []),
      ...inFolder.flatMap(describeChange),
    ]),
    "",
  ]);
  return [...sections, `${comparison.address}: ${headline}`, ...sentences, ...comparison.notes];
}
