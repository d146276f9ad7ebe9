import { existsSync, readdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { hostOf } from "../../domain/host.ts";
import type { EngineStore, FileStores, MirrorStores } from "../../ports/mirror-stores.ts";
import { createFileBlobCache, createFileBlobs } from "./file-blobs.ts";
import { createFileTree } from "./file-tree.ts";
import { isMissing, stampOf } from "./fs-helpers.ts";
import { replaceFile } from "./replace-file.ts";

function filesIn(folder: string): FileStores {
  return { cache: createFileBlobCache(join(folder, "cache")), permanent: createFileBlobs(join(folder, "permanent")) };
}

function recordsIn(folder: string): EngineStore["records"] {
  return {
    async read(name) {
      const file = await open(join(folder, name)).catch((error: unknown) => {
        if (!isMissing(error)) throw error;
      });
      try {
        return file ? { stamp: stampOf(await file.stat()), bytes: await file.readFile() } : undefined;
      } finally {
        await file?.close();
      }
    },
    write: (name, bytes, expectedStamp) => replaceFile(join(folder, name), bytes, expectedStamp),
  };
}

/** `upstreams/HOST/` and `engine/` in the state folder. Windows allows no colon in a name, so a port follows a `_`. */
export function openMirrorFolders(stateFolder: string): MirrorStores {
  const upstreams = join(stateFolder, "upstreams");
  const engine = join(stateFolder, "engine");
  return {
    async hosts() {
      const names = existsSync(upstreams) ? readdirSync(upstreams).sort() : [];
      return names.flatMap((name) => hostOf(name.replace("_", ":")) ?? []);
    },
    upstream(host) {
      const folder = join(upstreams, host.replace(":", "_"));
      return { host, tree: createFileTree(folder), ...filesIn(folder) };
    },
    engine: { records: recordsIn(engine), ...filesIn(engine) },
  };
}
