import PQueue from "p-queue";
import { sleep } from "../registry/domain/time.ts";

const LOOK_EVERY = 100;

/**
 * Works on a few packages at once, until none is due or under way. A slow one holds one place, and those that become
 * due take the others meanwhile. `due` is given the addresses that are under way, and must leave them out.
 */
export async function workThrough<T extends { address: string }>(
  concurrency: number,
  due: (underWay: string[]) => Promise<T[]>,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = new PQueue({ concurrency });
  const underWay = new Map<string, Promise<unknown>>();
  try {
    for (;;) {
      while (underWay.size >= concurrency) await Promise.race(underWay.values());
      const addresses = [...underWay.keys()];
      const items = await due(addresses);
      if (items.length + addresses.length === 0) return;
      for (const item of items) {
        const working = queue.add(() => work(item)).then(() => underWay.delete(item.address));
        // A failure stays in the map, and ends the loop when it is next waited for.
        working.catch(() => undefined);
        underWay.set(item.address, working);
      }
      if (items.length === 0) await Promise.race([...underWay.values(), sleep(LOOK_EVERY)]);
    }
  } finally {
    await queue.onIdle();
  }
}
