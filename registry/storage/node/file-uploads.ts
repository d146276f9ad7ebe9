import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UPLOADS_KEPT_FOR, type Uploads } from "../../ports/uploads.ts";
import { streamFile } from "./stream-file.ts";

export function createFileUploads(folder: string): Uploads {
  const statOf = (name: string): ReturnType<typeof statSync> => statSync(join(folder, name), { throwIfNoEntry: false });

  async function remove(names: readonly string[]): Promise<void> {
    for (const name of names) await rm(join(folder, name), { force: true });
  }

  return {
    async put(key, content, size) {
      await mkdir(folder, { recursive: true });
      const oldest = Date.now() - UPLOADS_KEPT_FOR;
      await remove((await readdir(folder)).filter((name) => (statOf(name)?.mtimeMs ?? oldest) < oldest));
      const draft = randomUUID();
      try {
        await writeFile(join(folder, draft), content, { flush: true });
        if (statOf(draft)?.size !== size) throw new Error(`An upload does not have its stated ${size} bytes.`);
        await rename(join(folder, draft), join(folder, key));
      } finally {
        await remove([draft]);
      }
    },
    sizeOf: async (key) => statOf(key)?.size as number | undefined,
    open: async (key) => statOf(key) && streamFile(join(folder, key)),
    remove,
  };
}
