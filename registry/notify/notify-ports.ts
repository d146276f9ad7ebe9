import type { AccessPorts } from "../auth/access-ports.ts";
import type { Partitions } from "../auth/partitions.ts";
import type { AuditLog } from "../ports/audit-log.ts";
import type { MirrorStores } from "../ports/mirror-stores.ts";
import type { NotificationQueue } from "../ports/notification-stores.ts";
import type { Outbound } from "../ports/outbound.ts";
import type { Log } from "../ports/runtime.ts";

/** The receivers and what waits for them are in the public partition's state, also for private packages. */
export interface NotifyPorts extends AccessPorts {
  queue: NotificationQueue;
  partitions: Pick<Partitions, "public" | "private">;
  mirrors: Pick<MirrorStores, "hosts">;
  outbound: Outbound;
  auditLog: AuditLog;
  log: Log;
  publicUrl?: string;
}
