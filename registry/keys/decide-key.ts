import { delay } from "es-toolkit";
import { formatAddress } from "../domain/address.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { hasKeyInUse, type KeyFacts, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import { type KeyDecision, readNamespaceFile } from "../domain/namespace-file.ts";
import { impliesDecision } from "../domain/remembered-keys.ts";
import { passed, type Step } from "../domain/steps.ts";
import { isoTime, SECOND } from "../domain/time.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import { editNamespace } from "../tree/edit-tree.ts";
import { keysInForce } from "../tree/keys-in-force.ts";
import { readNamespace, readSettings } from "../tree/read-tree.ts";
import { recoverKeys } from "../tree/recover-tree.ts";
import { applyRevocation } from "./apply-revocation.ts";
import { formatScope, type KeyScope, keyScopeOf, type NamedScope, providersIn } from "./key-scope.ts";
import { planRevocation } from "./plan-revocation.ts";
import type { KeyPorts, Reach } from "./reach.ts";
import { nextReleaseSteps, previewRevocation, type RevocationReport } from "./revocation-report.ts";

export interface KeyDecisionRequest extends NamedScope {
  /** A fingerprint or a 16-digit key id, as gpg prints them. */
  key: string;
  status: KeyDecision["status"];
  reason: string;
  actor: string;
  reach: Reach;
  /** Only reports. */
  dryRun?: boolean;
}

/** A timer may fire a little early by the wall clock. */
const TIMER_SLACK = 10;

function findKey({ files }: OwnerKeys, scope: KeyScope, text: string): KeyFacts {
  const wanted = text.replace(/\s+/g, "").replace(/^0x/i, "").toUpperCase();
  if (!/^([0-9A-F]{16}|[0-9A-F]{40}|[0-9A-F]{64})$/.test(wanted)) {
    throw new RegistryError("invalid-input", `${quoted(text)} names no key. Give its fingerprint or its 16-digit id.`);
  }
  const matches = files
    .filter(({ provider }) => !scope.provider || !provider || provider === scope.provider)
    .flatMap(({ keys }) => keys)
    .filter(({ fingerprint, keyId }) => wanted === fingerprint || wanted === keyId);
  const [key] = matches;
  if (key && matches.every(({ fingerprint }) => fingerprint === key.fingerprint)) return key;
  throw key
    ? new RegistryError("conflict", `Several keys have the id ${wanted}. Give the whole fingerprint.`)
    : new RegistryError("not-found", `Key ${wanted} is not registered for ${formatScope(scope)}. List its keys.`, {
        next: [{ to: "keys", namespace: scope.owner, provider: scope.provider }],
      });
}

async function storeDecision(
  ports: KeyPorts,
  { owner, provider }: KeyScope,
  { fingerprint }: KeyFacts,
  { status, reason, actor }: KeyDecisionRequest,
  effects: readonly AuditEvent[] = [],
): Promise<void> {
  const detail = `${fingerprint}${provider ? ` for ${provider}` : ""}: ${reason}`;
  const decision = { fingerprint, provider, status, reason, utc_time: isoTime(ports.clock.now()) };
  await editNamespace(ports, owner, { actor, action: `key-${status}`, detail, effects }, (file) => {
    if (!readNamespaceFile(file).keys?.some((other) => impliesDecision(other, decision)))
      file.keys = [...(file.keys ?? []), decision];
  });
}

async function retire(
  ports: KeyPorts,
  scope: KeyScope,
  stored: OwnerKeys,
  key: KeyFacts,
  request: KeyDecisionRequest,
): Promise<Step[]> {
  const { fingerprint, keyId } = key;
  const decision = { fingerprint, provider: scope.provider, status: "retired" } as const;
  const earlier = stored.decisions?.find((other) => impliesDecision(other, decision));
  if (earlier) return [passed(earlier.status, `Key ${keyId} is already ${earlier.status}.`)];
  if (!request.dryRun) {
    // Hosts date files to the second. A release from this one must still count as earlier than the retirement.
    await delay(SECOND - (ports.clock.now() % SECOND) + TIMER_SLACK);
    await storeDecision(ports, scope, key, request);
  }
  const after = { ...stored, decisions: [...(stored.decisions ?? []), decision] };
  const providers = await providersIn(ports.tree, scope, (await readSettings(ports.tree)).aliases);
  const keyless = providers.filter(({ name }) => {
    const keyring = keyringFor(after, name);
    return keyring.keys.some((other) => other.fingerprint === fingerprint) && !hasKeyInUse(keyring);
  });
  const effect = `${request.dryRun ? "would sign" : "signs"} nothing new for ${formatScope(scope)}`;
  return [
    passed("retired", `Key ${keyId} ${effect}. What was published with it until now stays valid.`),
    ...nextReleaseSteps(keyless.map(formatAddress)),
  ];
}

/**
 * Retires a key for the named scope, so that it signs nothing new. Or revokes it wherever the caller may, which also
 * withdraws what it signed.
 */
export async function decideKey(ports: KeyPorts, request: KeyDecisionRequest): Promise<RevocationReport> {
  const { aliases } = await readSettings(ports.tree);
  const scope = keyScopeOf(request.namespace, request.provider, aliases);
  await readNamespace(ports.tree, scope.owner);
  if (!request.dryRun) await recoverKeys(ports, scope.owner);
  const stored = await keysInForce(ports, scope.owner);
  const key = findKey(stored, scope, request.key);
  if (request.status === "retired")
    return { steps: await retire(ports, scope, stored, key, request), withdrawn: [], stays_active: [] };

  const reason = `Its signing key ${key.keyId} was revoked: ${request.reason}`;
  const plan = await planRevocation(ports, request.reach, scope, { key, reason, isInKey: false });
  if (request.dryRun) return previewRevocation(plan);
  return applyRevocation(plan, request.actor, ({ tree }, scope, withdrawals) =>
    storeDecision(tree.ports, scope, key, request, withdrawals),
  );
}
