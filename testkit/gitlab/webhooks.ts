import { createHmac, randomUUID } from "node:crypto";
import type { Project } from "./model.ts";

const NO_COMMIT = "0".repeat(40);

function projectFields({ id, name, url, fullPath }: Project): object {
  return { id, name, web_url: url, git_http_url: `${url}.git`, path_with_namespace: fullPath, default_branch: "main" };
}

function push(project: Project, kind: string, ref: string, after = NO_COMMIT): object {
  const fields = { object_kind: kind, event_name: kind, before: NO_COMMIT, after, ref };
  return { ...fields, project_id: project.id, project: projectFields(project) };
}

/** Each event's `X-Gitlab-Event` and payload. A group's webhook sends the same as a project's. */
export const EVENTS = {
  /** A tag that the project does not have was deleted. */
  tag: (project: Project, tag: string) => ({
    name: "Tag Push Hook",
    payload: push(project, "tag_push", `refs/tags/${tag}`, project.history.tags.get(tag)?.commit.sha),
  }),
  branch: (project: Project) => ({
    name: "Push Hook",
    payload: push(project, "push", "refs/heads/main", project.history.head?.sha),
  }),
  release: (project: Project, tag: string, action = "create") => ({
    name: "Release Hook",
    payload: { id: 1, object_kind: "release", action, tag, name: tag, project: projectFields(project) },
  }),
  /** One for a whole push, however many refs it has. */
  repositoryUpdate: (project: Project, refs: string[]) => ({
    name: "System Hook",
    payload: {
      event_name: "repository_update",
      project_id: project.id,
      project: projectFields(project),
      changes: refs.map((ref) => ({ before: NO_COMMIT, after: project.history.head?.sha, ref })),
      refs,
    },
  }),
  project: ({ id, name, fullPath, visibility }: Project, change: "create" | "destroy" | "rename" | "transfer") => ({
    name: "System Hook",
    payload: {
      event_name: `project_${change}`,
      name,
      path: name,
      path_with_namespace: fullPath,
      project_id: id,
      project_visibility: visibility,
    },
  }),
};

export interface Proof {
  token?: string;
  /** `whsec_` and the key in base64. */
  signingToken?: string;
  sentAt?: number;
}

export function webhookRequest(
  { name, payload }: { name: string; payload: object },
  { token, signingToken, sentAt = Date.now() }: Proof,
): { method: "POST"; headers: Record<string, string>; body: string } {
  const [id, timestamp, body] = [randomUUID(), String(Math.floor(sentAt / 1000)), JSON.stringify(payload)];
  const key = signingToken && Buffer.from(signingToken.replace("whsec_", ""), "base64");
  const signature = key && createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const headers = {
    "content-type": "application/json",
    "x-gitlab-event": name,
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    ...(token !== undefined && { "x-gitlab-token": token }),
    ...(signature && { "webhook-signature": `v1,${signature}` }),
  };
  return { method: "POST", headers, body };
}
