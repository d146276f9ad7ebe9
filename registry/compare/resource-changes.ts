import type { Found } from "./comparison.ts";
import type { Managed } from "./module-version.ts";
import type { Fate, Kept } from "./moves.ts";
import { withoutPublicHost } from "./requirements.ts";

export const nounOf = ({ call }: Managed): "module-call" | "resource" => (call ? "module-call" : "resource");

export function removal(old: Managed, fate: Fate): Found {
  const kind = `${nounOf(old)}-removed` as const;
  if (fate.kind !== "removed") {
    return { kind, effect: "breaking", details: ["No moved block keeps it, so what it manages is destroyed."] };
  }
  if (fate.destroy === false) {
    return { kind, effect: "review", details: ["A removed block leaves it in place, no longer managed."] };
  }
  const detail = fate.destroy
    ? "A removed block destroys it."
    : "Its removed block lacks destroy = false, so Terraform destroys it. OpenTofu only forgets it.";
  return { kind, effect: "breaking", details: [detail] };
}

export function keysChange(old: Managed, { found, hasKey }: Kept, hasMoved: boolean): Found | undefined {
  if (!found || old.repetition === found.repetition) return undefined;
  const [before = "one instance", after = "one instance"] = [old.repetition, found.repetition];
  const values = { kind: `${nounOf(old)}-keys-changed`, before, after } as const;
  if (hasKey) {
    if (!old.repetition) return undefined;
    return { ...values, effect: "review", details: ["Only the instances that moved blocks name are kept."] };
  }
  // Clients move between no key and [0] by themselves, unless a moved block names the address.
  const isImplied = !hasMoved && before !== "for_each" && after !== "for_each";
  if (isImplied && !old.call) {
    const details = ["Only its instance [0] is kept. Any others are destroyed, and if it had none, one is made."];
    return old.repetition && { ...values, effect: "review", details };
  }
  const detail = isImplied
    ? "No moved block gives the new key, so Terraform destroys what it manages. OpenTofu keeps that."
    : "No moved block gives the new keys, so its instances are destroyed and made again.";
  return { ...values, effect: "breaking", details: [detail] };
}

export function sourceChange({ call: old, folder }: Managed, now: Managed | undefined): Found | undefined {
  if (!old || !now?.call || (folder !== undefined && folder === now.folder)) return undefined;
  const [before, after] = [old, now.call].map(({ source, version }) =>
    [withoutPublicHost(source), version].join(" ").trim(),
  );
  if (before?.replace(/\s/g, "") === after?.replace(/\s/g, "")) return undefined;
  const isLocal = folder !== undefined && now.folder !== undefined;
  const details = isLocal ? [] : ["What changed inside that module is not compared."];
  return { kind: "module-call-source-changed", effect: isLocal ? "safe" : "review", before, after, details };
}
