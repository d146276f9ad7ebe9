import { LEASE_TIME } from "../crawler/schedule/scheduler.ts";
import { SECOND } from "../registry/domain/time.ts";
import type { ChainJob } from "./env.ts";
import type { Storage } from "./storage.ts";

// Work that outlasts an invocation and must not run twice at once: each link sends the message for the next.

const REST_AFTER_FAILURE = 10 * SECOND;

/** A lease that serves as a flag: the chain was asked for since it last began from the start. */
const wanted = (chain: string): string => `${chain} wanted`;

/** A chain that is running starts over when it ends. One whose invocation died can be started again after `LEASE_TIME`. */
export async function startChain({ ledger, send, ports }: Storage, chain: ChainJob["chain"]): Promise<void> {
  const now = ports.clock.now();
  await ledger.lease(wanted(chain), now, now + LEASE_TIME);
  if (await ledger.lease(chain, now, now + LEASE_TIME))
    await send([{ job: "chain", chain, id: crypto.randomUUID(), from: "" }]);
}

/** `link` returns where the next must go on from, or nothing when the work is done. */
export async function runLink(storage: Storage, job: ChainJob, link: () => Promise<string | undefined>): Promise<void> {
  const { ledger, send } = storage;
  const now = (): number => storage.ports.clock.now();
  // A message that comes twice must not fork the chain.
  if (!(await ledger.lease(job.id, now(), now() + LEASE_TIME))) return;
  if (job.from === "") await ledger.endLease(wanted(job.chain));
  const from = await link().catch(async (error: unknown) => {
    await ledger.endLease(job.chain, now() + REST_AFTER_FAILURE);
    throw error;
  });
  await ledger.endLease(job.chain, from === undefined ? undefined : now() + LEASE_TIME);
  if (from !== undefined) await send([{ ...job, id: crypto.randomUUID(), from }]);
  else if (!(await ledger.lease(wanted(job.chain), now(), 0))) await startChain(storage, job.chain);
}
