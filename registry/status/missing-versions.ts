import { type Address, formatAddress } from "../domain/address.ts";
import { groupBy } from "../domain/lists.ts";
import { type Loss, lossesIn, withoutDismissed } from "../domain/remembered.ts";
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

/** The first packages that the data tree has lost something of, those whose file is gone ahead of the others. */
export async function missingVersions(ports: Pick<Ports, "remembered">, index: TreeIndex): Promise<MissingVersions[]> {
  const gone: string[] = [];
  for await (const paths of rememberedPaths(ports)) {
    if (gone.push(...(await index.absent(paths))) >= PACKAGES_SHOWN) break;
  }
  const remembered = groupBy(await ports.remembered.of(gone.slice(0, PACKAGES_SHOWN)), ({ path }) => path);
  return [
    ...Array.from(remembered, ([path, versions]) => {
      const losses = withoutDismissed(lossesIn(undefined, versions), versions);
      return reportOn(path, losses, describeGoneFile(losses));
    }),
    ...(await index.losses(PACKAGES_SHOWN)).map(({ path, losses }) => reportOn(path, losses, describeLosses(losses))),
  ];
}
