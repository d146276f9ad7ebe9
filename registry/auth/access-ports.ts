import type * as z from "zod";
import { RegistryError } from "../domain/errors.ts";
import { describeFlaws, flawsOf } from "../domain/json-file.ts";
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

export function validInput<T>(schema: z.ZodType<T>, input: unknown, what: string): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new RegistryError("invalid-input", `That is not a valid ${what}: ${describeFlaws(flawsOf(result.error))}.`);
}
