import { covers, type Grant, type Principal } from "../domain/access/grants.ts";
import { grantsBy, matchRule } from "../domain/access/rule-matching.ts";
import type { Identity, TrustRule } from "../domain/access/trust-rules.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type AccessPorts, accessEvent } from "./access-ports.ts";

/** What the rules give an identity. A rule learns its subject's id at first use, so a recycled name inherits nothing. */
export async function grantsOf(
  ports: AccessPorts,
  rules: readonly TrustRule[],
  identity: Identity,
): Promise<Pick<Principal, "grants" | "mapped">> {
  const grants: Grant[] = [];
  const mapped: Principal["mapped"] = [];
  for (const rule of rules) {
    const match = matchRule(rule, identity);
    if (!match) continue;
    if (match.id !== undefined && rule.subject_id === undefined) {
      const event = accessEvent(
        ports,
        identity.actor,
        "trust-pinned",
        `${rule.id}: ${rule.name} has the id ${match.id}`,
      );
      if ((await ports.store.pinRule(rule.id, match.id, event)) !== match.id) continue;
    }
    const given = grantsBy(rule, identity);
    grants.push(...given.grants);
    if (given.mapped) mapped.push({ grant: given.mapped, ruleId: rule.id });
  }
  return { grants, mapped };
}

/** An actor ends in its project's id, which outlives a change of name. */
const projectIdOf = (actor: string): string | undefined => actor.split("#").at(-1);

/**
 * Two paths can map to one package, as `network` and `terraform-aws-network` do, or those of two groups.
 * The first project to publish it keeps it.
 */
export async function requireOwnPackage(ports: AccessPorts, principal: Principal, target: Address): Promise<void> {
  const { actor, identity, grants, mapped = [] } = principal;
  const covering = grants.filter((grant) => covers(grant, "publish", target));
  const [first, ...others] = mapped.filter(({ grant }) => covering.includes(grant));
  if (!identity || !first || covering.length > 1 + others.length) return;
  const [address, { ruleId }, { issuer }] = [formatAddress(target), first, identity];
  const event = accessEvent(ports, actor, "trust-pinned", `${ruleId}: ${address} belongs to ${actor}`);
  const pin = await ports.store.pinPackage({ address, ruleId, issuer, project: actor }, event);
  if (pin?.issuer === issuer && projectIdOf(pin.project) === projectIdOf(actor)) return;
  throw new RegistryError(
    "forbidden",
    `${actor} may not publish ${address}: another project's path maps to it too, and that one came first. Rename this project, or ask the operator for a rule with --project.`,
  );
}
