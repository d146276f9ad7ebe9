import type { ModuleAddress } from "../../registry/domain/address.ts";
import type { Bytes } from "../../registry/domain/bytes.ts";
import type { HeldVersion } from "../../registry/domain/publication.ts";
import { checkModule } from "../publish/publish.ts";
import { alreadyThere, type Origin, otherContent, type PackageImport } from "./import-run.ts";
import type { Verdict } from "./report.ts";

const MODULES_AT_ONCE = 4;

export interface PackedModule extends Pick<Origin, "released"> {
  archive: Bytes;
  /** The module's folder in the archive. */
  root: string;
  notes: string[];
}

/** One version, in a clone or another registry. Only `pack` fetches its files. */
export interface LocatedModule extends Omit<Origin, "released"> {
  pack(): Promise<PackedModule | Verdict>;
}

const NOT_COMPARED = "An earlier run brought it from there, and it was not fetched again. --compare does that.";

/** The verdict on a version that is here, if what is recorded of it is enough for one. */
function judgeByRecord(held: HeldVersion, { from, revision }: Origin, mustCompare: boolean): Verdict | undefined {
  if (held.state === "repairable") return undefined;
  if (!held.content) {
    if (!held.commit || held.commit.length !== revision?.length)
      return alreadyThere(held, false, "It was crawled here, and the two cannot be compared.");
    return held.commit === revision ? alreadyThere(held, true) : otherContent(`Here it is the commit ${held.commit}.`);
  }
  if (mustCompare || held.imported?.from !== from || held.imported.revision !== revision) return undefined;
  return revision ? alreadyThere(held, true) : alreadyThere(held, false, NOT_COMPARED);
}

async function importModule(
  into: PackageImport<ModuleAddress>,
  version: string,
  located: LocatedModule,
): Promise<Verdict> {
  const { destination, options } = into.run;
  const held = into.held(version);
  // What is recorded of a version's origin is its uploader's word, and an approval must not rest on that.
  const mustCompare = options.compare || (options.approve !== undefined && held?.state === "pending");
  const recorded = held && judgeByRecord(held, located, mustCompare);
  if (recorded) return recorded;

  const packed = await located.pack();
  if ("outcome" in packed) return packed;
  const { archive, root, released } = packed;
  const checked = held || options.dryRun ? await checkModule(archive, root) : undefined;
  if (held && held.content !== checked?.contentHash) return otherContent("Its files differ.");
  if (held && held.state !== "repairable") return alreadyThere(held, true);
  const verdict = await into.bring(version, { ...located, released }, (upload) =>
    destination.putModule(upload, archive, root),
  );
  if (verdict.outcome !== "imported") return verdict;
  const warnings = options.dryRun ? (checked?.steps.filter(({ outcome }) => outcome === "warning") ?? []) : [];
  return { ...verdict, notes: [...packed.notes, ...warnings.map(({ detail }) => detail), ...(verdict.notes ?? [])] };
}

/** Brings each version that the package lacks, and compares the others. */
export function importModules<T extends { version: string }>(
  into: PackageImport<ModuleAddress>,
  versions: readonly T[],
  locate: (item: T) => Promise<LocatedModule>,
): Promise<void> {
  const label = into.run.options.dryRun ? "Checking" : "Importing";
  return into.each(label, versions, MODULES_AT_ONCE, async (item) =>
    importModule(into, item.version, await locate(item)),
  );
}
