import { randomUUID } from "node:crypto";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UPLOADS_KEPT_FOR, type Uploads } from "../../ports/uploads.ts";
import { prepareTemporaryFolder, removeOlderFiles, statOf } from "./fs-helpers.ts";
import { streamFile } from "./stream-file.ts";

export function createFileUploads(folder: string): Uploads {
  return {
    async put(key, content, size) {
      await prepareTemporaryFolder(folder, UPLOADS_KEPT_FOR);
      const draft = join(folder, randomUUID());
      try {
        await writeFile(draft, content, { flush: true });
        if (statOf(draft)?.size !== size) throw new Error(`An upload does not have its stated ${size} bytes.`);
        await rename(draft, join(folder, key));
      } finally {
        await rm(draft, { force: true });
      }
    },
    sizeOf: async (key) => statOf(join(folder, key))?.size,
    open: async (key) => statOf(join(folder, key)) && streamFile(join(folder, key)),
    removeAbandoned: () => removeOlderFiles(folder, UPLOADS_KEPT_FOR),
    async remove(keys) {
      for (const key of keys) await rm(join(folder, key), { force: true });
    },
  };
}
