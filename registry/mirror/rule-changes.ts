import { RegistryError } from "../domain/errors.ts";
import { withReason } from "../domain/reason.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { StoredMirrorRule } from "../ports/mirror-rule-store.ts";
import type { Clock } from "../ports/runtime.ts";
import { eventOf } from "../tree/logged-change.ts";
import type { LivePolicy } from "./live-policy.ts";
import { parseRule } from "./rules.ts";

/** Stated in docs/reference/limits.md. Every pull is compared with each. */
const MOST_RULES = 1000;

/** No namespace can have this name, so no package's history shows these events. */
const SUBJECT = "(mirror)";

type Named = Pick<StoredMirrorRule, "effect" | "rule" | "reason">;

/** A rule that names a host is in that host's history. */
export function ruleEvent(clock: Clock, actor: string, change: "added" | "removed", named: Named): AuditEvent {
  const { effect, rule, reason } = named;
  if (effect === "approval") {
    const action = change === "added" ? "approval-required" : "approval-waived";
    return eventOf(clock, actor, rule, { action, detail: withReason(undefined, reason) });
  }
  const detail = withReason(`${effect} ${rule}`, reason);
  return eventOf(clock, actor, parseRule(rule).host ?? SUBJECT, { action: `mirror-rule-${change}`, detail });
}

/** Adds a rule, or gives it another reason. Returns whether anything changed. */
export async function addRule(policy: LivePolicy, actor: string, named: Named): Promise<boolean> {
  const { store, clock } = policy.ports;
  const others = (await store.mirrorRules()).filter((one) => one.effect !== named.effect || one.rule !== named.rule);
  if (others.length >= MOST_RULES) {
    const remedy = "Remove some, or cover several packages with one `*`.";
    throw new RegistryError("conflict", `There are ${MOST_RULES} mirror rules, which is the most. ${remedy}`);
  }
  const rule = { ...named, addedBy: actor, addedAt: clock.now() };
  const isChanged = await store.putMirrorRule(rule, ruleEvent(clock, actor, "added", named));
  await policy.read();
  return isChanged;
}

/** `reason` says why it is removed. */
export async function removeRule(policy: LivePolicy, actor: string, named: Named): Promise<void> {
  const { store, clock } = policy.ports;
  await store.removeMirrorRule(named, ruleEvent(clock, actor, "removed", named));
  await policy.read();
}
