import type { Name } from "../domain/address.ts";
import type { Ports } from "../ports/ports.ts";
import { COUNTS_PER_BATCH } from "./download-counter.ts";

type Side = Pick<Ports, "downloads">;

/**
 * Takes one batch of a namespace's download counts to the other partition, and returns whether there were any.
 * Run again after an interruption, it counts nothing twice.
 */
export async function moveCounts(from: Side, to: Side, namespace: Name): Promise<boolean> {
  const counts = await from.downloads.ofNamespace(namespace, COUNTS_PER_BATCH);
  const last = counts.at(-1);
  if (!last) return false;
  await to.downloads.receive(counts);
  await from.downloads.removeThrough(namespace, last);
  return true;
}
