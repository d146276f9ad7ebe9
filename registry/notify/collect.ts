import { EVERYTHING } from "../domain/access/grants.ts";
import { matchesTarget } from "../domain/access/patterns.ts";
import { addressOf } from "../domain/address.ts";
import { clipped } from "../domain/errors.ts";
import { DAY, isoTime } from "../domain/time.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { AuditEvent, AuditLog } from "../ports/audit-log.ts";
import type { LogName, Notification, Receiver } from "../ports/notification-stores.ts";
import { eventsCausedBy, isAboutTheCrawl, type Payload } from "./events.ts";
import type { NotifyPorts } from "./notify-ports.ts";

// Every change is in an audit log, whichever process made it. Its notifications are stored in the same transaction
// that moves the position in that log, so each is stored once.

/** These three are stated in docs/reference/limits.md. */
export const MOST_WAITING = 10_000;
const DETAIL_LENGTH = 2000;
const REFUSAL_IS_NEWS_AFTER = DAY;

const PAGE = 200;
const EARLIER_EVENTS_COMPARED = 50;

type Logged = AuditEvent & { id: number };

/** An event's id, with enough to tell whether the log still has that event. */
interface Mark {
  id: number;
  time?: string;
  digest?: string;
}

function markOf({ hasher }: NotifyPorts, event: Logged | undefined): Mark {
  if (!event) return { id: 0 };
  const { id, time, actor, action, subject, version, detail } = event;
  return { id, time, digest: hasher.sha256(JSON.stringify([id, time, actor, action, subject, version, detail])) };
}

/** The next events, and the last one before them. A log that was lost, or replaced by an older one, is followed by time. */
async function readOn(ports: NotifyPorts, auditLog: AuditLog, mark: Mark): Promise<[Logged | undefined, Logged[]]> {
  if (!mark.time) return [undefined, await auditLog.readFrom(0, PAGE)];
  const [marked, ...events] = await auditLog.readFrom(mark.id, PAGE + 1);
  if (markOf(ports, marked).digest === mark.digest) return [marked, events];
  const [last] = await auditLog.read({ olderThan: isoTime(Date.parse(mark.time) + 1), limit: 1 });
  return [last, await auditLog.readFrom((last?.id ?? 0) + 1, PAGE)];
}

/** A mirrored provider's name has three parts, as a module's has. No client can ask for a namespace with a dot. */
function packageIn(subject: string, upstreams: readonly string[]): Partial<Payload["data"]> | undefined {
  const [first = "", ...rest] = subject.split("/");
  const address = addressOf(subject);
  const isHost = address?.kind !== "provider" && (!address || first.includes(".") || upstreams.includes(first));
  if (!isHost) return { package: subject, namespace: first };
  return addressOf(rest.join("/")) && { package: subject, upstream: first };
}

/** The mirror logs a refused download for each caller who asks for it, and a refused list too. */
async function isNoNews(auditLog: AuditLog, event: Logged): Promise<boolean> {
  const { id, time, action, subject, version } = event;
  if (action !== "download-refused") return false;
  if (!version) return true;
  const earlier = await auditLog.read({ subject, before: id, limit: EARLIER_EVENTS_COMPARED });
  const isRecent = (other: Logged): boolean => Date.parse(time) - Date.parse(other.time) < REFUSAL_IS_NEWS_AFTER;
  return earlier.some((other) => other.action === action && other.version === version && isRecent(other));
}

function payloadsOf(event: AuditEvent, log: LogName, upstreams: readonly string[]): Payload[] {
  const { time: timestamp, actor, action, subject, version: spelling, detail } = event;
  // As clients ask for it, and not as its tag is written. A deprecation's is a constraint.
  const version = (spelling && !action.endsWith("deprecated") && canonicalVersion(spelling)) || spelling;
  // OpenTofu's own releases are logged as versions too, and belong to no package.
  const about = packageIn(subject, upstreams);
  const facts = { version, actor, detail: detail && clipped(detail, DETAIL_LENGTH), private: log === "private" };
  const types = eventsCausedBy(action).filter((type) => about || isAboutTheCrawl(type));
  return types.map((type) => ({ type, timestamp, data: { ...about, ...facts } }));
}

function wants({ events, namespaces }: Receiver, { type, data: { namespace } }: Payload): boolean {
  const covers = (pattern: string): boolean =>
    pattern === EVERYTHING || (namespace !== undefined && matchesTarget(pattern, namespace));
  return (!events || events.includes(type)) && namespaces.some(covers);
}

async function notificationsOf(
  ports: NotifyPorts,
  { log, auditLog }: { log: LogName; auditLog: AuditLog },
  events: readonly Logged[],
  receivers: readonly Receiver[],
): Promise<Notification[]> {
  const news = events.filter(({ action }) => eventsCausedBy(action).length > 0);
  const upstreams = news.length > 0 ? await ports.mirrors.hosts() : [];
  const [notifications, storedAt] = [[] as Notification[], ports.clock.now()];
  for (const event of news) {
    if (await isNoNews(auditLog, event)) continue;
    const { digest } = markOf(ports, event);
    for (const payload of payloadsOf(event, log, upstreams)) {
      const content = JSON.stringify(payload);
      for (const { id: receiver, secret } of receivers.filter((it) => wants(it, payload))) {
        // The same after a restore. The secret hides the event's number, which would tell how much else has happened.
        const id = `msg_${ports.hasher.sha256([secret, log, digest, payload.type].join()).slice(0, 32)}`;
        notifications.push({ receiver, id, content, storedAt });
      }
    }
  }
  return notifications;
}

/** Stores the notifications for the next part of one audit log. Returns whether there may be more. */
export async function collect(ports: NotifyPorts, log: LogName): Promise<boolean> {
  const { partitions, queue, store } = ports;
  const auditLog = (log === "public" ? partitions.public : await partitions.private())?.ports.auditLog;
  if (!auditLog) return false;
  const from = await queue.position(log);
  const [last, events] = await readOn(ports, auditLog, from ? JSON.parse(from) : { id: 0 });
  const moveTo = (event: Logged | undefined): Parameters<typeof queue.add>[0] => ({
    log,
    from,
    to: JSON.stringify(markOf(ports, event)),
  });
  if (events.length === 0 && moveTo(last).to === from) return false;

  // The receivers are read last, so that one that is added meanwhile misses nothing that came after it.
  const [newest] = await auditLog.read({ limit: 1 });
  const receivers = await store.receivers();
  if (receivers.length === 0) {
    await queue.add(moveTo(newest), [], MOST_WAITING);
    return false;
  }
  const notifications = await notificationsOf(ports, { log, auditLog }, events, receivers);
  await queue.add(moveTo(events.at(-1) ?? last), notifications, MOST_WAITING);
  return events.length === PAGE;
}
