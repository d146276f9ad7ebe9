import * as z from "zod";
import { askCrawl, type Crawl, type CrawlAsked, requireRoomToCrawl } from "../crawls/ask-crawl.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { SECOND } from "../domain/time.ts";
import type { VisitPurpose } from "../ports/crawl-tasks.ts";
import type { Partition } from "../ports/partition.ts";
import type { AdminContext } from "./operation.ts";

/** Stated in docs/reference/limits.md. */
const LONGEST_WAIT = 15 * SECOND;

/** The field of a request that starts a crawl. */
export const WAIT = {
  wait: z.boolean().default(true).describe("Whether a server waits up to 15 seconds for the crawl before it answers."),
};

export type StartCrawl = (partition: Partition, asked: Omit<CrawlAsked, "actor">) => Promise<Crawl>;

/** Call it before anything is changed: it refuses a caller with too many open crawls, and the wait counts from now. */
export async function crawlStarter(context: AdminContext, wait = true): Promise<StartCrawl> {
  const { partitions, access, principal, crawlHere: here } = context;
  const until = access.clock.now() + (wait ? LONGEST_WAIT : 0);
  const own = here ? undefined : await partitions.private();
  for (const { ports } of own ? [partitions.public, own] : [partitions.public])
    await requireRoomToCrawl(ports, principal.actor);
  return ({ ports }, asked) => askCrawl(ports, { ...asked, actor: principal.actor }, { here, until });
}

/** A visit to one package, which any admin of its namespace may follow. */
export function visitOf(address: Address, purpose?: VisitPurpose): Omit<CrawlAsked, "actor"> {
  return { targets: [address.namespace], work: { kind: "packages", packages: [formatAddress(address)], purpose } };
}
