import * as z from "zod";
import type { Affiliation, Identity, JobSource } from "../domain/access/trust-rules.ts";
import { badToken } from "./oidc.ts";

// `sub` is not read: on both hosts a project can change its form.

const id = z.union([z.string().min(1), z.number()]).transform(String);
const flag = z.union([z.string(), z.boolean()]).transform((value) => String(value) === "true");

/** https://docs.github.com/actions/reference/security/oidc */
const actionsClaims = z.object({
  repository: z.string(),
  repository_id: id,
  repository_owner_id: id,
  ref: z.string(),
  ref_protected: flag.optional(),
  event_name: z.string().optional(),
});

/** https://docs.gitlab.com/ci/secrets/id_token_authentication/ */
const gitLabClaims = z.object({
  project_path: z.string(),
  project_id: id.optional(),
  job_project_id: id.optional(),
  namespace_path: z.string(),
  namespace_id: id.optional(),
  ref: z.string(),
  ref_type: z.string().optional(),
  ref_path: z.string().optional(),
  ref_protected: flag.optional(),
  pipeline_source: z.string().optional(),
});

type JobFacts = Omit<Identity, "source" | "issuer">;

function actionsJob(claims: z.infer<typeof actionsClaims>): JobFacts {
  const { repository, repository_id, repository_owner_id, ref, event_name = "" } = claims;
  return {
    actor: `actions:${repository}#${repository_id}`,
    affiliations: [
      { kind: "project", name: repository, id: repository_id },
      { kind: "group", name: repository.split("/")[0] ?? "", id: repository_owner_id },
    ],
    ref,
    isRefProtected: claims.ref_protected,
    isProposal: event_name.startsWith("pull_request") || ref.startsWith("refs/pull/"),
  };
}

function gitLabJob(claims: z.infer<typeof gitLabClaims>): JobFacts {
  // In a fork's merge request these two differ, and it is `project_id` that goes with the path.
  const projectId = claims.project_id ?? claims.job_project_id;
  // A group covers its subgroups. The token has an id only for the innermost.
  const groups = claims.namespace_path.split("/").map(
    (_, depth, path): Affiliation => ({
      kind: "group",
      name: path.slice(0, depth + 1).join("/"),
      id: depth === path.length - 1 ? claims.namespace_id : undefined,
    }),
  );
  const ref = claims.ref_path ?? `refs/${claims.ref_type === "tag" ? "tags" : "heads"}/${claims.ref}`;
  // A merge request's child pipeline has a source of its own, and is known only by its ref or its fork.
  const isFromFork = claims.job_project_id !== undefined && claims.job_project_id !== projectId;
  const isForRequest = /^(merge_request|external_pull_request)_event$/.test(claims.pipeline_source ?? "");
  return {
    actor: `gitlab:${claims.project_path}${projectId === undefined ? "" : `#${projectId}`}`,
    affiliations: [{ kind: "project", name: claims.project_path, id: projectId }, ...groups],
    ref,
    isRefProtected: claims.ref_protected,
    isProposal: isForRequest || isFromFork || ref.startsWith("refs/merge-requests/"),
  };
}

const READERS = {
  "github-actions": actionsClaims.transform(actionsJob),
  "gitlab-ci": gitLabClaims.transform(gitLabJob),
};

/** The job that verified claims describe. */
export function jobIdentity(source: JobSource, issuer: string, claims: unknown): Identity {
  const { data } = READERS[source].safeParse(claims);
  if (!data) throw badToken(`The token does not describe a ${source} job. Send the job's own ID token.`);
  return { source, issuer, ...data };
}
