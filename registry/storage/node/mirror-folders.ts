import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Host, hostOf } from "../../domain/host.ts";
import type { EngineStore, FileStores, MirrorStores } from "../../ports/mirror-stores.ts";
import { createFileBlobs } from "./file-blobs.ts";
import { createFileTree, readTreeFile } from "./file-tree.ts";
import { replaceFile } from "./replace-file.ts";

function filesIn(folder: string): FileStores {
  return { cache: createFileBlobs(join(folder, "cache")), permanent: createFileBlobs(join(folder, "permanent")) };
}

function recordsIn(folder: string): EngineStore["records"] {
  return {
    read: async (name) => readTreeFile(join(folder, name)),
    write: (name, bytes, expectedStamp) => replaceFile(join(folder, name), bytes, expectedStamp),
  };
}

/** Windows allows no colon in a name, so a port follows a `_`. */
export function upstreamFolder(stateFolder: string, host: Host): string {
  return join(stateFolder, "upstreams", host.replace(":", "_"));
}

/** `upstreams/HOST/` and `engine/` in the state folder. */
export function openMirrorFolders(stateFolder: string): MirrorStores {
  const upstreams = join(stateFolder, "upstreams");
  const engine = join(stateFolder, "engine");
  return {
    async hosts() {
      const names = existsSync(upstreams) ? readdirSync(upstreams).sort() : [];
      return names.flatMap((name) => hostOf(name.replace("_", ":")) ?? []);
    },
    upstream(host) {
      const folder = upstreamFolder(stateFolder, host);
      return { host, tree: createFileTree(folder), records: recordsIn(folder), ...filesIn(folder) };
    },
    engine: { records: recordsIn(engine), ...filesIn(engine) },
  };
}
