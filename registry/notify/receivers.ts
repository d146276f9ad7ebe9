import { uniq } from "es-toolkit";
import * as z from "zod";
import { accessEvent } from "../auth/access-ports.ts";
import { type Holdings, isRegistryAdmin, makerOf, readHoldings } from "../auth/admin/admins.ts";
import { GRANT_ANSWER, targetsSchema } from "../domain/access/grant-schemas.ts";
import { administers, EVERYTHING, type Principal, targetsOf } from "../domain/access/grants.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { reasonSchema } from "../domain/reason.ts";
import { isoTime, SECOND } from "../domain/time.ts";
import { whyNotPublic } from "../net/public-address.ts";
import type { Receiver, ReceiverHealth } from "../ports/notification-stores.ts";
import { collect } from "./collect.ts";
import { EVENT_NAMES, eventsNamed, FORMATS, type Payload, TEST_EVENT } from "./events.ts";
import type { NotifyPorts } from "./notify-ports.ts";
import { describeReceiver, outlastsMaker, reachOf, receiversOf } from "./reach.ts";
import { send } from "./send.ts";
import { newSigningSecret } from "./signature.ts";

/** These are stated in docs/reference/limits.md. */
const LONGEST_URL = 2000;
const MOST_RECEIVERS = { registry: 100, namespaces: 20 };

const CATCH_UP_WITHIN = 10 * SECOND;

const eventSchema = z.string().transform((text, context) => {
  const names = eventsNamed(text);
  if (names.length === 0) context.addIssue(`there is no event ${quoted(text)}. Choose from ${EVENT_NAMES.join(", ")}`);
  return names;
});

export const receiverRequestSchema = z.strictObject({
  url: z.string().trim().max(LONGEST_URL).describe("Only its origin is ever shown."),
  name: reasonSchema.max(60).optional().describe("Tells receivers with one origin apart."),
  format: z.enum(FORMATS).default("json"),
  events: z
    .array(eventSchema)
    .min(1, "name an event, or leave this out for all")
    .max(100)
    .transform((lists) => uniq(lists.flat()))
    .optional()
    .describe(`Of ${EVENT_NAMES.join(", ")}, or a group such as \`version\`. Default: all.`),
  namespaces: targetsSchema
    .refine((targets) => !targets.some((target) => target.includes("/")), "name namespaces, and no package")
    .optional()
    .describe("In each, * is any text. Default: the whole registry, with its upstreams."),
});

/** A URL that is given in its place is not repeated. */
export const receiverIdSchema = z.string().regex(/^[0-9a-f]{8}$/, "give a receiver's id, as `notify list` shows it");

export const receiverSummarySchema = z.object({
  id: z.string(),
  name: z.string().optional(),
  origin: z.string().describe("The rest of the URL may be a secret."),
  format: z.enum(FORMATS),
  events: z.array(z.string()).optional().describe("Absent for all."),
  namespaces: z.array(z.string()).optional().describe("Absent for the whole registry."),
  created: z.string(),
  made_by: GRANT_ANSWER.made_by,
  outlasts_maker: GRANT_ANSWER.outlasts_maker,
  failing: z.boolean().describe("Whether the last request failed."),
  waiting: z.number(),
  waiting_since: z.string().optional(),
  next_attempt: z.string().optional(),
  dropped: z.number().describe("How many waited too long, or were too many."),
  last_success: z.string().optional(),
  last_failure: z.object({ time: z.string(), message: z.string() }).optional(),
});
export type ReceiverSummary = z.infer<typeof receiverSummarySchema>;

export const newReceiverSchema = receiverSummarySchema.extend({ secret: z.string() });
export const testResultSchema = z.object({ id: z.string(), delivered: z.boolean(), failure: z.string().optional() });

const timeOf = (time: number | undefined): string | undefined => (time === undefined ? undefined : isoTime(time));

function summaryOf(receiver: Receiver, health?: ReceiverHealth, holdings?: Holdings, dueAt?: number): ReceiverSummary {
  const { id, name, url, format, events, namespaces, createdAt, maker } = receiver;
  const { waiting = 0, dropped = 0, failures = 0, oldestAt, succeededAt, failedAt, failure = "" } = health ?? {};
  return {
    id,
    name,
    origin: new URL(url).origin,
    format,
    events,
    namespaces: namespaces.includes(EVERYTHING) ? undefined : namespaces,
    created: isoTime(createdAt),
    made_by: maker?.actor,
    outlasts_maker: (holdings && outlastsMaker(receiver, holdings)) || undefined,
    failing: failures > 0,
    waiting,
    waiting_since: timeOf(oldestAt),
    next_attempt: timeOf(dueAt),
    dropped,
    last_success: timeOf(succeededAt),
    last_failure: failedAt === undefined ? undefined : { time: isoTime(failedAt), message: failure },
  };
}

export async function listReceivers(ports: NotifyPorts, admin: Principal): Promise<ReceiverSummary[]> {
  const receivers = await receiversOf(ports, admin);
  if (receivers.length === 0) return [];
  const { queue, clock } = ports;
  const [health, schedule, holdings] = await Promise.all([queue.health(), queue.schedule(), readHoldings(ports)]);
  return receivers.map((receiver) => {
    const isOwn = (row: { receiver: string }): boolean => row.receiver === receiver.id;
    const next = schedule.find(isOwn);
    return summaryOf(receiver, health.find(isOwn), holdings, next && Math.max(next.dueAt, clock.now()));
  });
}

/** No message repeats more of the URL than its host. */
function checkedUrl(text: string, mayBeInternal: boolean): URL {
  const invalid = (message: string): RegistryError => new RegistryError("invalid-input", message);
  const url = URL.canParse(text) && !/\s/.test(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw invalid("That is not a URL. Give one that starts with https://.");
  if (url.username || url.password)
    throw invalid("A receiver's URL takes no user or password. Have it verify the signature instead.");
  const flaw = whyNotPublic(url);
  const isInternal = whyNotPublic(new URL(`https://${url.host}`)) !== undefined;
  if (!flaw || (isInternal && mayBeInternal)) return url;
  if (!isInternal) throw invalid(`${url.host} is outside this network, so its URL must start with https://.`);
  throw new RegistryError(
    "forbidden",
    `${url.host} ${flaw}, which only an admin of the whole registry may name. Give a public https URL, or ask one.`,
  );
}

/** What has happened so far goes to the receivers that there are, and so not to a new one. */
async function catchUp(ports: NotifyPorts): Promise<void> {
  const end = ports.clock.now() + CATCH_UP_WITHIN;
  for (const log of ["public", "private"] as const) {
    while (await collect(ports, log))
      if (ports.clock.now() > end)
        throw new RegistryError("not-ready", "Earlier events are still being read, so nothing was added. Try again.");
  }
}

export async function addReceiver(
  ports: NotifyPorts,
  { url, namespaces = [EVERYTHING], ...request }: z.output<typeof receiverRequestSchema>,
  admin: Principal,
): Promise<z.infer<typeof newReceiverSchema>> {
  if (!administers(admin.grants, reachOf({ namespaces }))) {
    const own = targetsOf(admin.grants, "admin").join(", ");
    throw new RegistryError(
      "forbidden",
      `${admin.actor} is an admin only of ${own}. Limit the receiver to those, with --namespace.`,
    );
  }
  const isUnlimited = isRegistryAdmin(admin);
  const { href } = checkedUrl(url, isUnlimited);
  const most = isUnlimited ? MOST_RECEIVERS.registry : MOST_RECEIVERS.namespaces;
  if ((await receiversOf(ports, admin)).length >= most)
    throw new RegistryError("conflict", `There are ${most} receivers already. Remove one with \`notify remove\`.`);

  await catchUp(ports);
  const receiver: Receiver = {
    ...request,
    id: crypto.randomUUID().slice(0, 8),
    url: href,
    secret: newSigningSecret(),
    namespaces,
    isPublicOnly: !isUnlimited,
    maker: await makerOf(ports, admin),
    createdAt: ports.clock.now(),
  };
  await ports.store.addReceiver(
    receiver,
    accessEvent(ports, admin.actor, "receiver-added", describeReceiver(receiver)),
  );
  return { ...summaryOf(receiver), secret: receiver.secret };
}

/** One outside the admin's namespaces is answered as a missing one is. */
async function requireReceiver(ports: NotifyPorts, id: string, admin: Principal): Promise<Receiver> {
  const receiver = (await receiversOf(ports, admin)).find((it) => it.id === id);
  if (receiver) return receiver;
  throw new RegistryError("not-found", `There is no receiver ${id}. \`notify list\` shows those that there are.`);
}

export async function removeReceiver(ports: NotifyPorts, id: string, admin: Principal): Promise<void> {
  const detail = describeReceiver(await requireReceiver(ports, id, admin));
  await ports.store.removeReceiver(id, accessEvent(ports, admin.actor, "receiver-removed", detail));
}

/** Sends one message now, and does not repeat it. If it arrives, what has waited out an outage follows. */
export async function testReceiver(
  ports: NotifyPorts,
  id: string,
  admin: Principal,
): Promise<z.infer<typeof testResultSchema>> {
  const { queue, clock } = ports;
  const receiver = await requireReceiver(ports, id, admin);
  const payload: Payload = {
    type: TEST_EVENT,
    timestamp: isoTime(clock.now()),
    data: { actor: admin.actor, private: false },
  };
  const message = { id: `msg_${crypto.randomUUID().replaceAll("-", "")}`, payloads: [payload] };
  const failure = (await send(ports, receiver, message))?.message;
  await queue.record(id, { time: clock.now(), ids: [], failure, pausedUntil: failure ? undefined : 0 });
  // On a Worker, logging is also what starts the sending.
  await ports.auditLog.append([accessEvent(ports, admin.actor, "receiver-tested", describeReceiver(receiver))]);
  return { id, delivered: !failure, failure };
}
