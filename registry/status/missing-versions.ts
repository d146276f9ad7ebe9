import { type Address, formatAddress } from "../domain/address.ts";
import { groupBy } from "../domain/lists.ts";
import { type Loss, lossesIn, withoutDismissed } from "../domain/remembered.ts";
import { MINUTE } from "../domain/time.ts";
import { addressAt } from "../domain/tree-paths.ts";
import { newestFirst } from "../domain/version.ts";
import type { Ports } from "../ports/ports.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { describeGoneFile, describeLosses, rememberedPaths } from "../tree/losses.ts";

const PACKAGES_SHOWN = 100;

/** A package whose file lacks something that this registry wrote there. */
export interface MissingVersions {
  address: string;
  /** Newest first. */
  versions: string[];
  /** With the way back. */
  problem: string;
}

function reportOn(path: string, losses: readonly Loss[], problem: string): MissingVersions {
  const versions = losses.toSorted(newestFirst).map(({ version }) => version);
  return { address: formatAddress(addressAt(path) as Address), versions, problem };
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

/** The first packages that the data tree has lost something of, those whose file is gone ahead of the others. */
export async function missingVersions(
  ports: Pick<Ports, "remembered" | "clock">,
  index: TreeIndex,
): Promise<MissingVersions[]> {
  const remembered = groupBy(await ports.remembered.of(await goneFiles(ports, index)), ({ path }) => path);
  return [
    ...[...remembered].flatMap(([path, versions]) => {
      const losses = withoutDismissed(lossesIn(undefined, versions), versions);
      return losses.length > 0 ? reportOn(path, losses, describeGoneFile(losses)) : [];
    }),
    ...(await index.losses(PACKAGES_SHOWN)).map(({ path, losses }) => reportOn(path, losses, describeLosses(losses))),
  ];
}
