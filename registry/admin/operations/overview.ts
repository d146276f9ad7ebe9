import { flatMapAsync, mapAsync } from "es-toolkit";
import * as z from "zod";
import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { requireScope } from "../../auth/permissions.ts";
import { namespaceOf } from "../../domain/access/grants.ts";
import { addressOf, nameOf } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { type UpstreamTotals, upstreamTotals } from "../../mirror/mirror-status.ts";
import { partitionsShown } from "../../status/combined-figures.ts";
import { readAuditLog } from "../../status/read-audit-log.ts";
import { registryStatus } from "../../status/registry-status.ts";
import { packageStatusSchema } from "../../status/status-schema.ts";
import { type WholeStatus, wholeStatus } from "../../status/whole-status.ts";
import { openPackage, packageNameSchema, statusOfPackage } from "../managed-package.ts";
import { type AdminContext, NO_INPUT, operation } from "../operation.ts";

export const MOST_EVENTS = 1000;

const eventSchema = z.object({
  id: z.number().optional().describe("Absent while a full disk keeps it from the log."),
  time: z.string(),
  actor: z.string(),
  action: z.string(),
  subject: z.string(),
  version: z.string().optional(),
  detail: z.string().optional(),
  private: z.boolean().optional(),
});

type ShownStatus = Omit<WholeStatus, "private_totals"> &
  Partial<Pick<WholeStatus, "private_totals">> & {
    /** Their packages are not among the `totals`. Absent if there is none. */
    upstreams?: UpstreamTotals[];
  };

/** A Worker waits only briefly for an index. While the private one is being built, the status has no `private_totals`. */
async function statusOf({ partitions, partition: asked, mirror }: AdminContext): Promise<ShownStatus> {
  const shown = await partitionsShown(partitions, asked);
  const statuses = await flatMapAsync(shown, async (partition) => {
    const { ports } = partition;
    const index = await partition.index().catch((error: unknown) => {
      if (partition === asked || !(error instanceof RegistryError && error.code === "not-ready")) throw error;
    });
    return index ? [{ ports, status: await registryStatus(ports, index) }] : [];
  });
  const status: ShownStatus = await wholeStatus(statuses, (await partitions.privacy.read()).isClosed);
  const upstreams = asked.ports.isPrivate ? [] : await mirror().upstreams(0);
  if (upstreams.length > 0) status.upstreams = await mapAsync(upstreams, upstreamTotals);
  return statuses.length < shown.length ? { ...status, private_totals: undefined } : status;
}

/** An upstream's events have its host in the place of a namespace. */
async function requireMayReadLog({ principal, mirror }: AdminContext, subject: string | undefined): Promise<void> {
  if (isRegistryAdmin(principal)) return;
  const target = subject && (nameOf(subject) ?? addressOf(subject));
  const hosts: string[] = (await mirror().upstreams(0)).map(({ host }) => host);
  if (target && !hosts.includes(namespaceOf(target))) return void requireScope(principal, "admin", target);
  throw new RegistryError(
    "forbidden",
    `${principal.actor} may read only the log of what it administers. Name a namespace or a package as the subject.`,
  );
}

/** What `status` and `log` do. */
export const OVERVIEW_OPERATIONS = {
  registryStatus: operation({
    request: "GET /admin/status",
    summary: "Totals, the last sweep, and what needs attention",
    right: "registry-admin",
    isPartitioned: true,
    input: NO_INPUT,
    output: [
      "As `status --json` prints it.",
      z.looseObject({ closed: z.boolean() }) as z.ZodType as z.ZodType<ShownStatus>,
    ],
    run: statusOf,
  }),
  packageStatus: operation({
    request: "GET /admin/package",
    summary: "A package's versions, and why each is or is not listed",
    right: "reviewer",
    input: z.strictObject({ address: packageNameSchema }),
    output: ["As `status ADDRESS --json` prints it.", packageStatusSchema],
    run: async (context, { address }) => statusOfPackage(await openPackage(context, address, "approve")),
  }),
  auditLog: operation({
    request: "GET /admin/log",
    summary: "Who changed what, newest first. A namespace's admin names it as the subject.",
    right: "admin",
    isPartitioned: true,
    input: z.object({
      subject: z.string().toLowerCase().optional(),
      before: z.coerce.number().int().positive().optional(),
      limit: z.coerce.number().int().min(1).max(MOST_EVENTS).default(50),
    }),
    output: ["As `log` prints them.", z.object({ events: z.array(eventSchema) })],
    async run(context, query) {
      await requireMayReadLog(context, query.subject);
      const { stores: mirrors } = context.mirror();
      const shown = await partitionsShown(context.partitions, context.partition);
      const logs = shown.map(({ ports }) => (ports.isPrivate ? ports : { ...ports, mirrors }));
      return { events: await readAuditLog(logs, query) };
    },
  }),
};
