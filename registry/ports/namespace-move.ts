import type { Name } from "../domain/address.ts";

/** Taking a namespace's packages, keys and kept files to the other partition. */
export interface NamespaceMove {
  namespace: Name;
  toPrivate: boolean;
  actor: string;
  reason?: string;
}

/** Returns the paths of the tree's files that were moved. Run again after an interruption, it finishes. */
export type NamespaceMover = (move: NamespaceMove) => Promise<string[]>;
