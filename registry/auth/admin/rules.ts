import { shownGrants } from "../../domain/access/grant-schemas.ts";
import { administers, hasScope, type Principal } from "../../domain/access/grants.ts";
import { describeRule, type RuleFields, type RuleSummary, type TrustRule } from "../../domain/access/trust-rules.ts";
import { RegistryError } from "../../domain/errors.ts";
import { type AccessPorts, accessEvent } from "../access-ports.ts";
import { type Holdings, isRegistryAdmin, makerOf, requireAdminOf } from "./admins.ts";

/** Every request of a job or a person reads them all. */
const MOST_RULES = 2000;

function ruleSummaryOf({ maker, ...rule }: TrustRule): RuleSummary {
  return { ...rule, ...shownGrants(rule.grants), made_by: maker?.actor };
}

export function rulesFor(admin: Principal, { rules, outlastsMaker }: Holdings): RuleSummary[] {
  return rules
    .filter(({ grants }) => administers(admin.grants, grants))
    .map((rule) => ({ ...ruleSummaryOf(rule), outlasts_maker: outlastsMaker(rule) || undefined }));
}

function requireMayAdd(admin: Principal, fields: RuleFields, rules: readonly TrustRule[]): void {
  const { source, issuer, kind, subject_id, grants } = fields;
  requireAdminOf(admin, grants);
  if (isRegistryAdmin(admin)) return;
  // A rule does not expire, so one that named its maker would keep them an admin after they had left.
  if (hasScope(grants, "admin")) {
    throw new RegistryError(
      "forbidden",
      "Only an admin of the whole registry adds a rule with the scope admin. Ask one.",
    );
  }
  // `person block` follows a name to its id, and would reach whoever has that id.
  if (kind === "user" && subject_id !== undefined) {
    throw new RegistryError(
      "forbidden",
      "Only an admin of the whole registry gives a person's id. Leave out --id: it is recorded at their first sign-in.",
    );
  }
  // The registry fetches an issuer's keys, and believes the names that it signs.
  if (issuer !== undefined && !rules.some((rule) => rule.source === source && rule.issuer === issuer)) {
    throw new RegistryError(
      "forbidden",
      "Only an admin of the whole registry adds the first rule for an issuer. Ask one, or leave out --issuer for the default.",
    );
  }
}

/** Adding a rule again changes nothing, so that a script of them can be run twice. */
export async function addRule(ports: AccessPorts, fields: RuleFields, admin: Principal): Promise<RuleSummary> {
  const rules = await ports.store.rules();
  requireMayAdd(admin, fields, rules);
  const same = rules.find(
    (rule) =>
      administers(admin.grants, rule.grants) &&
      describeRule(rule) === describeRule({ ...fields, subject_id: fields.subject_id ?? rule.subject_id }),
  );
  if (same) return ruleSummaryOf(same);
  if (rules.length >= MOST_RULES) {
    throw new RegistryError(
      "too-large",
      `There are ${MOST_RULES} trust rules. Replace some by a rule for their group.`,
    );
  }
  const rule = await ports.store.addRule({ ...fields, maker: await makerOf(ports, admin) }, (id) =>
    accessEvent(ports, admin.actor, "trust-added", `${id}: ${describeRule(fields)}`),
  );
  return ruleSummaryOf(rule);
}

export async function removeRule(ports: AccessPorts, id: number, { actor, grants }: Principal): Promise<void> {
  const rule = (await ports.store.rules()).find((it) => it.id === id && administers(grants, it.grants));
  if (!rule) throw new RegistryError("not-found", "There is no trust rule with that number. `trust list` shows them.");
  await ports.store.removeRule(id, accessEvent(ports, actor, "trust-removed", `${id}: ${describeRule(rule)}`));
}
