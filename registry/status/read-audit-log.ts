import { isoTime } from "../domain/time.ts";
import type { AuditEvent, AuditQuery } from "../ports/audit-log.ts";
import type { MirrorStores } from "../ports/mirror-stores.ts";
import type { Ports } from "../ports/ports.ts";
import { type ChangePorts, settleChanges } from "../tree/logged-change.ts";

/** Each log numbers its own events. Read together, the second log's ids are raised by this, so that an id names one event. */
const SECOND_LOG_IDS = 1_000_000_000;

export type LogPorts = ChangePorts & Pick<Ports, "auditLog" | "isPrivate"> & { mirrors?: MirrorStores };
export type LogQuery = Pick<AuditQuery, "subject" | "before" | "limit">;
export type LoggedEvent = AuditEvent & { id?: number; private?: boolean };

/** Newest first, and each list keeps its order, also where a clock went back. Of equal times, the second list's comes first. */
function merged(first: readonly LoggedEvent[] = [], second: readonly LoggedEvent[] = []): LoggedEvent[] {
  const events: LoggedEvent[] = [];
  let taken = 0;
  for (const event of first) {
    for (let next = second[taken]; next && next.time >= event.time; next = second[++taken]) events.push(next);
    events.push(event);
  }
  return events.concat(second.slice(taken));
}

/** Where each log goes on after the event `before`. In the other log, that is the first event that `merged` puts later. */
async function queriesOf(logs: readonly LogPorts[], { before, ...query }: LogQuery): Promise<AuditQuery[]> {
  if (before === undefined || logs.length === 1) return logs.map(() => ({ ...query, before }));
  const isSecond = before > SECOND_LOG_IDS;
  const own = { ...query, before: isSecond ? before - SECOND_LOG_IDS : before };
  const time = await logs[Number(isSecond)]?.auditLog.earliestTimeFrom(own.before, query.subject);
  const other = { ...query, olderThan: time && (isSecond ? isoTime(Date.parse(time) + 1) : time) };
  return isSecond ? [other, own] : [own, other];
}

async function heldUpEvents(ports: LogPorts, subject: string | undefined): Promise<LoggedEvent[]> {
  return (await settleChanges(ports, { mirrors: ports.mirrors }))
    .flatMap(({ events }) => events)
    .filter((event) => !subject || `${event.subject}/`.startsWith(`${subject}/`))
    .map((event) => ({ ...event, private: ports.isPrivate }))
    .reverse();
}

/**
 * Reads one partition's audit log, or the public and the private one as one, newest first.
 * Events that a full disk holds up in the outbox come first, and have no id yet.
 */
export async function readAuditLog(logs: readonly LogPorts[], query: LogQuery): Promise<LoggedEvent[]> {
  const { subject, before, limit } = query;
  const heldUp = before === undefined ? await Promise.all(logs.map((ports) => heldUpEvents(ports, subject))) : [];
  const queries = await queriesOf(logs, query);
  const logged = await Promise.all(
    logs.map(async ({ auditLog, isPrivate }, position) =>
      (await auditLog.read(queries[position] as AuditQuery)).map((event) => ({
        ...event,
        id: event.id + position * SECOND_LOG_IDS,
        private: isPrivate,
      })),
    ),
  );
  return [...merged(...heldUp), ...merged(...logged)].slice(0, limit);
}
