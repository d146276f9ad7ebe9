import { hexToUint8Array } from "uint8array-extras";
import * as z from "zod";
import { type Bytes, hmacKey, textIn } from "../../../registry/domain/bytes.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { repositoryNameOf } from "../../../registry/domain/repository.ts";
import { jsonIn } from "../exchange.ts";
import type { RepositoryEvent, WebhookRequest } from "../source.ts";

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
  const signature = /^sha256=([0-9a-f]{64})$/i.exec(request.header("x-hub-signature-256") ?? "")?.[1];
  const body = signature && (await request.body());
  const key = await hmacKey(secret);
  if (!signature || !body || !(await crypto.subtle.verify("HMAC", key, hexToUint8Array(signature), body))) {
    throw new RegistryError(
      "unauthenticated",
      "X-Hub-Signature-256 does not match. Give the webhook this registry's secret.",
    );
  }
  const event = request.header("x-github-event") ?? "";
  const payload = EVENTS.includes(event) ? parsePayload(body) : undefined;
  const name = payload && repositoryNameOf(payload.repository.full_name);
  if (!payload || !name || isAboutBranch(event, payload)) return undefined;
  return { repository: { ...name, id: payload.repository.id }, tag: announcedTag(event, payload) };
}
