import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import { LRUCache } from "lru-cache";
import { within } from "../../registry/domain/deadline.ts";
import { MINUTE, SECOND } from "../../registry/domain/time.ts";
import { isPublicAddress } from "../../registry/net/public-address.ts";
import { internalLink, RemoteError } from "../../registry/net/remote.ts";

/** The socket connects to the very addresses that were checked, so a name cannot change its answer in between. */
export const publicLookup: LookupFunction = (name, options, callback) => {
  lookup(name, { ...options, all: true }, (error, addresses) => {
    const first = addresses?.[0];
    if (error || !first) callback(error ?? new Error(`${name} has no address`), "");
    else if (addresses.some(({ address }) => !isPublicAddress(address))) {
      callback(internalLink(name, "resolves to an internal address"), "");
    } else if (options.all) callback(null, addresses);
    else callback(null, first.address, first.family);
  });
};

/** A resolver that does not know the outside may take long to say so. */
const verdicts = new LRUCache<string, Promise<Error | null | undefined>>({ max: 1000, ttl: MINUTE });

/**
 * All that can be checked when a proxy connects: that the name is not internal here. One that does not resolve is
 * left to the proxy, since many networks resolve no outside name.
 */
export async function requireNotInternal(name: string): Promise<void> {
  const verdict =
    verdicts.get(name) ?? within<Error | null>(2 * SECOND, new Promise((done) => publicLookup(name, {}, done)));
  if (!verdicts.has(name)) verdicts.set(name, verdict);
  const error = await verdict;
  if (error instanceof RemoteError) throw error;
}
