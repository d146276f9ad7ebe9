import * as z from "zod";
import { checked, type Flaw, listOf, withoutInvalid } from "./json-file.ts";
import { LIMITS } from "./limits.ts";
import { fingerprint } from "./package-schema.ts";
import { respeller } from "./spelling.ts";

const keyDecision = z.object({
  // As gpg prints it, with spaces, or in lower case.
  fingerprint: z
    .string()
    .overwrite((text) => text.replace(/\s/g, "").toUpperCase())
    .pipe(fingerprint),
  provider: z.string().toLowerCase().optional(),
  status: z.enum(["retired", "revoked"]),
  reason: z.string().optional(),
  utc_time: z.string().optional(),
});

/** A group, an organisation or a user other than the namespace's own account on the default source. */
const watchedGroup = z.object({
  host: z.string().toLowerCase(),
  path: z.string().min(1),
  id: z.number().int().positive().optional(),
});

const namespaceFile = z.object({
  owner_id: z.number().int().positive().optional(),
  watch_all: z.boolean().optional(),
  watched_groups: listOf(watchedGroup).optional(),
  needs_approval: z.boolean().optional(),
  keys: listOf(keyDecision, LIMITS.decisionsPerNamespace).optional(),
});

export type KeyDecision = z.infer<typeof keyDecision>;
export type WatchedGroup = z.infer<typeof watchedGroup>;
export type NamespaceFile = z.infer<typeof namespaceFile>;

export const NAMESPACE_FIELDS = Object.keys(namespaceFile.shape);

export const respellNamespace = respeller(namespaceFile);

export function readNamespaceFile(json: unknown): NamespaceFile {
  return checked(namespaceFile, respellNamespace(json));
}

/**
 * What clients depend on, so that a flaw in another field stops no install. The decisions are all or nothing:
 * skipping an invalid entry could undo a revocation.
 */
export function readKeyDecisions(json: unknown): NamespaceFile & { flaws: Flaw[] } {
  const { keys, ...others } = namespaceFile.shape;
  const flaws: Flaw[] = [];
  return { ...checked(namespaceFile, withoutInvalid(respellNamespace(json), others, flaws)), flaws };
}

/** A flaw in another field stops no release. */
export function readNeedsApproval(json: unknown): boolean | undefined {
  return checked(namespaceFile.pick({ needs_approval: true }), respellNamespace(json)).needs_approval;
}
