import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/** Reads one file of a schema package. Importing the package would parse every schema it ships. */
export function readPublishedSchema<T>(file: string): T {
  const folders = createRequire(import.meta.url).resolve.paths(file) ?? [];
  const path = folders.map((folder) => join(folder, file)).find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`${file} is not installed`);
  return JSON.parse(readFileSync(path, "utf8"));
}
