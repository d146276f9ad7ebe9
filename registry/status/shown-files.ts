import { LRUCache } from "lru-cache";
import type { Address } from "../domain/address.ts";
import { parseJson } from "../domain/json-file.ts";
import { MIB } from "../domain/limits.ts";
import { type PackageFile, readModuleFile, readProviderFile } from "../domain/package-file.ts";
import type { Loss } from "../domain/remembered.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { lossesIn } from "../domain/version-losses.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import { compareWithState, type LossPorts } from "../tree/losses.ts";
import { inFile } from "../tree/read-tree.ts";

/** By the size of their text. Parsing a long history takes several times as long as the rest of its status. */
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

/** The parsed files that were found to have lost nothing. The state changes only together with a file. */
const whole = new WeakSet<PackageFile>();

/** The file as it is served, and what it has lost. One that is gone is read as empty. */
export async function readCompared(
  ports: LossPorts & Pick<Ports, "tree">,
  address: Address,
): Promise<{ file: PackageFile; losses: Loss[]; isGone: boolean }> {
  const path = packagePath(address);
  const stored = await readPackageToShow(ports.tree, address);
  if (stored && (whole.has(stored) || lossesIn(stored, await ports.remembered.of([path])).length === 0)) {
    whole.add(stored);
    return { file: stored, losses: [], isGone: false };
  }
  const { losses, bytes } = await compareWithState(ports, path, (await ports.tree.read(path))?.bytes);
  const json = bytes ? parseJson(bytes) : { versions: [], published: losses.some(({ kind }) => kind === "upload") };
  return { file: (address.kind === "provider" ? readProviderFile : readModuleFile)(json), losses, isGone: !bytes };
}
