import { isAscii } from "node:buffer";
import { closeSync, constants, existsSync, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { RegistryError, unlessThrown } from "../../domain/errors.ts";
import { describeBytes, LIMITS, MIB } from "../../domain/limits.ts";
import { TREE_ROOTS } from "../../domain/tree-paths.ts";
import type { Tree, TreeContent, TreeEntry } from "../../ports/tree.ts";
import { isBrokenLink, isMissing, stampOf } from "./fs-helpers.ts";
import { replaceFile } from "./replace-file.ts";
import { type DiskEntry, fileEntry, findInAnyCase, preferredEntry, type WalkObserver, walk } from "./tree-walk.ts";

const BATCH = 250;
/** Waiting requests are answered after this many entries, which take about two milliseconds to list. */
const ENTRIES_PER_PAUSE = 50;

/** Parts of the tree that live somewhere other than under their usual name in the data folder. */
export type RootFolders = Partial<Record<(typeof TREE_ROOTS)[number], string>>;

export interface FileTree extends Tree {
  rootLocations: string[];
  list(prefix: string, observer?: WalkObserver): AsyncIterable<TreeEntry[]>;
}

let scratch: Buffer | undefined;

/** Needs no look at the file's size, no buffer of its own and no decoding. */
function readAscii(location: string): string | undefined {
  scratch ??= Buffer.allocUnsafeSlow(2 * MIB);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(location, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = scratch.subarray(0, readSync(descriptor, scratch, 0, scratch.length, 0));
    return bytes.length < scratch.length && isAscii(bytes) ? bytes.toString("latin1") : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function readTreeFile(location: string): TreeContent | undefined {
  let descriptor: number;
  try {
    // Without O_NONBLOCK, a named pipe would hang the process.
    descriptor = openSync(location, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    if (isMissing(error) && !isBrokenLink(location)) return undefined;
    // Clients are shown this, and the system's own message has the path on the server.
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`The file cannot be opened (${code}). Check its permissions, or where it links to.`, {
      cause: error,
    });
  }
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new RegistryError("invalid-file", "This is not a regular file. Replace it with one.");
    if (stats.size > LIMITS.treeFileBytes) {
      const limit = describeBytes(LIMITS.treeFileBytes);
      throw new RegistryError("too-large", `The file is over the limit of ${limit}. Move it out of the tree.`);
    }
    const bytes = Buffer.allocUnsafe(stats.size);
    return { bytes: bytes.subarray(0, readSync(descriptor, bytes, 0, stats.size, 0)), stamp: stampOf(stats) };
  } finally {
    closeSync(descriptor);
  }
}

function namesIn(folder: string): string[] {
  return unlessThrown(() => readdirSync(folder)) ?? [];
}

/** Where each part of the tree is, whatever the case of its name. A folder's `storedAs` ends in `/`. */
function rootsIn(dataFolder: string, rootFolders: RootFolders): Map<string, DiskEntry> {
  const names = namesIn(dataFolder);
  return new Map(
    TREE_ROOTS.map((root) => {
      const name = names.includes(root) ? root : (names.find((other) => other.toLowerCase() === root) ?? root);
      const location = rootFolders[root] ?? join(dataFolder, name);
      return [root, { location, storedAs: root.endsWith(".json") ? name : `${name}/` }];
    }),
  );
}

/** The tree in a folder. Reads are synchronous: for small local files that is several times cheaper. */
export function createFileTree(dataFolder: string, rootFolders: RootFolders = {}): FileTree {
  let roots = rootsIn(dataFolder, rootFolders);

  function usualLocation(path: string): string {
    const root = path.split("/", 1)[0] ?? "";
    const location = roots.get(root)?.location;
    if (location === undefined || /\/\.|\/\/|\\|\0/.test(path)) throw new Error(`Not a path of the tree: ${path}`);
    return location + path.slice(root.length);
  }

  function locationInAnyCase(path: string): string | undefined {
    const [root = "", ...segments] = path.split("/");
    const onDisk = findInAnyCase({ location: usualLocation(root), storedAs: `${root}/` }, segments);
    return preferredEntry(onDisk, path)?.location;
  }

  function* entriesWith(prefix: string, observer?: WalkObserver): Generator<TreeEntry> {
    if (prefix === "") roots = rootsIn(dataFolder, rootFolders);
    for (const [root, found] of roots) {
      if (root.endsWith(".json")) {
        const entry = root.startsWith(prefix) ? fileEntry([found], root, observer) : undefined;
        if (entry) yield entry;
      } else if (`${root}/`.startsWith(prefix) || prefix.startsWith(`${root}/`)) {
        yield* walk([found], `${root}/`, prefix, observer);
      }
    }
  }

  return {
    get rootLocations() {
      return Array.from(roots.values(), ({ location }) => location);
    },
    async *list(prefix, observer) {
      let batch: TreeEntry[] = [];
      for (const entry of entriesWith(prefix, observer)) {
        if (batch.push(entry) % ENTRIES_PER_PAUSE === 0) await setImmediate();
        if (batch.length < BATCH) continue;
        yield batch;
        batch = [];
      }
      if (batch.length > 0) yield batch;
    },
    quickText: (path) => readAscii(usualLocation(path)),
    async read(path) {
      const content = readTreeFile(usualLocation(path));
      const other = content ? undefined : locationInAnyCase(path);
      return other ? readTreeFile(other) : content;
    },
    async write(path, bytes, expectedStamp) {
      const usual = usualLocation(path);
      return replaceFile(existsSync(usual) ? usual : (locationInAnyCase(path) ?? usual), bytes, expectedStamp);
    },
  };
}
