import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { temporaryFolder } from "./processes.ts";

/** An object is written as JSON. */
export type Content = string | Uint8Array | object;

export function bytesOfContent(content: Content): Uint8Array {
  if (content instanceof Uint8Array) return content;
  return Buffer.from(typeof content === "string" ? content : JSON.stringify(content, null, 2));
}

/** Writes files by their paths in a folder, with the folders that they need. Returns the folder. */
export function folderWith(files: Record<string, Content>, folder = temporaryFolder()): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytesOfContent(content));
  }
  return folder;
}

/** The paths of the files in a folder, at any depth, sorted. */
export function filesIn(folder: string): string[] {
  // A running server's journal can be gone between a listing and a `stat`.
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => relative(folder, join(parentPath, name))).sort();
}

/** Resolves a script's argument. npm runs scripts in the package's folder, and names the caller's in INIT_CWD. */
export function pathFromCaller(path: string): string {
  return resolve(process.env.INIT_CWD ?? ".", path);
}
