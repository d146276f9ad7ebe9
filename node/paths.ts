import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { RegistryError } from "../registry/domain/errors.ts";

export function isFolder(path: string | undefined): boolean {
  return path !== undefined && existsSync(path) && statSync(path).isDirectory();
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** The path from a folder to a place in it, with forward slashes. Undefined for a place outside. */
export function pathWithin(folder: string, location: string): string | undefined {
  const path = relative(folder, location).split(sep).join("/");
  return isAbsolute(path) || `${path}/`.startsWith("../") ? undefined : path;
}

/** The absolute path of a file that a command is about to write. */
export function outputFile(name: string): string {
  const file = resolve(name);
  if (isFolder(dirname(file)) && (isFile(file) || !existsSync(file))) return file;
  throw new RegistryError("invalid-input", `${name} cannot be written. Name a file in a folder that exists.`);
}

export interface Folders {
  data: string;
  state: string;
}

/** The state folder's name in the data folder, unless --state names another. */
export const DEFAULT_STATE = ".registry";
/** In the data folder. It says which state the tree belongs to. */
export const STATE_NOTE_FOLDER = ".registry-note";

/** What --data and --state name, as absolute paths. */
export function foldersOf({ data, state = join(data, DEFAULT_STATE) }: { data: string; state?: string }): Folders {
  return { data: resolve(data), state: resolve(state) };
}

/** Hold it with `using`, which removes it. */
export function temporaryFolder(prefix: string): Disposable & { path: string } {
  const path = mkdtempSync(prefix);
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true, maxRetries: 3 }) };
}
