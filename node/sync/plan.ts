import type { FileDigest } from "../../registry/ports/tree-files.ts";

/** Each file's hash when both endpoints last had the same. It tells a stale copy from a changed one. */
export type Baseline = Map<string, string>;

export interface Change {
  path: string;
  /** Undefined for a removal. */
  source?: FileDigest;
  /** The hash of what the target has. */
  replaces?: string;
}

export interface Plan {
  changes: Change[];
  unchanged: number;
  /** Changed, added or removed on the target alone, and so left as they are. */
  leftAlone: number;
  /** Changed at both endpoints. */
  conflicts: string[];
}

export interface PlanOptions {
  /** Remove what the source has removed. */
  delete?: boolean;
  /** The source wins, whatever the target has changed. */
  force?: boolean;
}

/** Decides what to copy, and notes in `baseline` the files that are already the same. */
export function planCopy(
  source: ReadonlyMap<string, FileDigest>,
  target: ReadonlyMap<string, FileDigest>,
  baseline: Baseline,
  options: PlanOptions,
): Plan {
  const plan: Plan = { changes: [], unchanged: 0, leftAlone: 0, conflicts: [] };
  // A target with nothing left of its baseline is a new one at the same address, and is filled again.
  if (![...baseline.keys()].some((path) => target.has(path))) baseline.clear();
  for (const path of new Set([...source.keys(), ...target.keys(), ...baseline.keys()])) {
    const [ours, theirs, before] = [source.get(path)?.sha256, target.get(path)?.sha256, baseline.get(path)];
    if (ours === theirs) {
      if (ours === undefined) baseline.delete(path);
      else baseline.set(path, ours);
      if (ours !== undefined) plan.unchanged++;
    } else if (ours === undefined && !options.delete) plan.leftAlone++;
    else if (options.force || theirs === before)
      plan.changes.push({ path, source: source.get(path), replaces: theirs });
    else if (ours === before) plan.leftAlone++;
    else plan.conflicts.push(path);
  }
  return plan;
}
