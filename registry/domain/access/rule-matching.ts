import type { Grant } from "./grants.ts";
import { ownTargets } from "./own-package.ts";
import { matchesPattern } from "./patterns.ts";
import { asciiLowerCase } from "./people.ts";
import {
  type Affiliation,
  canonicalName,
  hasDefaultRefs,
  type Identity,
  letsGroupPublish,
  type RuleFields,
} from "./trust-rules.ts";

/** Neither GitHub's token nor GitLab's says which branch is the default one. */
const RELEASE_REFS = ["refs/tags/*", "refs/heads/main", "refs/heads/master"];

function isNamedBy(rule: RuleFields, { kind, name, id }: Affiliation): boolean {
  const isAddress = rule.source === "oidc" && kind === "user" && name !== id;
  return isAddress
    ? asciiLowerCase(name) === asciiLowerCase(rule.name)
    : canonicalName(rule.source, name) === rule.name;
}

/** The affiliation by which a rule applies, if it does. The caller has matched the issuer. */
export function matchRule(rule: RuleFields, identity: Identity): Affiliation | undefined {
  const { ref } = rule;
  if (rule.source !== identity.source || (rule.protected && !identity.isRefProtected)) return undefined;
  if (ref !== undefined && !matchesPattern(ref, identity.ref ?? "")) return undefined;
  // Such a job can carry the ref of the branch that it wants to change.
  if (identity.isProposal && (ref !== undefined || rule.protected)) return undefined;
  return identity.affiliations.find(
    (affiliation) =>
      affiliation.kind === rule.kind &&
      isNamedBy(rule, affiliation) &&
      (affiliation.id === undefined || rule.subject_id === undefined || affiliation.id === rule.subject_id),
  );
}

export function isReleaseRef({ ref = "", isRefProtected = false }: Identity): boolean {
  return isRefProtected || RELEASE_REFS.some((pattern) => matchesPattern(pattern, ref));
}

/** What a rule that matches gives. `mapped` is the last of `grants`, if the job may publish only its own package. */
export function grantsBy(rule: RuleFields, identity: Identity): { grants: Grant[]; mapped?: Grant } {
  const onlyReads = identity.isProposal || (hasDefaultRefs(rule) && !isReleaseRef(identity));
  if (!onlyReads && (rule.any_package || !letsGroupPublish(rule))) return { grants: rule.grants };
  const grants = rule.grants.map(
    ({ scope, targets }): Grant => ({ scope: onlyReads || scope === "publish" ? "read" : scope, targets }),
  );
  const project = identity.affiliations.find(({ kind }) => kind === "project")?.name ?? "";
  const published = rule.grants.flatMap(({ scope, targets }) => (scope === "publish" ? targets : []));
  const mapped: Grant = { scope: "publish", targets: onlyReads ? [] : ownTargets(project, rule.name, published) };
  return mapped.targets.length > 0 ? { grants: [...grants, mapped], mapped } : { grants };
}
