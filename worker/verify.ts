import { RegistryError } from "../registry/domain/errors.ts";
import type { Upstream } from "../registry/mirror/upstream.ts";
import type { Blobs } from "../registry/ports/blobs.ts";
import type { Partition } from "../registry/ports/partition.ts";
import { collectionsOf, SERVER_FETCHERS } from "../registry/repair/collections.ts";
import { verifyPart, WORK_PER_INVOCATION } from "../registry/repair/verify-in-parts.ts";
import type { ChainJob } from "./env.ts";

/** With an invocation's share, this stays under its limit on subrequests. */
const MOST_LOOKUPS = 5000;

/** One link of the chain that verifies a partition's files, or of the one that looks at known damage again. */
export async function verifyLink(
  partition: Partition,
  upstreams: Upstream[],
  { chain, from }: ChainJob,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { ports } = partition;
  let lookups = 0;
  const sizeOf: Blobs["sizeOf"] = async (sha256) => {
    if (++lookups > MOST_LOOKUPS) throw new RegistryError("too-large", "It has too many files for one invocation.");
    return ports.blobs.sizeOf(sha256);
  };
  const limited = { ...partition, ports: { ...ports, blobs: { ...ports.blobs, sizeOf } } };
  const collections = collectionsOf({ partitions: [limited], upstreams }, SERVER_FETCHERS);
  const { cursor } = await verifyPart(collections, from, {
    repairs: true,
    log: ports.log,
    logsOnlyNews: true,
    onlyKnown: chain === "recheck",
    isSpent: ({ work }) => work >= WORK_PER_INVOCATION || signal.aborted,
  });
  return cursor;
}
