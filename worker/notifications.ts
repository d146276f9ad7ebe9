import { messageOf } from "../registry/domain/errors.ts";
import { MINUTE, SECOND, sleep } from "../registry/domain/time.ts";
import { collect } from "../registry/notify/collect.ts";
import { deliver, upcoming } from "../registry/notify/deliver.ts";
import type { NotifyPorts } from "../registry/notify/notify-ports.ts";
import type { WaitUntil } from "../registry/ports/runtime.ts";
import type { NotifyJob } from "./env.ts";
import { log } from "./log.ts";
import type { Listeners, Storage } from "./storage.ts";

// A message only says where to look. Whatever a lost one leaves undone is found by the next tick.

/** Events that are logged within this time share one message. */
const GATHER_FOR = SECOND / 2;
/** What is due later is left to a tick. */
const LONGEST_DELAY = 5 * MINUTE;

/** Returns what to call after each write to an audit log. `announce` runs a moment later, beside the invocation's work. */
export function announcer(
  announce: (isPrivate: boolean) => Promise<void>,
  waitUntil: WaitUntil,
): Listeners["onLogged"] {
  const gathersUntil = new Map<boolean, number>();
  async function gather(isPrivate: boolean): Promise<void> {
    gathersUntil.set(isPrivate, Date.now() + GATHER_FOR);
    await sleep(GATHER_FOR);
    gathersUntil.delete(isPrivate);
    await announce(isPrivate).catch((error: unknown) => log.warn(`Notifications wait for a tick: ${messageOf(error)}`));
  }
  return (isPrivate) => {
    if (Date.now() >= (gathersUntil.get(isPrivate) ?? 0)) waitUntil(gather(isPrivate));
  };
}

/** Each receiver's turn is a job, so that it has an invocation's limits to itself. */
export async function runNotifyJob(
  ports: NotifyPorts,
  job: NotifyJob,
  send: Storage["send"],
  isPrivate = false,
): Promise<void> {
  // Of several messages about one receiver, only the one that had its turn is followed up.
  if (job.job === "deliver" && !(await deliver(ports, job.receiver))) return;
  if (job.job === "collect" && (await collect(ports, isPrivate ? "private" : "public"))) await send([job]);
  for (const { receiver, wait } of await upcoming(ports)) {
    const isOwn = job.job === "collect" || receiver === job.receiver;
    if (isOwn && wait <= LONGEST_DELAY) await send([{ job: "deliver", receiver }], wait);
  }
}
