import { withReason } from "../domain/reason.ts";
import type { AccessStore } from "../ports/access-store.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { Ports } from "../ports/ports.ts";
import { eventOf } from "../tree/logged-change.ts";

export interface AccessPorts extends Pick<Ports, "clock" | "hasher"> {
  store: AccessStore;
  /** Why an admin makes the change in hand. It goes into each event. */
  reason?: string;
}

/** No namespace can have this name, so no package's history shows these events. */
const SUBJECT = "(access)";

export function accessEvent(
  { clock, reason }: Pick<AccessPorts, "clock" | "reason">,
  actor: string,
  action: string,
  detail: string,
): AuditEvent {
  return eventOf(clock, actor, SUBJECT, { action, detail: withReason(detail, reason) });
}
