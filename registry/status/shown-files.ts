import { LRUCache } from "lru-cache";
import type { Address } from "../domain/address.ts";
import { parseJson } from "../domain/json-file.ts";
import { MIB } from "../domain/limits.ts";
import { type PackageFile, readModuleFile, readProviderFile } from "../domain/package-file.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Tree } from "../ports/tree.ts";
import { inFile } from "../tree/read-tree.ts";

/** By the size of their text. Parsing a long history takes twenty times as long as the rest of its status. */
const parsed = new LRUCache<string, { tree: Tree; stamp: string; file: PackageFile }>({ maxSize: 8 * MIB });

/** As `readPackage`, but a file is parsed again only when it has changed. Callers share the result. */
export function readPackageToShow(tree: Tree, address: Address): Promise<PackageFile | undefined> {
  const path = packagePath(address);
  return inFile(path, async () => {
    const content = await tree.read(path);
    if (!content) return undefined;
    const known = parsed.get(path);
    if (known?.tree === tree && known.stamp === content.stamp) return known.file;
    const file = (address.kind === "provider" ? readProviderFile : readModuleFile)(parseJson(content.bytes));
    parsed.set(path, { tree, stamp: content.stamp, file }, { size: content.bytes.length });
    return file;
  });
}
