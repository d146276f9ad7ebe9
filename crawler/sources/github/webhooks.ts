import * as z from "zod";
import { type Bytes, textIn } from "../../../registry/domain/bytes.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { repositoryNameOf } from "../../../registry/domain/repository.ts";
import { jsonIn } from "../exchange.ts";
import type { RepositoryEvent, WebhookRequest } from "../source.ts";
import { signedBody } from "../webhook-proof.ts";

const EVENTS = ["release", "create", "delete", "push", "repository", "public"];

const payloadSchema = z.object({
  action: z.string().optional(),
  ref: z.string().optional(),
  ref_type: z.string().optional(),
  deleted: z.boolean().optional(),
  release: z.object({ tag_name: z.string() }).optional(),
  repository: z.object({ id: z.number().optional(), full_name: z.string() }),
});

type Payload = z.infer<typeof payloadSchema>;

function parsePayload(body: Bytes): Payload {
  const text = textIn(body) ?? "";
  // A webhook's content type is JSON or, by default, a form.
  const json = text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text;
  const { data } = payloadSchema.safeParse(jsonIn(json));
  if (data) return data;
  throw new RegistryError("invalid-input", "The payload is not a GitHub event about a repository.");
}

function isAboutBranch(event: string, payload: Payload): boolean {
  return event === "push" ? !payload.ref?.startsWith("refs/tags/") : payload.ref_type === "branch";
}

function announcedTag(event: string, payload: Payload): string | undefined {
  if (event === "delete" || payload.deleted || payload.action === "deleted") return undefined;
  return payload.release?.tag_name ?? payload.ref?.replace(/^refs\/tags\//, "");
}

export async function readWebhook(secret: string, request: WebhookRequest): Promise<RepositoryEvent | undefined> {
  const body = await signedBody(secret, request, "X-Hub-Signature-256", "sha256=");
  const event = request.header("x-github-event") ?? "";
  const payload = EVENTS.includes(event) ? parsePayload(body) : undefined;
  const name = payload && repositoryNameOf(payload.repository.full_name);
  if (!payload || !name || isAboutBranch(event, payload)) return undefined;
  return { repository: { ...name, id: payload.repository.id }, tag: announcedTag(event, payload) };
}
