import * as z from "zod";
import { isSafeUrl } from "../urls.ts";
import { describeGrant, type Grant, targetsSchema } from "./grants.ts";
import { matchesPattern } from "./patterns.ts";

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
}

export function isJobSource(source: Source): source is JobSource {
  return JOB_SOURCES.includes(source as JobSource);
}

/** An OIDC provider's groups are opaque. The code hosts ignore letter case, and people paste their pages' URLs. */
function canonicalName(source: Source, name: string): string {
  return source === "oidc" ? name : name.toLowerCase().replace(/^https?:\/\/[^/]+\/|^[@/]|(\.git)?\/*$/g, "");
}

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
  ref: line.startsWith("refs/", "write it in full, such as refs/tags/v* or refs/heads/main").optional(),
  protected: z.boolean().optional(),
  scope: z.enum(["read", "publish"]),
  targets: targetsSchema,
});

export type RuleFields = z.infer<typeof fields>;

export const storedRuleSchema = fields.extend({ id: z.number(), targets: z.array(z.string()) });
export type TrustRule = z.infer<typeof storedRuleSchema>;

function flawOf({ source, issuer, kind, name, ref, protected: isProtected }: RuleFields): string | undefined {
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
  .transform((rule) => ({
    ...rule,
    name: canonicalName(rule.source, rule.name),
    issuer: rule.issuer?.replace(/\/+$/, ""),
  }))
  .superRefine((rule, context) => {
    const flaw = flawOf(rule);
    if (flaw) context.addIssue(flaw);
  });

/** Unicode's lower case would turn other letters, such as the Kelvin sign, into ASCII's. */
const asciiLowerCase = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

function isNamedBy(rule: RuleFields, { kind, name, id }: Affiliation): boolean {
  const isAddress = rule.source === "oidc" && kind === "user" && name !== id;
  return isAddress
    ? asciiLowerCase(name) === asciiLowerCase(rule.name)
    : canonicalName(rule.source, name) === rule.name;
}

/** The affiliation by which a rule applies, if it does. The caller has matched the issuer. */
export function matchRule(rule: RuleFields, identity: Identity): Affiliation | undefined {
  if (rule.source !== identity.source || (rule.protected && !identity.isRefProtected)) return undefined;
  if (rule.ref !== undefined && !matchesPattern(rule.ref, identity.ref ?? "")) return undefined;
  // Such a job can carry the ref of the branch that it wants to change.
  if (identity.isProposal && (rule.ref !== undefined || rule.protected)) return undefined;
  return identity.affiliations.find(
    (affiliation) =>
      affiliation.kind === rule.kind &&
      isNamedBy(rule, affiliation) &&
      (affiliation.id === undefined || rule.subject_id === undefined || affiliation.id === rule.subject_id),
  );
}

export function grantOf({ scope, targets }: RuleFields, identity: Identity): Grant {
  return { scope: identity.isProposal ? "read" : scope, targets };
}

export function describeRule(rule: RuleFields): string {
  return [
    `${rule.source} ${rule.kind} ${rule.name}`,
    rule.subject_id && `(id ${rule.subject_id})`,
    rule.issuer && `at ${rule.issuer}`,
    rule.ref && `on ${rule.ref}`,
    rule.protected && "on protected refs",
    `may ${describeGrant(rule)}`,
  ]
    .filter(Boolean)
    .join(" ");
}
