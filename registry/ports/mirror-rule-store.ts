import type { AuditEvent } from "./audit-log.ts";

/** With `approval` the rule is a host, whose new versions wait for approval. */
export const RULE_EFFECTS = ["allow", "deny", "approval"] as const;

export interface StoredMirrorRule {
  effect: (typeof RULE_EFFECTS)[number];
  /** In its one spelling. */
  rule: string;
  reason?: string;
  addedBy: string;
  addedAt: number;
}

/** A write logs the event that it is given in the same transaction, and only if it changes something. */
export interface MirrorRuleStore {
  /** Oldest first. */
  mirrorRules(): Promise<StoredMirrorRule[]>;
  /** Replaces the same rule if that has another reason. Returns whether anything changed. */
  putMirrorRule(rule: StoredMirrorRule, event?: AuditEvent): Promise<boolean>;
  removeMirrorRule(rule: Pick<StoredMirrorRule, "effect" | "rule">, event?: AuditEvent): Promise<boolean>;
  /** How often an operator has changed a mirrored package. Those are in no index, whose generation would show it. */
  mirrorRevision(): Promise<number>;
  raiseMirrorRevision(): Promise<void>;
}
