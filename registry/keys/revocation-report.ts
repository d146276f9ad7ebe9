import { formatAddress } from "../domain/address.ts";
import { hasKeyInUse, keyIdOf } from "../domain/keyring.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import type { PackageVersions } from "./judge-survey.ts";
import { formatScope } from "./key-scope.ts";
import { type AffectedProvider, nameIn, type RevocationPlan } from "./plan-revocation.ts";
import { type Attribution, afterRevocation, attributeImported, versionsWithdrawn } from "./withdrawn-versions.ts";

export interface RevocationReport {
  steps: Step[];
  withdrawn: PackageVersions[];
  /** Where the key is still trusted. `NAMESPACE/*` stands for any other provider there. */
  stays_active: string[];
}

const isVisible = ({ tree, address }: AffectedProvider): boolean => tree.maySee(formatAddress(address));
const nameOf = ({ tree, address }: AffectedProvider): string => nameIn(tree, formatAddress(address));

export const providersOf = ({ holders }: RevocationPlan): AffectedProvider[] =>
  holders.flatMap(({ providers }) => providers);

export function nextReleaseSteps(keyless: readonly string[]): Step[] {
  if (keyless.length === 0) return [];
  const remedy = "Register a new one before the next release.";
  return [warning("next release", `That leaves no key that may sign for ${keyless.join(", ")}. ${remedy}`)];
}

function scopeSteps({ revocation: { key, subkeys }, holders, remaining }: RevocationPlan, isDone: boolean): Step[] {
  const name = subkeys ? `Subkey ${subkeys.map(keyIdOf).join(", ")}` : `Key ${key.keyId}`;
  const places = holders.flatMap(({ tree, scopes }) =>
    scopes.map((scope) => (scope.provider ? "" : "all of ") + nameIn(tree, formatScope(scope))),
  );
  const state =
    places.length > 0 ? `${isDone ? "is" : "would be"} revoked for ${places.join(", ")}` : "is already revoked";
  const steps = [passed(isDone ? "revoked" : "to revoke", `${name} ${state}.`)];
  if (remaining.length === 0) return steps;
  const remedy = "Ask their owners, or the operator, to revoke it too.";
  return [...steps, warning("stays active", `It stays active for ${remaining.join(", ")}. ${remedy}`)];
}

/** Tells the caller what a revocation has done or would do, as far as they may be told. */
export async function reportRevocation(
  plan: RevocationPlan,
  { found, unchecked }: Attribution,
  isDone: boolean,
): Promise<RevocationReport> {
  const { revocation } = plan;
  const [steps, providers] = [scopeSteps(plan, isDone), providersOf(plan).filter(isVisible)];
  const [step, verb] = isDone ? ["withdrawn", "Withdrawn"] : ["to withdraw", "Would be withdrawn"];
  const withdrawn: PackageVersions[] = [];
  for (const provider of providers) {
    const [address, versions] = [nameOf(provider), await versionsWithdrawn(provider, revocation, found.get(provider))];
    if (versions.length === 0) continue;
    withdrawn.push({ address, versions });
    const name = provider.tree.ports.isPrivate ? `${address} (private)` : address;
    steps.push(warning(step, `${verb}: ${name} ${versions.join(", ")}.`));
  }
  if (withdrawn.length === 0 && plan.holders.length > 0)
    steps.push(passed(step, "No listed version is known to be signed with it."));
  const count = unchecked.filter(isVisible).length;
  const remedy =
    "Those that the key signed stay listed until they are withdrawn. The next crawl does that, and for a provider that was never crawled the operator's `audit`.";
  if (count > 0) steps.push(warning("imported", `Imported versions not checked: ${count}. ${remedy}`));
  const keyless = providers.filter(
    ({ tree, keyring }) => !tree.upstream && !hasKeyInUse(afterRevocation(keyring, revocation)),
  );
  return { steps: [...steps, ...nextReleaseSteps(keyless.map(nameOf))], withdrawn, stays_active: plan.remaining };
}

/** Changes nothing. */
export async function previewRevocation(plan: RevocationPlan): Promise<RevocationReport> {
  return reportRevocation(plan, await attributeImported(providersOf(plan), plan.revocation), false);
}
