import type { DocsManifest } from "../docs/model.ts";
import type { Work } from "../domain/turns.ts";
import { type Change, changeIn, type Differences, type Finding, paired } from "./comparison.ts";
import { declarationChanges } from "./declarations.ts";
import { type ModuleVersionFacts, readModuleVersion } from "./module-version.ts";
import { type Rename, renamedSubmodules } from "./renames.ts";
import { requirementChanges } from "./requirements.ts";
import { ResourceComparison } from "./resources.ts";

/** A small module can have exponentially many addresses, by calling its submodules twice over. */
const MOST_TURNS = 250;

/** The first format has none of the facts that these come from. */
const NEWER_KINDS = /nullable|validation|ephemeral|deprecated|alias|keys/;

/** Whether a finding holds whatever the files say that were not read. */
function isCertain(
  { kind, effect }: Finding,
  path: string,
  before: ModuleVersionFacts,
  after: ModuleVersionFacts,
): boolean {
  if ((before.isOldFormat || after.isOldFormat) && NEWER_KINDS.test(kind)) return false;
  // A further file can only add to a folder's constraints, and a provider is implied until one names its source.
  const isRequirement = /^(engine|provider)-/.test(kind);
  if (before.lacksFiles(path) && (isRequirement || kind.endsWith("-added"))) return false;
  if (!after.lacksFiles(path)) return true;
  if (isRequirement) return kind.endsWith("-constraint-changed") && effect === "breaking";
  return !/-(removed|keys-changed)$/.test(kind);
}

/** A renamed submodule is still removed, since a call of the old folder fails. */
function submoduleChange(path: string, isAdded: boolean, rename?: Rename): Finding {
  const finding: Finding = isAdded
    ? { kind: "submodule-added", name: path, effect: "safe" }
    : { kind: "submodule-removed", name: path, effect: "breaking" };
  if (!rename) return finding;
  const detail = isAdded
    ? `It looks like ${rename.from} under a new name. Their inputs and outputs are compared, and nothing else.`
    : `A call of this folder now fails. It looks renamed to ${rename.to}, where the changes to its inputs and outputs are listed.`;
  return { ...finding, details: [detail] };
}

function* addChanges(before: ModuleVersionFacts, after: ModuleVersionFacts, changes: Change[]): Work<void> {
  const resources = new ResourceComparison(before, after);
  const renames = yield* renamedSubmodules(before, after);
  for (const [path, old, now] of paired([...before.folders], [...after.folders], ([name]) => name)) {
    if (before.lacksOverride(path) || after.lacksOverride(path)) continue;
    const rename = renames.find(({ from, to }) => path === from || path === to);
    const findings: Finding[] =
      old && now
        ? [
            ...(yield* declarationChanges(old[1].facts, now[1].facts)),
            ...(yield* requirementChanges(before, after, path)),
            ...(yield* resources.changesIn(path)),
          ]
        : [submoduleChange(path, now !== undefined, rename)];
    for (const finding of findings) if (isCertain(finding, path, before, after)) changes.push(changeIn(path, finding));
    const renamed = rename && before.folders.get(rename.from);
    if (!renamed || !now) continue;
    for (const finding of yield* declarationChanges(renamed.facts, now[1].facts))
      if (isCertain(finding, path, before, after))
        changes.push({ ...changeIn(path, finding), old_folder: rename.from });
  }
}

/** What differs between two versions of a module, folder by folder. */
export function* moduleDifferences(from: DocsManifest, to: DocsManifest): Work<Differences> {
  const [before, after] = [yield* readModuleVersion(from), yield* readModuleVersion(to)];
  const changes: Change[] = [];
  const work = addChanges(before, after, changes);
  for (let turns = 0; turns < MOST_TURNS; turns++) {
    if (work.next().done) return { changes, notes: { from: before.notes, to: after.notes } };
    yield;
  }
  const note = "The module is too large to be compared in full, so some of its folders were not.";
  return { changes, notes: { from: before.notes, to: [note, ...after.notes] } };
}
