import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { RegistryError } from "../../registry/domain/errors.ts";
import { TREE_ROOTS } from "../../registry/domain/tree-paths.ts";
import { foldersOf, pathWithin } from "../paths.ts";
import type { WorkspaceOptions } from "../workspace.ts";

/** With symbolic links resolved, as far as the path exists. */
function realPath(path: string): string {
  const absolute = resolve(path);
  return existsSync(absolute) ? realpathSync(absolute) : join(realPath(dirname(absolute)), basename(absolute));
}

function contains(folder: string, path: string): boolean {
  return pathWithin(realPath(folder), realPath(path)) !== undefined;
}

/** The real path of an export's folder, unless publishing it would also publish the data, the state or a key. */
export function checkedDestination(flags: WorkspaceOptions & { destination: string; signingKey?: string }): string {
  const { data, destination, signingKey } = flags;
  const refusal = (why: string): RegistryError =>
    new RegistryError("invalid-input", `The destination ${destination} ${why}. Name a folder of its own.`);
  const { state } = foldersOf(flags);
  const roots = [...TREE_ROOTS.map((root) => join(data, root)), ...Object.values(flags.roots ?? {})];
  if (statSync(destination, { throwIfNoEntry: false })?.isDirectory() === false) throw refusal("is a file");
  if ([data, ...roots].some((path) => contains(destination, path))) throw refusal("holds the data tree");
  if (contains(destination, state)) throw refusal("holds the state folder, which is secret");
  if (signingKey && contains(destination, signingKey)) throw refusal("holds the signing key, which is secret");
  if (roots.some((root) => contains(root, destination))) throw refusal("is inside the data tree");
  if (contains(state, destination)) throw refusal("is inside the state folder");
  return realPath(destination);
}
