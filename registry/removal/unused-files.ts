import { differenceBy, sumBy } from "es-toolkit";
import { withReason } from "../domain/reason.ts";
import { addressAt } from "../domain/tree-paths.ts";
import type { Blobs, StoredFile } from "../ports/blobs.ts";
import { recordChanges } from "../tree/edit-tree.ts";
import type { Holding } from "./holding.ts";
import { noteSeenReferences, readManifests, seenReferences, UnknownReferences, usersOf } from "./references.ts";
import type { StepOptions, StepReport } from "./report.ts";
import { releaseBudget } from "./version-files.ts";

// A file goes once it has been seen without a reference for the whole grace period, and was not stored again in it.
// Its age alone would not do: a file from long ago may be what an upload or a copy is about to name.

const FILES_PER_STEP = 5000;
/** Each takes a few of a Worker's queries. */
const REMOVALS_PER_STEP = 50;

/** A data folder that is not mounted, or not checked out yet, looks like one whose packages were all removed. */
async function requirePackages({ tree }: Holding): Promise<void> {
  for await (const batch of tree.list("")) if (batch.some(({ path }) => addressAt(path))) return;
  throw new UnknownReferences("Its tree has no package, which may be a mistake.");
}

/** Looks at the next files of a store. Returns the hash to go on from, unless they were the last. */
export async function removeUnused(
  holding: Holding,
  { name: store, blobs }: { name: string; blobs: Blobs },
  after: string,
  { actor, reason, grace, dryRun }: StepOptions,
  report: StepReport,
): Promise<string | undefined> {
  const { ports } = holding.partition;
  const { references, clock } = ports;
  if (!(await readManifests(holding))) return after;
  if (!holding.upstream && after === "" && !dryRun) await references.pruneManifests();

  const files: StoredFile[] = [];
  for await (const file of blobs.list(after)) if (files.push(file) === FILES_PER_STEP) break;
  const hashesOf = (some: readonly StoredFile[]): string[] => some.map(({ sha256 }) => sha256);
  // A tombstone's files are left to `finishDeletions`.
  const users = await usersOf(holding, hashesOf(files));
  if (!dryRun) await noteSeenReferences(holding, [...users.keys()]);
  const unnamed = files.filter(({ sha256 }) => !users.has(sha256));
  const unused = differenceBy(unnamed, await seenReferences(holding, hashesOf(unnamed)), ({ sha256 }) => sha256);
  const now = clock.now();
  const since = await references.unusedSince(store, hashesOf(unused));
  const [last, dueBy] = [files[FILES_PER_STEP - 1]?.sha256, grace === 0 ? Number.MAX_SAFE_INTEGER : now - grace];
  const due = unused.filter(({ sha256, usedAt }) => Math.max(usedAt, since.get(sha256) ?? now) <= dueBy);
  // The marks of an empty tree would leave no grace once it has its first package again.
  if (unused.length > 0) await requirePackages(holding);
  if (!dryRun) await references.markUnused(store, { after, last: last ?? "~" }, hashesOf(unused), now);

  const taken = dryRun ? due : due.slice(0, REMOVALS_PER_STEP);
  const next = taken.length < due.length ? taken.at(-1)?.sha256 : last;
  for (const { sha256, size } of taken) {
    if (!dryRun) {
      if (!(await references.takeUnused(store, sha256, dueBy))) continue;
      // First, so that no file goes without a record.
      await recordChanges(ports, actor, "(files)", [
        { action: "kept-file-removed", detail: withReason(sha256, reason) },
      ]);
      if (((await blobs.usedAt(sha256)) ?? 0) > dueBy) continue;
      await blobs.remove(sha256);
    }
    report.removed.push({ store, sha256, size });
  }
  if (!dryRun) await releaseBudget(holding, report.removed);
  const isDue = new Set(due);
  const waiting = unused.filter((file) => !isDue.has(file) && file.sha256 <= (next ?? "~"));
  report.waiting = { files: waiting.length, bytes: sumBy(waiting, ({ size }) => size) };
  return next;
}
