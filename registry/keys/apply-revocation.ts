import { difference, partition } from "es-toolkit";
import { formatAddress } from "../domain/address.ts";
import { messageOf } from "../domain/errors.ts";
import type { PackageChange } from "../domain/package-edit.ts";
import { failed, type Step, warning } from "../domain/steps.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import { editPackage } from "../tree/edit-tree.ts";
import { eventOf } from "../tree/logged-change.ts";
import { recoverKeys } from "../tree/recover-tree.ts";
import { requestCrawl } from "../tree/request-crawl.ts";
import { formatScope, type KeyScope } from "./key-scope.ts";
import { type AffectedProvider, type Holder, nameIn, type Revocation, type RevocationPlan } from "./plan-revocation.ts";
import { providersOf, type RevocationReport, reportRevocation } from "./revocation-report.ts";
import { type Attribution, attributeImported, versionsWithdrawn } from "./withdrawn-versions.ts";

/** Stores the revocation for one scope, together with the events of what it withdraws. */
export type StoreRevocation = (holder: Holder, scope: KeyScope, withdrawals: AuditEvent[]) => Promise<unknown>;

function withdrawalOf(version: string, { reason }: Revocation): PackageChange {
  return { action: "version-withdrawn", version, detail: reason };
}

async function withdrawalEvents(
  providers: readonly AffectedProvider[],
  revocation: Revocation,
  actor: string,
): Promise<AuditEvent[]> {
  const events: AuditEvent[] = [];
  for (const provider of providers) {
    const [{ clock }, name] = [provider.tree.ports, formatAddress(provider.address)];
    for (const version of await versionsWithdrawn(provider, revocation))
      events.push(eventOf(clock, actor, name, withdrawalOf(version, revocation)));
  }
  return events;
}

async function revokeFor(holder: Holder, revocation: Revocation, actor: string, store: StoreRevocation): Promise<void> {
  await recoverKeys(holder.tree.ports, holder.owner);
  for (const scope of holder.scopes) {
    const providers = holder.providers.filter(({ address }) => !scope.provider || address.name === scope.provider);
    const [own, others] = partition(providers, ({ tree }) => tree === holder.tree);
    await store(holder, scope, await withdrawalEvents(own, revocation, actor));
    // The public log must not name a private provider.
    await others[0]?.tree.ports.auditLog.append(await withdrawalEvents(others, revocation, actor));
  }
}

async function recordSigners({ found, unchecked }: Attribution, revocation: Revocation, actor: string): Promise<void> {
  for (const [provider, signers] of found) {
    const logged = await versionsWithdrawn(provider, revocation);
    const versions = difference(await versionsWithdrawn(provider, revocation, signers), logged);
    await editPackage(provider.tree.ports, provider.address, { actor }, (edit) => {
      for (const [version, fields] of signers) edit.amendVersion(version, fields);
      for (const version of versions) edit.record(withdrawalOf(version, revocation));
    });
  }
  for (const { tree, address } of new Set(unchecked)) {
    const { crawlStore } = tree.ports;
    if (crawlStore) await requestCrawl({ ...tree.ports, crawlStore }, address);
  }
}

/** Revokes a key wherever the plan says. A failure for the named owner throws, and one for another stops no other. */
export async function applyRevocation(
  plan: RevocationPlan,
  actor: string,
  store: StoreRevocation,
): Promise<RevocationReport> {
  const { revocation } = plan;
  const done: RevocationPlan = { revocation, holders: [], remaining: [...plan.remaining] };
  const problems: Step[] = [];
  for (const holder of plan.holders) {
    try {
      await revokeFor(holder, revocation, actor, store);
      done.holders.push(holder);
    } catch (error) {
      if (holder.isNamed) throw error;
      const name = nameIn(holder.tree, formatScope({ owner: holder.owner }));
      done.remaining.push(`${name}/*`);
      problems.push(failed("stored", `It could not be revoked for ${name}. ${messageOf(error)} Then revoke it again.`));
    }
  }
  // Only now, so that a slow host does not delay the revocation.
  let attribution: Attribution = { found: new Map(), unchecked: [] };
  try {
    const lookedUp = await attributeImported(providersOf(done), revocation);
    await recordSigners(lookedUp, revocation, actor);
    attribution = lookedUp;
  } catch (error) {
    done.holders[0]?.tree.ports.log.error(`Imported versions could not be checked: ${messageOf(error)}`);
    const remedy = "Ask the operator to run `audit`.";
    problems.push(warning("imported", `The key is revoked, but imported versions could not be checked. ${remedy}`));
  }
  const report = await reportRevocation(done, attribution, true);
  return { ...report, steps: [...report.steps, ...problems] };
}
