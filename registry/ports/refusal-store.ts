import type { AuditEvent } from "./audit-log.ts";

/**
 * A rule kept it out, it lacks approval, it failed the gate, or its upstream failed. With `list`, a rule left versions
 * out of a list, and the caller may have wanted another.
 */
export const REFUSAL_CAUSES = ["rule", "approval", "gate", "upstream", "list"] as const;
export type RefusalCause = (typeof REFUSAL_CAUSES)[number];

/** One caller's attempts at one thing from an upstream, on one day. */
export interface RefusedPull {
  /** `HOST/ADDRESS` */
  subject: string;
  /** Empty for the whole package. */
  version: string;
  /** As the audit log names them, or empty. */
  caller: string;
  cause: RefusalCause;
  reason: string;
  firstAt: number;
  lastAt: number;
}

export interface RefusalLimits {
  /** New records in a day, for one caller and cause. */
  each: number;
  all: number;
  /** Records from before then are dropped. */
  keptSince: number;
}

export interface RefusalStore {
  /** Returns whether it was new that day and within the limits. Only then is the event logged. */
  note(refusal: Omit<RefusedPull, "firstAt">, limits: RefusalLimits, event?: AuditEvent): Promise<boolean>;
  /** An upstream's, newest first. */
  recent(host: string, causes: readonly RefusalCause[], since: number, limit: number): Promise<RefusedPull[]>;
}
