import { unknownPackage, unknownVersion } from "../catalog/catalog.ts";
import type { Address } from "../domain/address.ts";
import { parseJson } from "../domain/json-file.ts";
import { groupBy } from "../domain/lists.ts";
import { isDeleted } from "../domain/package-entry.ts";
import type { Withdrawal } from "../domain/package-schema.ts";
import { entriesIn, toRemember } from "../domain/remembered.ts";
import { isTombstone, tombstoneOf } from "../domain/tombstone.ts";
import { packagePath, treeFileAt } from "../domain/tree-paths.ts";
import { respellFile } from "../domain/tree-spelling.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Entry } from "../domain/version-record.ts";
import { changeFile, eventOf, readForChange } from "../tree/logged-change.ts";
import { inFile } from "../tree/read-tree.ts";
import type { Holding } from "./holding.ts";
import type { VersionKey } from "./version-files.ts";

/** All that is on record of one version. */
export interface VersionRecords {
  /** Those of its file, and then the one that the state remembers. */
  entries: Entry[];
  /** Set if any of them says that it is deleted. */
  deletion?: Withdrawal;
  /** Whether the tree and the state both have its tombstone. */
  isSettled: boolean;
  hasFile: boolean;
  /** Whether its file has the tombstone, or is gone. */
  isWritten: boolean;
}

/** By canonical version. Undefined for a package that neither the tree nor the state knows. */
export async function readRecords(
  holding: Holding,
  address: Address,
): Promise<Map<string, VersionRecords> | undefined> {
  const { partition, upstream, tree } = holding;
  const path = packagePath(address);
  const content = await readForChange({ ...partition.ports, tree, treeName: upstream?.host }, path);
  const json = content && (await inFile(path, () => respellFile(treeFileAt(path), parseJson(content.bytes))));
  const remembered = upstream ? [] : await partition.ports.remembered.of([path], { withEntries: true });
  if (!content && remembered.length === 0) return undefined;

  const passedOn = Object.keys((upstream && (json as { passed_on?: object } | undefined)?.passed_on) ?? {});
  const written = groupBy(entriesIn(json), ({ version }) => canonicalVersion(version) ?? "");
  const known = new Map(remembered.map(({ version, entry }) => [version, entry]));
  const records = new Map<string, VersionRecords>();
  for (const version of new Set([...written.keys(), ...known.keys(), ...passedOn])) {
    const [inTree = [], inState] = [written.get(version), known.get(version)];
    const entries = inState ? [...inTree, inState] : inTree;
    const isWritten = !content || (inTree.length > 0 && inTree.every(isTombstone));
    records.set(version, {
      entries: entries.length > 0 ? entries : [{ version }],
      deletion: entries.findLast(isDeleted)?.withdrawn,
      isSettled: isWritten && (upstream !== undefined || isDeleted(inState)),
      isWritten,
      hasFile: content !== undefined,
    });
  }
  return records;
}

export async function requireRecords(holding: Holding, { address, version }: VersionKey): Promise<VersionRecords> {
  const records = await readRecords(holding, address);
  if (!records) throw unknownPackage(address);
  const found = records.get(version);
  if (found) return found;
  const remedy = holding.upstream
    ? "Nothing of it is stored here. A mirror rule can keep it out."
    : "`status` shows the versions there are.";
  throw unknownVersion(address, version, remedy);
}

/** Puts a version's tombstone into the tree and the state, unless both have it. Returns the records as they then are. */
export async function writeTombstone(
  holding: Holding,
  key: VersionKey,
  records: VersionRecords,
  { actor, deletion }: { actor: string; deletion: Withdrawal },
): Promise<VersionRecords> {
  if (records.isSettled) return records;
  const [{ address, version }, { entries }, { ports }] = [key, records, holding.partition];
  const withdrawn = records.deletion ?? deletion;
  const tombstone = tombstoneOf(entries[0] as Entry, withdrawn, entries);
  if (!records.isWritten) await holding.edit(address, actor, (edit) => edit.delete(tombstone));
  else {
    // Only the state lacks it. The tree may be read-only, and a new file would have the package crawled again.
    const [path, change] = [packagePath(address), { action: "version-deleted", version, detail: withdrawn.reason }];
    await changeFile(ports, {
      path,
      bytes: undefined,
      events: [eventOf(ports.clock, actor, holding.nameOf(address), change)],
      remembered: [{ ...toRemember(path, version, tombstone), isDismissed: !records.hasFile }],
      write: async () => true,
    });
    await holding.partition.refresh([path]);
  }
  const now = await requireRecords(holding, key);
  return { ...now, entries: [...entries, ...now.entries] };
}
