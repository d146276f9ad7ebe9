import { type Dirent, readdirSync, type Stats, statSync } from "node:fs";
import { messageOf, unlessThrown } from "../../domain/errors.ts";
import type { TreeEntry } from "../../ports/tree.ts";
import { isBrokenLink, isMissing, stampOf, statOf } from "./fs-helpers.ts";

/** Deep enough to report misplaced files, and stops symbolic links that loop. */
const MAX_DEPTH = 7;

/** One file or folder: where it is on disk, and its path in the tree as it is spelled there. */
export interface DiskEntry {
  location: string;
  storedAs: string;
}

/** Is told of everything that a walk's result depends on. */
export interface WalkObserver {
  saw(location: string, stats: Stats | undefined): void;
  listed(folder: string): void;
  failed(): void;
}

function isFolder(entry: Dirent, location: string): boolean {
  if (!entry.isSymbolicLink()) return entry.isDirectory();
  return unlessThrown(() => statSync(location).isDirectory()) ?? !/\.(json|asc)$/i.test(entry.name);
}

/** The children of folders whose names differ only in case, by lower-case name. A folder's name ends in `/`. */
function childrenOf(folders: readonly DiskEntry[], observer?: WalkObserver): Map<string, DiskEntry[]> {
  const children = new Map<string, DiskEntry[]>();
  for (const folder of folders) {
    let entries: Dirent[];
    try {
      entries = readdirSync(folder.location, { withFileTypes: true });
      observer?.listed(folder.location);
    } catch (error) {
      if (!isMissing(error) || isBrokenLink(folder.location)) {
        observer?.failed();
        throw error;
      }
      observer?.saw(folder.location, undefined);
      continue;
    }
    for (const entry of entries) {
      if (entry.name.startsWith(".")) continue;
      const location = `${folder.location}/${entry.name}`;
      const name = isFolder(entry, location) ? `${entry.name}/` : entry.name;
      const found = { location, storedAs: folder.storedAs + name };
      const others = children.get(name.toLowerCase());
      if (others) others.push(found);
      else children.set(name.toLowerCase(), [found]);
    }
  }
  return children;
}

/** Of files that differ only in case, the lower-case one counts. */
export function preferredEntry(onDisk: readonly DiskEntry[], path: string): DiskEntry | undefined {
  return onDisk.find(({ storedAs }) => storedAs === path) ?? onDisk[0];
}

export function fileEntry(onDisk: readonly DiskEntry[], path: string, observer?: WalkObserver): TreeEntry | undefined {
  const found = preferredEntry(onDisk, path);
  if (!found) return undefined;
  const entry: TreeEntry = { path, stamp: "unreadable" };
  try {
    const stats = statOf(found.location);
    observer?.saw(found.location, stats);
    if (stats) entry.stamp = stampOf(stats);
    else if (!isBrokenLink(found.location)) return undefined;
  } catch {
    // Reading it will say why.
    observer?.failed();
  }
  if (found.storedAs !== path) entry.storedAs = found.storedAs;
  if (onDisk.length > 1) entry.shadows = onDisk.filter((other) => other !== found).map(({ storedAs }) => storedAs);
  return entry;
}

/** The files below a folder whose paths start with the prefix, in path order, whatever their case on disk. */
export function* walk(
  folders: readonly DiskEntry[],
  path: string,
  prefix: string,
  observer?: WalkObserver,
  depth = 1,
): Generator<TreeEntry> {
  let children: Map<string, DiskEntry[]>;
  try {
    children = childrenOf(folders, observer);
  } catch (error) {
    yield { path, stamp: "unreadable", unreadable: messageOf(error) };
    return;
  }
  for (const name of [...children.keys()].sort()) {
    const childPath = path + name;
    const onDisk = children.get(name) ?? [];
    if (!name.endsWith("/")) {
      const entry = childPath.startsWith(prefix) ? fileEntry(onDisk, childPath, observer) : undefined;
      if (entry) yield entry;
    } else if (depth < MAX_DEPTH && (childPath.startsWith(prefix) || prefix.startsWith(childPath))) {
      yield* walk(onDisk, childPath, prefix, observer, depth + 1);
    }
  }
}

/** Finds a file below a folder when the case of its path on disk is unknown. */
export function findInAnyCase(root: DiskEntry, segments: readonly string[]): DiskEntry[] {
  return segments.reduce<DiskEntry[]>(
    (folders, segment, position) =>
      childrenOf(folders).get(position < segments.length - 1 ? `${segment}/` : segment) ?? [],
    [root],
  );
}
