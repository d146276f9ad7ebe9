import type { AccessStore } from "../ports/access-store.ts";
import type { Ports } from "../ports/ports.ts";
import { recordChanges } from "../tree/edit-tree.ts";

export interface AccessPorts extends Pick<Ports, "auditLog" | "clock" | "hasher"> {
  store: AccessStore;
}

/** No namespace can have this name, so no package's history shows these events. */
const SUBJECT = "(access)";

export function recordAccessChange(ports: AccessPorts, actor: string, action: string, detail: string): Promise<void> {
  return recordChanges(ports, actor, SUBJECT, [{ action, detail }]);
}
