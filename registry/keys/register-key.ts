import type { Key } from "openpgp";
import type { ProviderAddress } from "../domain/address.ts";
import { type KeyFacts, keyIdOf, keyringFor, keyringOf, type OwnerKeys } from "../domain/keyring.ts";
import { requireKeySize } from "../domain/pgp/public-keys.ts";
import { revokedParts } from "../domain/remembered-keys.ts";
import { failed, hasFailed, type Step, warning } from "../domain/steps.ts";
import { rememberedRevocations } from "../tree/key-losses.ts";
import { keysInForce } from "../tree/keys-in-force.ts";
import { readNamespace, readSettings } from "../tree/read-tree.ts";
import { recoverKeys } from "../tree/recover-tree.ts";
import { applyKeys } from "./apply-keys.ts";
import { applyRevocation } from "./apply-revocation.ts";
import { inspectKey, readSubmittedKeys } from "./inspect-key.ts";
import {
  type BlockedProvider,
  blockedBy,
  nextReleaseStep,
  type PackageVersions,
  releasesStep,
  verifiedBy,
} from "./judge-survey.ts";
import { type KeyScope, keyScopeOf, type NamedScope, providersIn } from "./key-scope.ts";
import { planRevocation, type Revocation, type RevocationPlan } from "./plan-revocation.ts";
import type { KeyPorts, Reach } from "./reach.ts";
import { previewRevocation, type RevocationReport } from "./revocation-report.ts";
import {
  copiesOf,
  lostSigners,
  protectImported,
  type Registrant,
  storeKey,
  storeRevokingCopy,
  withStoredCopies,
} from "./store-key.ts";
import { surveyReleases } from "./survey-releases.ts";

/** Stated in docs/reference/limits.md. Every crawl of a provider reads all of its owner's keys. */
const KEYS_PER_SCOPE = 50;

export interface KeyRequest extends NamedScope, Registrant {
  bytes: Uint8Array;
  reach: Reach;
  /** A new key that verifies no release is not stored. */
  needsConfirmation?: boolean;
  /** Nor is a copy that revokes something. */
  asksBeforeRevoking?: boolean;
  /** Only reports. */
  dryRun?: boolean;
}

/** `inconclusive`: a code host failed, and nothing that it did give shows whether the key is the right one. */
export const KEY_OUTCOMES = ["registered", "refused", "unconfirmed", "checked", "inconclusive"] as const;

export interface KeyReport extends RevocationReport {
  outcome: (typeof KEY_OUTCOMES)[number];
  /** The public keys that were read. */
  keys: KeyFacts[];
  verifies: PackageVersions[];
  blocks: BlockedProvider[];
  /** What is listed as signed now, and was not before. */
  listed: PackageVersions[];
  /** Whether a copy revokes a key or subkey that is still trusted. */
  revokes: boolean;
}

/** What this copy of a key revokes. */
function revocationIn(key: KeyFacts): Revocation | undefined {
  if (key.revoked) return { key, reason: `Its signing key ${key.keyId} was revoked.`, isInKey: true };
  const subkeys = revokedParts(key);
  if (subkeys.length === 0) return undefined;
  return {
    key,
    subkeys,
    reason: `Its signing subkey was revoked (${subkeys.map(keyIdOf).join(", ")}).`,
    isInKey: true,
  };
}

/** The subkeys that this copy revokes, and the stored ones do not yet. */
function newlyRevokedSubkeys(key: KeyFacts, copies: readonly KeyFacts[]): string[] {
  const inUse = copies.flatMap(({ subkeys }) => subkeys).filter(({ revoked }) => !revoked);
  return revokedParts(key).filter((part) => inUse.some(({ fingerprint }) => fingerprint === part));
}

/** Leaves out a revocation that is known everywhere, as that of an old subkey is when its key is renewed. */
async function plansFor(ports: KeyPorts, reach: Reach, scope: KeyScope, keys: KeyFacts[]): Promise<RevocationPlan[]> {
  const plans: RevocationPlan[] = [];
  for (const revocation of keys.flatMap((key) => revocationIn(key) ?? []))
    plans.push(await planRevocation(ports, reach, scope, revocation));
  return plans.filter(({ holders, remaining }) => holders.length + remaining.length > 0);
}

function addRevocation(report: KeyReport, { steps, withdrawn, stays_active }: RevocationReport): void {
  report.steps.push(...steps);
  report.withdrawn.push(...withdrawn);
  report.stays_active.push(...stays_active);
}

async function judgeKey(
  key: Key,
  facts: KeyFacts,
  stored: OwnerKeys,
  remembered: readonly KeyFacts[],
  scope: KeyScope,
  now: number,
): Promise<Step[]> {
  const copies = copiesOf(stored, facts);
  if (facts.revoked && copies.length > 0) {
    return [warning("not revoked", `This copy of key ${facts.keyId} is revoked. Storing it withdraws what it signed.`)];
  }
  const decisions = (stored.decisions ?? []).filter(
    ({ fingerprint, provider }) => fingerprint === facts.fingerprint && (!provider || provider === scope.provider),
  );
  // An older copy never undoes a revocation.
  const revoked =
    [facts, ...copies, ...remembered].some((copy) => copy.revoked && copy.fingerprint === facts.fingerprint) ||
    decisions.some(({ status }) => status === "revoked");
  const steps = await inspectKey(key, { ...facts, revoked }, now);
  if (revoked) return steps;
  if (decisions.length > 0) steps.push(warning("retired", `Key ${facts.keyId} stays retired, and signs nothing new.`));
  const subkeys = newlyRevokedSubkeys(facts, copies).map(keyIdOf);
  if (subkeys.length === 0) return steps;
  // The revocation must be stored even when it leaves the key with nothing that can sign.
  return [
    warning("not revoked", `This copy revokes subkey ${subkeys.join(", ")}. Storing it withdraws what that signed.`),
    ...steps.slice(1).map((step) => (step.outcome === "failed" ? warning(step.name, step.detail) : step)),
  ];
}

/**
 * Checks every key in a file or a paste, by itself and against real releases, and stores them all or none.
 * Without a `host`, only what the tree records about releases is used.
 */
export async function registerKey(ports: KeyPorts, request: KeyRequest): Promise<KeyReport> {
  const { tree, host, crawlStore } = ports;
  const { actor } = request;
  const { steps, keys } = await readSubmittedKeys(request.bytes);
  const all = keys.map(({ facts }) => facts);
  const lists = { verifies: [], blocks: [], listed: [], withdrawn: [], stays_active: [] };
  const report: KeyReport = { outcome: "refused", steps, keys: all, revokes: false, ...lists };
  if (hasFailed(steps)) return report;

  const { aliases } = await readSettings(tree);
  const scope = keyScopeOf(request.namespace, request.provider, aliases);
  // An unreadable namespace file makes all of its keys unusable, so a new key would withdraw versions.
  await readNamespace(tree, scope.owner);
  const stored = await keysInForce(ports, scope.owner);
  const remembered = await rememberedRevocations(ports, scope.owner);
  for (const { key, facts } of keys) {
    steps.push(...(await judgeKey(key, facts, stored, remembered, scope, ports.clock.now())));
    steps.push(...(await lostSigners(stored, facts)));
  }
  const usable = all.filter(({ revoked }) => !revoked);
  const applying = keyringFor(stored, scope.provider).keys;
  const fresh = usable.filter((key) => !applying.some(({ fingerprint }) => fingerprint === key.fingerprint));
  const registered = stored.files.filter(({ provider }) => provider === scope.provider).length;
  if (fresh.length > 0 && registered + fresh.length > KEYS_PER_SCOPE) {
    const remedy = "Renew one instead, or ask the operator to delete the files of those that signed nothing.";
    steps.push(failed("stored", `At most ${KEYS_PER_SCOPE} keys can be registered here. ${remedy}`));
  }
  if (!request.dryRun) await recoverKeys(ports, scope.owner);
  if (hasFailed(steps)) return report;

  const providers = await providersIn(tree, scope, aliases);
  let [isOffline, isUnproven, isInconclusive] = [false, false, false];
  if (usable.length > 0) {
    const unlisted: ProviderAddress[] = scope.provider
      ? [{ kind: "provider", namespace: scope.owner, name: scope.provider }]
      : [];
    const survey = await surveyReleases(ports, providers.length > 0 ? providers : unlisted, keyringOf(usable).keys);
    report.verifies = verifiedBy(survey, usable);
    report.blocks = blockedBy(survey, stored, usable);
    steps.push(
      ...usable.map((key) => releasesStep(survey, stored, key)),
      nextReleaseStep(survey, stored, report.blocks),
    );
    isOffline =
      survey.problem !== undefined && !survey.providers.some(({ releases }) => releases.some(({ files }) => files));
    isUnproven = fresh.some((key) => verifiedBy(survey, [key]).length === 0);
    isInconclusive = isUnproven && survey.problem !== undefined;
  }
  if (isInconclusive && (request.needsConfirmation || request.dryRun)) return { ...report, outcome: "inconclusive" };
  const plans = await plansFor(ports, request.reach, scope, all);
  report.revokes = plans.some(({ holders }) => holders.length > 0);
  const waits = (request.needsConfirmation && isUnproven) || (request.asksBeforeRevoking && report.revokes);
  if (request.dryRun || waits) {
    for (const plan of plans) addRevocation(report, await previewRevocation(plan));
    return { ...report, outcome: request.dryRun ? "checked" : "unconfirmed" };
  }

  // The code host took its time, and the keys may have changed meanwhile.
  const current = await keysInForce(ports, scope.owner);
  const merged = await Promise.all(all.map((facts) => withStoredCopies(current, facts)));
  for (const { facts } of merged) requireKeySize(facts.armor.length);
  if (usable.length > 0)
    steps.push(await protectImported(ports, await providersIn(tree, scope, aliases), current, actor));
  for (const key of merged) {
    const plan = plans.find(({ revocation }) => revocation.key.fingerprint === key.facts.fingerprint);
    const isNamed = plan?.holders.some((holder) => holder.isNamed);
    if (!isNamed) steps.push(await storeKey(ports, scope, current, key, request, []));
    if (!plan) continue;
    const revoked = await applyRevocation(plan, actor, async ({ tree, owner, isNamed }, _, withdrawals) => {
      if (isNamed) steps.push(await storeKey(ports, scope, current, key, request, withdrawals));
      else await storeRevokingCopy(tree.ports, owner, key, request, withdrawals);
    });
    addRevocation(report, revoked);
  }
  if (host && crawlStore && usable.length > 0 && !isOffline) {
    const applied = await applyKeys({ ...ports, host, crawlStore }, providers, report.verifies, actor);
    report.listed = applied.listed;
    steps.push(...applied.steps);
  }
  return { ...report, outcome: "registered" };
}
