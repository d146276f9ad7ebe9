import { DAY, formatDuration, HOUR, MINUTE, SECOND } from "../domain/time.ts";
import type { Attempt, Receiver, ReceiverHealth, WaitingNotification } from "../ports/notification-stores.ts";
import type { NotifyPorts } from "./notify-ports.ts";
import { type SendFailure, send, TIMEOUT } from "./send.ts";

/** These are stated in docs/operating/notifications.md. */
const KEPT_FOR = 3 * DAY;
const RETRY = { first: 5 * SECOND, factor: 4, longest: HOUR };
const SLACK_REST = { first: 5 * SECOND, longest: 5 * MINUTE, startsOverAfter: MINUTE };
const EVENTS_PER_SLACK_MESSAGE = 2000;

/** One turn stays well within a Worker's queries, and then lets others have theirs. */
const TURN = { requests: 50, milliseconds: 10 * SECOND };
/** After a crash, this long passes before another process takes over. */
const HELD_FOR = TURN.milliseconds + 3 * TIMEOUT;

/** The pause after this many failures. It varies a little, so that what failed together is not tried together. */
function pauseAfter(failures: number, { retryAfter = 0 }: SendFailure): number {
  const pause = Math.min(RETRY.first * RETRY.factor ** (failures - 1), RETRY.longest) * (1 - Math.random() / 10);
  return Math.round(Math.max(pause, Math.min(retryAfter, RETRY.longest)));
}

/** While events keep coming, each message to a channel waits twice as long as the last, and sums up more of them. */
function slackRest({ pausedUntil, succeededAt = 0, failures }: ReceiverHealth, now: number): number {
  if (failures > 0 || now > pausedUntil + SLACK_REST.startsOverAfter) return SLACK_REST.first;
  return Math.min(Math.max(2 * (pausedUntil - succeededAt), SLACK_REST.first), SLACK_REST.longest);
}

/** An outage pauses the receiver, which keeps the order. A notification that it turns down must not hold up the others. */
function attemptOf(
  { format }: Receiver,
  health: ReceiverHealth,
  carried: readonly WaitingNotification[],
  failure: SendFailure | undefined,
  time: number,
): Attempt {
  const attempt = { time, ids: carried.map(({ id }) => id), failure: failure?.message };
  if (!failure) return format === "slack" ? { ...attempt, pausedUntil: time + slackRest(health, time) } : attempt;
  return failure.isRefusal && format === "json"
    ? { ...attempt, retryAt: time + pauseAfter((carried[0]?.refusals ?? 0) + 1, failure) }
    : { ...attempt, pausedUntil: time + pauseAfter(health.failures + 1, failure) };
}

async function takeTurn(ports: NotifyPorts, receiver: Receiver, signal?: AbortSignal): Promise<void> {
  const { queue, clock, log } = ports;
  const [start, name] = [clock.now(), `Receiver ${receiver.id} (${new URL(receiver.url).origin})`];
  const [health] = await queue.health(receiver.id);
  if (!health) return;
  if ((health.oldestAt ?? start) < start - KEPT_FOR) {
    const dropped = await queue.dropStoredBefore(receiver.id, start - KEPT_FOR);
    log.warn(`${name}: notifications that had waited ${formatDuration(KEPT_FOR)} are dropped.`, { dropped });
  }

  for (let requests = 0; requests < TURN.requests && clock.now() < start + TURN.milliseconds; requests++) {
    const carried = await queue.due(
      receiver.id,
      clock.now(),
      receiver.format === "slack" ? EVENTS_PER_SLACK_MESSAGE : 1,
    );
    const [first] = carried;
    if (!first) return;
    const id = carried.length > 1 ? `${first.id}_${carried.length}` : first.id;
    const failure = await send(ports, receiver, { id, payloads: carried.map((it) => JSON.parse(it.content)) }, signal);
    const attempt = attemptOf(receiver, health, carried, failure, clock.now());
    await queue.record(receiver.id, attempt);
    if (failure && health.failures === 0) log.warn(`${name} was not notified, and is tried again: ${failure.message}`);
    health.failures = failure ? health.failures + 1 : 0;
    if (attempt.pausedUntil !== undefined) return;
  }
}

/**
 * Sends some of what is due for one receiver. Returns false if that is paused, or another process is doing so.
 * A request that `signal` ends is made again later.
 */
export async function deliver(ports: NotifyPorts, id: string, signal?: AbortSignal): Promise<boolean> {
  const { queue, store, clock } = ports;
  const until = clock.now() + HELD_FOR;
  if (!(await queue.hold(id, clock.now(), until))) return false;
  try {
    const receiver = (await store.receivers()).find((it) => it.id === id);
    if (receiver) await takeTurn(ports, receiver, signal);
    return true;
  } finally {
    await queue.release(id, until);
  }
}

/** The receivers for which something waits and nobody is sending, each with the milliseconds until it is due. */
export async function upcoming({ queue, clock }: NotifyPorts): Promise<{ receiver: string; wait: number }[]> {
  const [schedule, now] = [await queue.schedule(), clock.now()];
  return schedule
    .filter(({ heldUntil }) => heldUntil <= now)
    .map(({ receiver, dueAt }) => ({ receiver, wait: Math.max(dueAt - now, 0) }));
}
