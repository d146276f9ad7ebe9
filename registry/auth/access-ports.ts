import type { AccessStore } from "../ports/access-store.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { Ports } from "../ports/ports.ts";
import { eventOf } from "../tree/logged-change.ts";

export interface AccessPorts extends Pick<Ports, "clock" | "hasher"> {
  store: AccessStore;
}

/** No namespace can have this name, so no package's history shows these events. */
const SUBJECT = "(access)";

export function accessEvent(
  { clock }: Pick<Ports, "clock">,
  actor: string,
  action: string,
  detail: string,
): AuditEvent {
  return eventOf(clock, actor, SUBJECT, { action, detail });
}
