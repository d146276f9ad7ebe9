// The state also remembers what this registry wrote about keys, so that an older tree ends no revocation or retirement.
// These records are stored beside the versions. Their `version` names a key or a decision.
import type { KeyFacts } from "./keyring.ts";
import type { KeyDecision } from "./namespace-file.ts";
import type { RememberedVersion } from "./remembered.ts";

function keyRecord(path: string, version: string, isWithdrawn: boolean, fields: object): RememberedVersion {
  return { path, version, content: "", isWithdrawn, isDismissed: false, entry: { ...fields, version } };
}

export function nameDecision({ status, fingerprint, provider }: KeyDecision): string {
  return `${fingerprint} is ${status}${provider ? ` for ${provider}` : ""}`;
}

export function rememberDecision(path: string, decision: KeyDecision): RememberedVersion {
  return keyRecord(path, nameDecision(decision), true, { decision });
}

/** Not about a key, but kept in the same file and remembered for the same reason. */
export const APPROVAL_RECORD = "needs_approval";

export function rememberApproval(path: string, isRequired: boolean): RememberedVersion {
  return { ...keyRecord(path, APPROVAL_RECORD, isRequired, {}), isDismissed: !isRequired };
}

export function remembersApproval(remembered: readonly RememberedVersion[]): boolean {
  return remembered.findLast(({ version }) => version === APPROVAL_RECORD)?.isWithdrawn ?? false;
}

/** The remembered decisions that none of these stands for. The records must have their entries. */
export function lostDecisions(
  decisions: readonly KeyDecision[],
  remembered: readonly RememberedVersion[],
): KeyDecision[] {
  return remembered
    .flatMap(({ entry }) => (entry?.decision as KeyDecision | undefined) ?? [])
    .filter((decision) => !decisions.some((other) => impliesDecision(other, decision)));
}

/** Whether the first decision leaves nothing for the second to do. */
export function impliesDecision(a: KeyDecision, b: Pick<KeyDecision, "fingerprint" | "provider" | "status">): boolean {
  return (
    a.fingerprint === b.fingerprint &&
    (a.provider === undefined || a.provider === b.provider) &&
    (a.status === b.status || a.status === "revoked")
  );
}

/** The fingerprints of the key and of its subkeys, as far as this copy revokes them. */
export function revokedParts(key: KeyFacts): string[] {
  return [key, ...key.subkeys].filter(({ revoked }) => revoked).map(({ fingerprint }) => fingerprint);
}

/** A key that is written to a file. Only a copy that revokes something is kept whole. */
export function rememberKey(path: string, key: KeyFacts): RememberedVersion {
  const revokes = revokedParts(key).length > 0;
  return keyRecord(path, key.fingerprint, revokes, revokes ? { key } : {});
}

/** The remembered copies of keys that revoke something. The records must have their entries. */
export function revokingCopies(remembered: readonly RememberedVersion[]): KeyFacts[] {
  return remembered.flatMap(({ entry }) => (entry?.key as KeyFacts | undefined) ?? []);
}
