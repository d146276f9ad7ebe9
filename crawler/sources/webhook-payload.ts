import * as z from "zod";
import { type Bytes, encodeText, textIn } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { repositoryWithPath } from "../../registry/domain/repository.ts";
import { jsonIn } from "./exchange.ts";
import type { RepositoryEvent } from "./source.ts";

// The events of a webhook, as GitHub sends them and Gitea has copied them.

const EVENTS = ["release", "create", "delete", "push", "repository", "public"];

const payloadSchema = z.object({
  action: z.string().optional(),
  ref: z.string().optional(),
  ref_type: z.string().optional(),
  deleted: z.boolean().optional(),
  after: z.string().optional(),
  release: z.object({ tag_name: z.string() }).optional(),
  repository: z.object({ id: z.number().optional(), full_name: z.string() }),
});

type Payload = z.infer<typeof payloadSchema>;

/** A webhook's content type is JSON, or a form with the JSON in it. */
export function payloadIn(body: Bytes): Bytes {
  const text = textIn(body) ?? "";
  return text.startsWith("payload=") ? encodeText(new URLSearchParams(text).get("payload") ?? "") : body;
}

function isAboutBranch(event: string, payload: Payload): boolean {
  return event === "push" ? !payload.ref?.startsWith("refs/tags/") : payload.ref_type === "branch";
}

function announcedTag(event: string, payload: Payload): string | undefined {
  const isDeleted = payload.deleted || payload.action === "deleted" || /^0+$/.test(payload.after ?? "");
  if (event === "delete" || isDeleted) return undefined;
  return payload.release?.tag_name ?? payload.ref?.replace(/^refs\/tags\//, "");
}

/** Undefined for an event of no interest. */
export function eventIn(label: string, event: string, json: Bytes): RepositoryEvent | undefined {
  if (!EVENTS.includes(event)) return undefined;
  const { data: payload } = payloadSchema.safeParse(jsonIn(textIn(json)));
  if (!payload) throw new RegistryError("invalid-input", `The payload is not a ${label} event about a repository.`);
  const name = repositoryWithPath(payload.repository.full_name.split("/"));
  if (!name || isAboutBranch(event, payload)) return undefined;
  return { repository: { ...name, id: payload.repository.id }, tag: announcedTag(event, payload) };
}
