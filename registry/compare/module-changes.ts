import type { DocsManifest } from "../docs/model.ts";
import type { Work } from "../domain/turns.ts";
import { changeIn, type Differences, type Finding, paired } from "./comparison.ts";
import { declarationChanges } from "./declarations.ts";
import { type ModuleVersionFacts, readModuleVersion } from "./module-version.ts";
import { requirementChanges } from "./requirements.ts";
import { ResourceComparison } from "./resources.ts";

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

/** What differs between two versions of a module, folder by folder. */
export function* moduleDifferences(from: DocsManifest, to: DocsManifest): Work<Differences> {
  const [before, after] = [yield* readModuleVersion(from), yield* readModuleVersion(to)];
  const resources = new ResourceComparison(before, after);
  const changes: Differences["changes"] = [];
  for (const [path, old, now] of paired([...before.folders], [...after.folders], ([name]) => name)) {
    if (before.lacksOverride(path) || after.lacksOverride(path)) continue;
    const findings: Finding[] =
      old && now
        ? [
            ...(yield* declarationChanges(old[1].facts, now[1].facts)),
            ...(yield* requirementChanges(old[1].facts, now[1].facts)),
            ...(yield* resources.changesIn(path)),
          ]
        : [{ kind: now ? "submodule-added" : "submodule-removed", name: path, effect: now ? "safe" : "breaking" }];
    for (const finding of findings) if (isCertain(finding, path, before, after)) changes.push(changeIn(path, finding));
  }
  return { changes, notes: { from: before.notes, to: [...after.notes, ...resources.notes] } };
}
