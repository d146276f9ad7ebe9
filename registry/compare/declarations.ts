import { uniq } from "es-toolkit";
import type { ModuleFacts, ModuleInput, ModuleOutput } from "../docs/model.ts";
import { clipped } from "../domain/errors.ts";
import { readTerm, withoutLayout } from "../domain/hcl/terms.ts";
import { ANY, readType, spellValue } from "../domain/hcl/types.ts";
import { isTurnOver, type Work } from "../domain/turns.ts";
import { EFFECTS, type Effect, type Finding, type Found, paired } from "./comparison.ts";
import { type TypeChange, typeChanges } from "./type-changes.ts";

const DETAILS_KEPT = 50;
const DETAIL_LENGTH = 400;

function firstOf(sentences: string[]): string[] {
  const more = sentences.length - DETAILS_KEPT;
  const kept = sentences.slice(0, DETAILS_KEPT).map((sentence) => clipped(sentence, DETAIL_LENGTH));
  return more > 0 ? [...kept, `And ${more} more.`] : kept;
}

function changesOfType(before: ModuleInput, after: ModuleInput): TypeChange[] {
  if (before.type === after.type) return [];
  const [old, now] = [readType(before.type), readType(after.type)];
  if (old && now) return typeChanges(after.name, old, now);
  if (withoutLayout(before.type ?? "") === withoutLayout(after.type ?? "")) return [];
  return [{ effect: "breaking", sentence: "One of the types could not be read, so this counts as breaking." }];
}

function typeChange(before: ModuleInput, after: ModuleInput): Found | undefined {
  const found = changesOfType(before, after);
  const changes = EFFECTS.flatMap((effect) => found.filter((change) => change.effect === effect));
  if (!changes[0]) return undefined;
  const details = firstOf(uniq(changes.map(({ sentence }) => sentence)));
  const [old, now] = [before.type ?? "any", after.type ?? "any"];
  return { kind: "input-type-changed", effect: changes[0].effect, before: old, after: now, details };
}

function isSameValue(before: string, after: string, typeSource: string | undefined): boolean {
  if (before === after) return true;
  const [old, now, type = ANY] = [readTerm(before), readTerm(after), readType(typeSource)];
  return old && now ? spellValue(old, type) === spellValue(now, type) : withoutLayout(before) === withoutLayout(after);
}

function defaultChange({ default: before }: ModuleInput, { default: after, type }: ModuleInput): Found | undefined {
  const kind = "input-required-changed";
  if (before === undefined) {
    if (after === undefined) return undefined;
    return { kind, effect: "safe", before: "required", after: "optional" };
  }
  if (after === undefined) return { kind, effect: "breaking", before: "optional", after: "required" };
  return isSameValue(before, after, type)
    ? undefined
    : { kind: "input-default-changed", effect: "review", before, after };
}

function nullableChange(before: ModuleInput, after: ModuleInput): Found | undefined {
  if (before.nullable === after.nullable) return undefined;
  const [isNullable, hasDefault] = [
    after.nullable !== false,
    (after.nullable === false ? after : before).default !== undefined,
  ];
  const [effect, detail]: [Effect, string] = isNullable
    ? hasDefault
      ? ["review", "A null now stays null, and no longer means the default."]
      : ["safe", "It now takes null."]
    : hasDefault
      ? ["review", "A null now means the default."]
      : ["breaking", "It now refuses null."];
  return {
    kind: "input-nullable-changed",
    effect,
    before: `${!isNullable}`,
    after: `${isNullable}`,
    details: [detail],
  };
}

function validationChange(before: ModuleInput, after: ModuleInput): Found | undefined {
  const rules = paired(before.validations ?? [], after.validations ?? [], ({ condition }) => withoutLayout(condition));
  const added = rules.flatMap(([, old, now]) => (!old && now) || []);
  const removed = rules.flatMap(([, old, now]) => (!now && old) || []);
  if (added.length + removed.length === 0) return undefined;
  const [old, now] = [removed, added].map((some) => some.map(({ condition }) => condition).join("\n") || undefined);
  const details = firstOf(added.flatMap(({ message }) => message ?? []));
  return { kind: "input-validation-changed", effect: now ? "review" : "safe", before: old, after: now, details };
}

/** What it means when a flag is turned on, and when it is turned off. */
const FLAGS = {
  input: {
    sensitive: [
      ["review", "What is made from it becomes sensitive too."],
      ["safe", "Plans now show its value."],
    ],
    ephemeral: [
      ["safe", "It now takes ephemeral values."],
      ["breaking", "It now refuses ephemeral values."],
    ],
  },
  output: {
    sensitive: [
      ["breaking", "It is now refused in for_each, and in a root output that is not marked sensitive."],
      ["safe", "Plans now show its value."],
    ],
    ephemeral: [
      ["breaking", "It is now refused wherever a value is stored."],
      ["safe", "It may now be stored."],
    ],
  },
} as const;

function flagChanges(noun: "input" | "output", before: ModuleOutput, after: ModuleOutput): (Found | undefined)[] {
  const changes = (["sensitive", "ephemeral"] as const).map((flag): Found | undefined => {
    const [was, is] = [before[flag] === true, after[flag] === true];
    const [effect, detail] = FLAGS[noun][flag][is ? 0 : 1];
    if (was === is) return undefined;
    return { kind: `${noun}-${flag}-changed`, effect, before: `${was}`, after: `${is}`, details: [detail] };
  });
  if (!after.deprecated || before.deprecated) return changes;
  return [...changes, { kind: `${noun}-deprecated`, effect: "review", details: firstOf([after.deprecated]) }];
}

function inputChanges(before: ModuleInput | undefined, after: ModuleInput | undefined): (Found | undefined)[] {
  if (!after) return [{ kind: "input-removed", effect: "breaking", before: before?.type }];
  if (!before) {
    const [effect, detail] =
      after.default === undefined ? (["breaking", ["It is required."]] as const) : (["safe", []] as const);
    return [{ kind: "input-added", effect, after: after.type, details: [...detail] }];
  }
  const changes = [defaultChange, typeChange, nullableChange, validationChange].map((find) => find(before, after));
  return [...changes, ...flagChanges("input", before, after)];
}

function outputChanges(before: ModuleOutput | undefined, after: ModuleOutput | undefined): (Found | undefined)[] {
  if (!after) return [{ kind: "output-removed", effect: "breaking" }];
  return before ? flagChanges("output", before, after) : [{ kind: "output-added", effect: "safe" }];
}

/** The changes to one folder's inputs and outputs. */
export function* declarationChanges(before: ModuleFacts, after: ModuleFacts): Work<Finding[]> {
  const findings: Finding[] = [];
  const lists = [
    ["inputs", inputChanges],
    ["outputs", outputChanges],
  ] as const;
  for (const [list, changesOf] of lists) {
    for (const [name, old, now] of paired(before[list], after[list], (entry) => entry.name)) {
      if (isTurnOver(5)) yield;
      for (const found of changesOf(old, now)) if (found) findings.push({ ...found, name });
    }
  }
  return findings;
}
