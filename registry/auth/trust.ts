import type { Grant } from "../domain/access/grants.ts";
import {
  describeRule,
  grantOf,
  type Identity,
  matchRule,
  ruleSchema,
  type TrustRule,
} from "../domain/access/trust-rules.ts";
import { RegistryError } from "../domain/errors.ts";
import { validInput } from "../http/request-body.ts";
import { type AccessPorts, accessEvent } from "./access-ports.ts";

/** Every request of a job or a person reads them all. */
const MOST_RULES = 2000;

/** Adding a rule again changes nothing, so that a script of them can be run twice. */
export async function addRule(ports: AccessPorts, input: unknown, actor: string): Promise<TrustRule> {
  const fields = validInput(ruleSchema, input, "trust rule");
  const rules = await ports.store.rules();
  const same = rules.find(
    (rule) => describeRule(rule) === describeRule({ ...fields, subject_id: fields.subject_id ?? rule.subject_id }),
  );
  if (same) return same;
  if (rules.length >= MOST_RULES) {
    throw new RegistryError(
      "too-large",
      `There are ${MOST_RULES} trust rules. Replace some by a rule for their group.`,
    );
  }
  return ports.store.addRule(fields, (id) =>
    accessEvent(ports, actor, "trust-added", `${id}: ${describeRule(fields)}`),
  );
}

export async function removeRule(ports: AccessPorts, id: number, actor: string): Promise<void> {
  const rule = (await ports.store.rules()).find((candidate) => candidate.id === id);
  if (!rule) throw new RegistryError("not-found", "There is no trust rule with that number. `trust list` shows them.");
  await ports.store.removeRule(id, accessEvent(ports, actor, "trust-removed", `${id}: ${describeRule(rule)}`));
}

/** What the rules give an identity. A rule learns its subject's id at first use, so a recycled name inherits nothing. */
export async function grantsOf(ports: AccessPorts, rules: readonly TrustRule[], identity: Identity): Promise<Grant[]> {
  const grants: Grant[] = [];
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
    grants.push(grantOf(rule, identity));
  }
  return grants;
}
