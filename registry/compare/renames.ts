import { isTurnOver, type Work } from "../domain/turns.ts";
import type { ModuleVersionFacts } from "./module-version.ts";

/** Both are stated in docs/using/upgrading.md. */
const LEAST_LIKENESS = 0.6;
const MOST_FOLDERS = 50;

export interface Rename {
  from: string;
  to: string;
}

interface Traits {
  path: string;
  words: Set<string>;
  declarations: Set<string>;
  resourceTypes: Set<string>;
}

/** The submodules that only the first version has, and that were read in full. */
function onlyIn(one: ModuleVersionFacts, other: ModuleVersionFacts): Traits[] {
  const folders = [...one.folders].filter(([path]) => path !== "" && !other.folders.has(path));
  if (folders.length > MOST_FOLDERS) return [];
  return folders
    .filter(([path]) => !one.lacksFiles(path) && !other.lacksFiles(path))
    .map(([path, { facts }]) => ({
      path,
      words: new Set(
        path
          .toLowerCase()
          .split(/[-_/]+/)
          .slice(1),
      ),
      declarations: new Set([
        ...facts.inputs.map(({ name }) => `var.${name}`),
        ...facts.outputs.map(({ name }) => `output.${name}`),
      ]),
      resourceTypes: new Set(facts.resources.flatMap(({ mode, type }) => (mode === "resource" ? type : []))),
    }));
}

/** From 0 to 1: the Dice coefficient. Undefined if both are empty. */
function overlap(a: Set<string>, b: Set<string>): number | undefined {
  const total = a.size + b.size;
  return total === 0 ? undefined : (2 * [...a].filter((member) => b.has(member)).length) / total;
}

function likeness(a: Traits, b: Traits): number {
  const declarations = overlap(a.declarations, b.declarations) ?? 0;
  const resourceTypes = overlap(a.resourceTypes, b.resourceTypes) ?? declarations;
  return (declarations + resourceTypes + (overlap(a.words, b.words) ?? 0)) / 3;
}

/** The removed and added submodules that are much alike, and more so than either is to any other. */
export function* renamedSubmodules(before: ModuleVersionFacts, after: ModuleVersionFacts): Work<Rename[]> {
  const [removed, added] = [onlyIn(before, after), onlyIn(after, before)];
  const pairs: (Rename & { score: number })[] = [];
  for (const old of removed) {
    for (const now of added) {
      if (isTurnOver(1 + (old.declarations.size + old.resourceTypes.size) / 10)) yield;
      const score = likeness(old, now);
      if (score >= LEAST_LIKENESS) pairs.push({ from: old.path, to: now.path, score });
    }
  }
  return pairs.filter((pair) =>
    pairs.every(
      (other) => other === pair || other.score < pair.score || (other.from !== pair.from && other.to !== pair.to),
    ),
  );
}
