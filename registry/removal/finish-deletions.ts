import { differenceBy, mapAsync, union } from "es-toolkit";
import type { Address } from "../domain/address.ts";
import { messageOf } from "../domain/errors.ts";
import { HOUR } from "../domain/time.ts";
import { mayHaveTombstone } from "../domain/tombstone.ts";
import { addressAt, packagePath } from "../domain/tree-paths.ts";
import { listAll } from "../ports/tree.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import type { Holding } from "./holding.ts";
import { seenReferences } from "./references.ts";
import type { StepOptions, StepReport } from "./report.ts";
import { readRecords, type VersionRecords, writeTombstone } from "./tombstones.ts";
import { eraseVersion, filesOfVersion, type VersionKey } from "./version-files.ts";

// A tombstone may be there while its files still are: `delete` was interrupted, or the tombstone came with `sync`,
// `git pull` or `restore`, or a download was under way.

const VERSIONS_PER_STEP = 10;
const UPSTREAM_FILES_PER_STEP = 500;

/** The next paths that may have a tombstone, and unless they are the last, up to where they were looked for. */
async function nextPaths(holding: Holding, after: string): Promise<{ paths: string[]; last?: string }> {
  const { partition, upstream, tree } = holding;
  if (upstream) {
    const all = (await listAll(tree, "")).map(({ path }) => path).filter((path) => path > after && addressAt(path));
    const some = all.slice(0, UPSTREAM_FILES_PER_STEP);
    const mayHave = async (path: string): Promise<string[]> => {
      const content = await tree.read(path).catch(() => undefined);
      return mayHaveTombstone(content?.bytes) ? [path] : [];
    };
    const paths = (await mapAsync(some, mayHave, { concurrency: AT_ONCE })).flat();
    return { paths, last: all.length > some.length ? some.at(-1) : undefined };
  }
  const indexed = await (await partition.index()).pathsUnder("", { after, state: "deleted", limit: VERSIONS_PER_STEP });
  const remembered = await partition.ports.references.deletedPaths(after, VERSIONS_PER_STEP);
  const paths = union(indexed, remembered).sort().slice(0, VERSIONS_PER_STEP);
  return { paths, last: paths[VERSIONS_PER_STEP - 1] };
}

/** Returns whether it had any stored file. */
async function finishVersion(
  holding: Holding,
  key: VersionKey,
  records: VersionRecords,
  { actor, grace, dryRun }: StepOptions,
  report: StepReport,
): Promise<boolean> {
  const { deletion } = records;
  if (!deletion) return false;
  const { entries } = dryRun ? records : await writeTombstone(holding, key, records, { actor, deletion });
  const stored = await filesOfVersion(holding, key, entries);
  const seen = await seenReferences(
    holding,
    stored.map(({ sha256 }) => sha256),
  );
  const others = seen.filter(({ path, version }) => path !== packagePath(key.address) || version !== key.version);
  const files = differenceBy(stored, others, ({ sha256 }) => sha256);
  // The same bytes may have just been stored for another version, which does not name them yet.
  const settledBy = holding.partition.ports.clock.now() - Math.min(grace, HOUR);
  const storedBy = grace === 0 ? Infinity : Math.max(settledBy, Date.parse(deletion.utc_time ?? "") || 0);
  const unshared = files.filter(({ sharers }) => sharers.length === 0);
  const deleted = `${holding.nameOf(key.address)} ${key.version}`;
  for (const { sha256, size } of dryRun ? unshared : await eraseVersion(holding, key, files, storedBy))
    report.removed.push({ store: holding.name, sha256, size, deleted });
  return unshared.length > 0;
}

/** Finishes the next few deletions. Returns where to go on from, as `PATH` or `PATH@VERSION`, unless they were the last. */
export async function finishDeletions(
  holding: Holding,
  cursor: string,
  options: StepOptions,
  report: StepReport,
): Promise<string | undefined> {
  const [after = "", lastVersion] = cursor.split("@");
  const { paths, last } = await nextPaths(holding, after);
  let done = 0;
  for (const path of lastVersion === undefined ? paths : [after, ...paths]) {
    const address = addressAt(path) as Address;
    try {
      const records = [...((address && (await readRecords(holding, address))) ?? [])]
        .filter(([version, { deletion }]) => deletion && (path !== after || version > (lastVersion ?? "")))
        .sort(([a], [b]) => (a < b ? -1 : 1));
      for (const [version, found] of records) {
        // To remove a file the tree is listed, which a step has room for once.
        const hadFiles = await finishVersion(holding, { address, version }, found, options, report);
        if (hadFiles || ++done >= VERSIONS_PER_STEP) return `${path}@${version}`;
      }
    } catch (error) {
      report.problems.push(`A deletion in ${holding.nameOf(address)} is not finished. ${messageOf(error)}`);
      return path;
    }
  }
  return last;
}
