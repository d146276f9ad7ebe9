import { readdirSync, rmSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { COPIED_ROOTS, isCopiedPath, requireCopiedPath } from "../../domain/copied-paths.ts";
import { MIB } from "../../domain/limits.ts";
import type { TreeContent } from "../../ports/tree.ts";
import type { FileDigest, TreeFiles } from "../../ports/tree-files.ts";
import { UNREADABLE_SHA256 } from "../../ports/tree-files.ts";
import { readTreeFile } from "./file-tree.ts";
import { ignoreMissing, removeEmptyFolders } from "./fs-helpers.ts";
import { nodeHasher } from "./hasher.ts";
import { replaceFile } from "./replace-file.ts";

const PAGE_FILES = 1000;
const PAGE_BYTES = 32 * MIB;
/** Stops symbolic links that loop. */
const MAX_DEPTH = 12;

/** Also undefined when a file is in the place of one of the path's folders. */
function statIfPresent(location: string): Stats | undefined {
  try {
    return statSync(location);
  } catch (error) {
    return ignoreMissing(error);
  }
}

/** The regular files among some names in a folder and below them, in path order, after a given path. */
export function* filesBelow(root: string, names: readonly string[], after = "", folder = ""): Generator<string> {
  const paths = names.flatMap((name) => {
    const stats = statIfPresent(join(root, folder, name));
    return stats?.isDirectory() ? [`${folder}${name}/`] : stats?.isFile() ? [folder + name] : [];
  });
  for (const path of paths.sort()) {
    if (!path.endsWith("/")) {
      if (path > after) yield path;
    } else if ((path > after || after.startsWith(path)) && path.split("/").length <= MAX_DEPTH) {
      yield* filesBelow(root, readdirSync(join(root, path)), after, path);
    }
  }
}

/** A data folder as plain files. */
export function createFolderFiles(dataFolder: string): TreeFiles {
  function read(path: string): TreeContent | undefined {
    requireCopiedPath(path);
    const location = join(dataFolder, path);
    return statIfPresent(location)?.isFile() ? readTreeFile(location) : undefined;
  }

  function digestOf(path: string): FileDigest | undefined {
    try {
      const content = read(path);
      return content && { path, size: content.bytes.length, sha256: nodeHasher.sha256(content.bytes) };
    } catch {
      return { path, size: 0, sha256: UNREADABLE_SHA256 };
    }
  }

  return {
    async page(cursor) {
      await setImmediate();
      const files: FileDigest[] = [];
      let bytes = 0;
      for (const path of filesBelow(dataFolder, COPIED_ROOTS, cursor)) {
        const digest = isCopiedPath(path) ? digestOf(path) : undefined;
        if (!digest) continue;
        bytes += digest.size;
        if (files.push(digest) >= PAGE_FILES || bytes >= PAGE_BYTES) return { files, cursor: path };
      }
      return { files };
    },
    read: async (path) => read(path)?.bytes,
    async replace(path, bytes, expectedSha256) {
      const current = read(path);
      const sha256 = current && nodeHasher.sha256(current.bytes);
      if (sha256 === (bytes && nodeHasher.sha256(bytes))) return true;
      if (sha256 !== expectedSha256) return false;
      if (bytes) return replaceFile(join(dataFolder, path), bytes, current?.stamp);
      rmSync(join(dataFolder, path), { force: true });
      removeEmptyFolders(join(dataFolder, dirname(path)), join(dataFolder, path.split("/")[0] ?? ""));
      return true;
    },
  };
}
