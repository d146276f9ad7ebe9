import { messageOf } from "../domain/errors.ts";
import type { Collection } from "./collection.ts";
import { examineAll, forgetTraced, hashFiles, logDamage, storesOf, untracedFiles } from "./verify.ts";

/** Files and packages. An upstream's stores are not charged to the signal's budget. */
const MOST_IN_A_PART = 200;

/**
 * One part of `verify --repair`, for a runtime that limits each invocation. It goes on from `from`, which is "" at
 * first, and returns where the next part must, or nothing at the end. With `onlyKnown` it looks only at known damage.
 */
export async function verifyPart(
  collections: readonly Collection[],
  from: string,
  { signal, onlyKnown }: { signal: AbortSignal; onlyKnown: boolean },
): Promise<string | undefined> {
  const stores = onlyKnown ? [] : storesOf(collections);
  const [first = "", position = ""] = from.split(" ");
  const positionIn = (stage: number): string => (stage === Number(first) ? position : "");
  let done = 0;
  const isSpent = (): boolean => ++done >= MOST_IN_A_PART || signal.aborted;

  for (const [stage, store] of [...stores.entries()].slice(Number(first))) {
    for await (const { sha256 } of hashFiles(store, { setAside: true }, positionIn(stage)))
      if (isSpent()) return `${stage} ${sha256}`;
  }
  const suspects = await untracedFiles(collections);
  for (const [index, collection] of collections.entries()) {
    const [stage, { log }] = [stores.length + index, collection.ports];
    if (stage < Number(first)) continue;
    let skip = Number(positionIn(stage));
    for await (const { subject, news, error } of examineAll(
      collection,
      { suspects, repairs: true },
      { onlyKnown, skip },
    )) {
      for (const one of news) logDamage(log, one);
      if (error !== undefined) log.error(`${subject} could not be verified: ${messageOf(error)}`, { package: subject });
      skip++;
      if (isSpent()) return `${stage} ${skip}`;
    }
  }
  if (!onlyKnown) await forgetTraced(collections, suspects);
  return undefined;
}
