import * as z from "zod";
import { checked, listOf } from "./json-file.ts";
import { LIMITS } from "./limits.ts";
import { fingerprint } from "./package-file.ts";

const keyDecision = z.object({
  fingerprint,
  provider: z.string().toLowerCase().optional(),
  status: z.enum(["retired", "revoked"]),
  reason: z.string(),
  utc_time: z.string().optional(),
});

const namespaceFile = z.object({
  owner_id: z.number().int().positive().optional(),
  watch_all: z.boolean().optional(),
  keys: listOf(keyDecision, LIMITS.decisionsPerNamespace).optional(),
});

export type KeyDecision = z.infer<typeof keyDecision>;
export type NamespaceFile = z.infer<typeof namespaceFile>;

/** All or nothing: skipping an invalid entry could undo a revocation. */
export function readNamespaceFile(json: unknown): NamespaceFile {
  return checked(namespaceFile, json);
}
