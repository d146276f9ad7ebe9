import type { Address } from "../domain/address.ts";
import { messageOf } from "../domain/errors.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Tree } from "../ports/tree.ts";
import type { IndexedFile, IndexedModule, IndexedProvider, IndexReader } from "../ports/tree-index.ts";
import { deriveContent, problemOf } from "./index-content.ts";
import { readOwnerKeys, readSettings } from "./read-tree.ts";

/** Answers from the tree what an index would, more slowly, for as long as there is none. */
export function treeReader(tree: Tree): IndexReader {
  async function derive(address: Address): Promise<Pick<IndexedFile, "content" | "releases"> | undefined> {
    const read = await tree.read(packagePath(address));
    return read && deriveContent({ kind: "package", address }, read.bytes).catch(() => undefined);
  }
  return {
    settings: () => readSettings(tree),
    ownerKeys: (owner) => readOwnerKeys(tree, owner),
    provider: async (address) => (await derive(address))?.content as IndexedProvider | undefined,
    module: async (address) => (await derive(address))?.content as IndexedModule | undefined,
    async problem(address) {
      const read = await tree.read(packagePath(address));
      return read && deriveContent({ kind: "package", address }, read.bytes).then(problemOf, messageOf);
    },
    release: async (address, version) =>
      (await derive(address))?.releases?.find(({ record }) => record.version === version),
  };
}
