import { createHmac, randomUUID } from "node:crypto";
import type { Site } from "./context.ts";
import type { Repository } from "./repository.ts";
import { releaseJson, repoJson, userJson } from "./rest-shapes.ts";

export type WebhookEvent = "release" | "push" | "create" | "repository" | "ping";

/** Describes the repository's newest release or tag. Fields of `extra` replace the payload's. */
export function sendWebhook(
  site: Site,
  url: string,
  secret: string,
  event: WebhookEvent,
  repo: Repository,
  extra: Record<string, unknown> = {},
): Promise<Response> {
  const common = { repository: repoJson(site, repo), sender: userJson(site, repo.owner) };
  const body = JSON.stringify({ ...common, ...eventFields(site, event, repo), ...extra });
  const sign = (algorithm: string) => `${algorithm}=${createHmac(algorithm, secret).update(body).digest("hex")}`;
  const headers = {
    "content-type": "application/json",
    "user-agent": "GitHub-Hookshot/stand-in",
    "x-github-event": event,
    "x-github-delivery": randomUUID(),
    "x-hub-signature": sign("sha1"),
    "x-hub-signature-256": sign("sha256"),
  };
  return fetch(url, { method: "POST", headers, body, redirect: "manual" });
}

function eventFields(site: Site, event: WebhookEvent, repo: Repository): object {
  const tag = repo.tags().at(-1);
  switch (event) {
    case "release": {
      const [release] = repo.releases();
      return { action: "published", release: release && releaseJson(site, repo, release) };
    }
    case "push":
      return {
        ref: tag ? `refs/tags/${tag.name}` : "refs/heads/main",
        before: "0".repeat(40),
        after: tag?.object ?? (tag?.commit ?? repo.head())?.sha,
        created: true,
        deleted: false,
        forced: false,
        commits: [],
        // Push events alone carry these two as Unix times.
        repository: { ...repoJson(site, repo), created_at: repo.createdAt, pushed_at: repo.pushedAt },
      };
    case "create":
      return { ref: tag?.name ?? "main", ref_type: tag ? "tag" : "branch", master_branch: "main", pusher_type: "user" };
    case "repository":
      return { action: "edited", changes: {} };
    case "ping":
      return { zen: "Keep it logically awesome.", hook_id: 1 };
  }
}
