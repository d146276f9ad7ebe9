import { formatAddress, type Name } from "../domain/address.ts";
import { keyringFor } from "../domain/keyring.ts";
import { groupBy } from "../domain/lists.ts";
import type { Loss, RememberedVersion } from "../domain/remembered.ts";
import { MINUTE } from "../domain/time.ts";
import { addressAt, treeFileAt } from "../domain/tree-paths.ts";
import { newestFirst } from "../domain/version.ts";
import { lossesIn, withoutDismissed } from "../domain/version-losses.ts";
import type { Ports } from "../ports/ports.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { describeGoneFile, describeLosses, rememberedPaths } from "../tree/losses.ts";

const PACKAGES_SHOWN = 100;

/** A package, key file or namespace whose file lacks something that this registry wrote there. */
export interface MissingVersions {
  /** For what is not a package, the file's path. */
  address: string;
  /** Newest first. */
  versions: string[];
  /** With the way back. */
  problem: string;
}

function reportOn(path: string, losses: readonly Loss[], problem: string): MissingVersions {
  const address = addressAt(path);
  if (!address) return { address: path, versions: [], problem };
  const versions = losses.toSorted(newestFirst).map(({ version }) => version);
  return { address: formatAddress(address), versions, problem };
}

/** Looking for 23,000 files takes a tenth of a second, so for many files the answer is reused while the index stands. */
const REUSE = { fromFiles: 1000, milliseconds: MINUTE };
const lastLook = new WeakMap<TreeIndex, { generation: number; at: number; gone: string[] }>();

async function goneFiles(ports: Pick<Ports, "remembered" | "clock">, index: TreeIndex): Promise<string[]> {
  const [generation, at, last] = [await index.generation(), ports.clock.now(), lastLook.get(index)];
  if (last?.generation === generation && at - last.at < REUSE.milliseconds) return last.gone;
  let gone: string[] = [];
  let files = 0;
  for await (const paths of rememberedPaths(ports)) {
    files += paths.length;
    gone = [...gone, ...(await index.absent(paths))].slice(0, PACKAGES_SHOWN);
    if (gone.length === PACKAGES_SHOWN) break;
  }
  if (files >= REUSE.fromFiles) lastLook.set(index, { generation, at, gone });
  return gone;
}

/** A key that has been added again, in a file that applies as widely, is not missed. */
async function reportOnGoneKeys(
  index: TreeIndex,
  path: string,
  { owner, provider }: { owner: Name; provider?: Name },
  remembered: readonly RememberedVersion[],
): Promise<MissingVersions[]> {
  const { keys } = keyringFor(await index.ownerKeys(owner), provider);
  const gone = remembered.map(({ version }) => version).filter((one) => !keys.some((key) => key.fingerprint === one));
  const problem = `It is gone from the data tree, with key ${gone.join(", ")}, so what that signed is withdrawn. Restore the file, or \`key add\` the key again. If it was removed on purpose, run \`forget ${owner}\`.`;
  return gone.length > 0 ? [reportOn(path, [], problem)] : [];
}

/** The first files that the data tree has lost something of, those whose file is gone ahead of the others. */
export async function missingVersions(
  ports: Pick<Ports, "remembered" | "clock">,
  index: TreeIndex,
): Promise<MissingVersions[]> {
  const remembered = groupBy(await ports.remembered.of(await goneFiles(ports, index)), ({ path }) => path);
  const gone: MissingVersions[] = [];
  for (const [path, versions] of remembered) {
    const file = treeFileAt(path);
    if (file?.kind === "key") gone.push(...(await reportOnGoneKeys(index, path, file, versions)));
    const losses = file?.kind === "package" ? withoutDismissed(lossesIn(undefined, versions), versions) : [];
    if (losses.length > 0) gone.push(reportOn(path, losses, describeGoneFile(losses)));
  }
  return [
    ...gone,
    ...(await index.losses(PACKAGES_SHOWN)).map(({ path, losses }) => reportOn(path, losses, describeLosses(losses))),
  ];
}
