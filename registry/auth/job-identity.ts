import * as z from "zod";
import type { Affiliation, Identity, JobSource } from "../domain/access/trust-rules.ts";
import { badToken } from "./oidc.ts";

// `sub` is not read: on both hosts a project can change its form.

const id = z.union([z.string().min(1), z.number()]).transform(String);
/** Only recorded, so a token is not refused for it. */
const fact = id.pipe(z.string().max(500)).optional().catch(undefined);
const flag = z.union([z.string(), z.boolean()]).transform((value) => String(value) === "true");

/** https://docs.github.com/actions/reference/security/oidc */
const actionsClaims = z.object({
  repository: z.string(),
  repository_id: id,
  repository_owner_id: id,
  ref: z.string(),
  ref_protected: flag.optional(),
  event_name: z.string().optional(),
  sha: fact,
  run_id: fact,
  run_attempt: fact,
  workflow_ref: fact,
  actor: fact,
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
  sha: fact,
  pipeline_id: fact,
  ci_config_ref_uri: fact,
  user_login: fact,
});

type JobFacts = Omit<Identity, "source" | "issuer">;

/** github.com and GHE.com sign on a host of their own, and GitHub Enterprise Server under a path. */
function gitHubBehind(issuer: string): string {
  const { origin, host } = new URL(issuer);
  return host === "token.actions.githubusercontent.com"
    ? "https://github.com"
    : origin.replace("//token.actions.", "//");
}

function actionsJob(claims: z.infer<typeof actionsClaims>, issuer: string): JobFacts {
  const { repository, repository_id, repository_owner_id, ref, event_name = "" } = claims;
  const url = `${gitHubBehind(issuer)}/${repository}`;
  const attempt = claims.run_attempt ? `/attempts/${claims.run_attempt}` : "";
  return {
    provenance: {
      repository: url,
      commit: claims.sha,
      ref,
      pipeline: claims.run_id && `${url}/actions/runs/${claims.run_id}${attempt}`,
      workflow: claims.workflow_ref,
      triggered_by: claims.actor,
    },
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

function gitLabJob(claims: z.infer<typeof gitLabClaims>, issuer: string): JobFacts {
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
  const url = `${issuer}/${claims.project_path}`;
  return {
    provenance: {
      repository: url,
      commit: claims.sha,
      ref,
      pipeline: claims.pipeline_id && `${url}/-/pipelines/${claims.pipeline_id}`,
      workflow: claims.ci_config_ref_uri,
      triggered_by: claims.user_login,
    },
    actor: `gitlab:${claims.project_path}${projectId === undefined ? "" : `#${projectId}`}`,
    affiliations: [{ kind: "project", name: claims.project_path, id: projectId }, ...groups],
    ref,
    isRefProtected: claims.ref_protected,
    isProposal: isForRequest || isFromFork || ref.startsWith("refs/merge-requests/"),
  };
}

/** The job that verified claims describe. */
export function jobIdentity(source: JobSource, issuer: string, claims: unknown): Identity {
  const reader =
    source === "gitlab-ci"
      ? gitLabClaims.transform((read) => gitLabJob(read, issuer))
      : actionsClaims.transform((read) => actionsJob(read, issuer));
  const { data } = reader.safeParse(claims);
  if (!data) throw badToken(`The token does not describe a ${source} job. Send the job's own ID token.`);
  return { source, issuer, ...data };
}
