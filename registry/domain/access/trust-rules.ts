import * as z from "zod";
import type { Provenance } from "../package-schema.ts";
import { WHY } from "../reason.ts";
import { isSafeUrl } from "../urls.ts";
import { GRANT_ANSWER, GRANT_REQUEST, grantsIn } from "./grant-schemas.ts";
import { describeGrant, type Grant, hasScope } from "./grants.ts";
import type { Maker } from "./people.ts";

export const JOB_SOURCES = ["github-actions", "gitlab-ci"] as const;
export const PERSON_SOURCES = ["github", "oidc"] as const;
export const SOURCES = [...JOB_SOURCES, ...PERSON_SOURCES] as const;
export type JobSource = (typeof JOB_SOURCES)[number];
export type PersonSource = (typeof PERSON_SOURCES)[number];
export type Source = (typeof SOURCES)[number];

export const SUBJECT_KINDS = ["project", "group", "user"] as const;

/** Something that a job or person is, or belongs to. A name can be recycled, and an id cannot. */
export interface Affiliation {
  kind: (typeof SUBJECT_KINDS)[number];
  name: string;
  id?: string;
}

/** A job or a person, as an identity provider vouches for them. */
export interface Identity {
  source: Source;
  issuer: string;
  actor: string;
  affiliations: Affiliation[];
  /** In full, as `refs/tags/v1.0.0`. */
  ref?: string;
  isRefProtected?: boolean;
  /** A job for a pull or merge request, which runs code that nobody with access has accepted. */
  isProposal?: boolean;
  /** Where a job runs. */
  provenance?: Omit<Provenance, "publisher">;
}

export function isJobSource(source: Source): source is JobSource {
  return JOB_SOURCES.includes(source as JobSource);
}

/** An OIDC provider's groups are opaque. The code hosts ignore letter case, and people paste their pages' URLs. */
export function canonicalName(source: Source, name: string): string {
  return source === "oidc" ? name : name.toLowerCase().replace(/^https?:\/\/[^/]+\/|^[@/]|(\.git)?\/*$/g, "");
}

export const ANY_REF = "refs/*";

const line = z
  .string()
  .trim()
  .min(1)
  .max(255)
  .regex(/^\P{Cc}*$/u, "write one line of text");

const fields = z.strictObject({
  source: z.enum(SOURCES),
  issuer: line.refine(isSafeUrl, "write an https URL").optional(),
  kind: z.enum(SUBJECT_KINDS),
  name: line,
  subject_id: line.optional(),
  ref: line
    .startsWith("refs/", `write it in full, such as refs/tags/v* or refs/heads/main, or ${ANY_REF} for any`)
    .optional(),
  protected: z.boolean().optional(),
  any_package: z
    .boolean()
    .optional()
    .describe("Lets each of a group's projects publish all of the targets, and not only its own package."),
});

export interface RuleFields extends z.infer<typeof fields> {
  grants: Grant[];
  maker?: Maker;
}

export interface TrustRule extends RuleFields {
  id: number;
}

export const ruleSummarySchema = z.object({ ...fields.shape, id: z.number(), ...GRANT_ANSWER });
export type RuleSummary = z.infer<typeof ruleSummarySchema>;

export function letsGroupPublish({ source, kind, grants }: RuleFields): boolean {
  return isJobSource(source) && kind === "group" && hasScope(grants, "publish");
}

/** Whether it leaves open from which refs its jobs publish or approve. */
export function hasDefaultRefs({ source, grants, ref, protected: isProtected }: RuleFields): boolean {
  return isJobSource(source) && grants.some(({ scope }) => scope !== "read") && ref === undefined && !isProtected;
}

/** What a rule with default refs does only from a release's ref. */
export function describeDefaultRefs({ grants }: RuleFields): string {
  const verbs = [hasScope(grants, "publish") && "publishes", hasScope(grants, "approve") && "approves"];
  return `${verbs.filter(Boolean).join(" and ")} only from tags, protected branches, main and master`;
}

function flawOf(rule: RuleFields): string | undefined {
  const { source, issuer, kind, name, ref, protected: isProtected, grants } = rule;
  if (hasScope(grants, "metrics")) return "the scope metrics is for tokens";
  if (hasScope(grants, "admin") && isJobSource(source)) return "the scope admin is for people and tokens, not for jobs";
  if (rule.any_package && !letsGroupPublish(rule)) return "--any-package applies only to a group whose CI jobs publish";
  if (source !== "oidc" && !/^[\w.-]+(\/[\w.-]+)*$/.test(name)) {
    return "a name is a path such as acme/network, with no wildcard. A group covers all its projects";
  }
  if (!isJobSource(source)) {
    if (kind === "project") return "people are trusted by group or user, not by project";
    return issuer || ref || isProtected ? "an issuer and a ref apply only to CI jobs" : undefined;
  }
  if (kind === "user") return "jobs are trusted by project or group, not by user";
  const depth = name.split("/").length;
  if (kind === "project" && depth < 2) return "a project is written with its group, as acme/network";
  if (source === "gitlab-ci" || depth === (kind === "project" ? 2 : 1)) return undefined;
  return "on GitHub a project is OWNER/REPO, and a group is OWNER";
}

export const ruleSchema = fields
  .extend({ ...GRANT_REQUEST, ...WHY })
  .transform(({ grants, scope, targets, ...rule }, context): RuleFields & { reason?: string } => ({
    ...rule,
    name: canonicalName(rule.source, rule.name),
    issuer: rule.issuer?.replace(/\/+$/, ""),
    grants: grantsIn({ grants, scope, targets }, context),
  }))
  .superRefine((rule, context) => {
    const flaw = flawOf(rule);
    if (flaw) context.addIssue(flaw);
  });

function describeRuleGrant(rule: RuleFields, grant: Grant): string {
  if (grant.scope !== "publish" || !letsGroupPublish(rule)) return describeGrant(grant);
  return `${describeGrant(grant)} (${rule.any_package ? "any package" : "each project its own package"})`;
}

export function describeRule(rule: RuleFields): string {
  const subject = [
    `${rule.source} ${rule.kind} ${rule.name}`,
    rule.subject_id && `(id ${rule.subject_id})`,
    rule.issuer && `at ${rule.issuer}`,
    rule.ref && `on ${rule.ref}`,
    rule.protected && "on protected refs",
  ];
  const grants = rule.grants.map((grant) => describeRuleGrant(rule, grant));
  const refs = hasDefaultRefs(rule) ? [describeDefaultRefs(rule)] : [];
  return `${subject.filter(Boolean).join(" ")} may ${[...grants, ...refs].join("; ")}`;
}
