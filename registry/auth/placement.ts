import { namespaceOf } from "../domain/access/grants.ts";
import type { Address, Name } from "../domain/address.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Tree } from "../ports/tree.ts";

/** What decides which partition a write goes to. It is read afresh for each write. */
export interface Placement {
  publicTree: Tree;
  /** Undefined while nothing is private. */
  privateTree: Tree | undefined;
  privateNamespaces: ReadonlySet<Name>;
}

/** Whether a package, or a namespace's keys and settings, belong in the private tree. `isNewPrivate` decides for a package in neither. */
export async function belongsInPrivate(
  placement: Placement,
  target: Address | Name,
  isNewPrivate = false,
): Promise<boolean> {
  if (placement.privateNamespaces.has(namespaceOf(target))) return true;
  if (typeof target === "string") return false;
  if (await placement.privateTree?.read(packagePath(target))) return true;
  return isNewPrivate && !(await placement.publicTree.read(packagePath(target)));
}
