import * as z from "zod";
import { type Bytes, textIn } from "../../../registry/domain/bytes.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { repositoryWithPath } from "../../../registry/domain/repository.ts";
import { MINUTE, SECOND } from "../../../registry/domain/time.ts";
import { isSigningSecret, signatureHeaders } from "../../../registry/notify/signature.ts";
import { jsonIn } from "../exchange.ts";
import type { RepositoryEvent, WebhookRequest } from "../source.ts";
import { isSameSecret, wrongProof } from "../webhook-proof.ts";

const SIGNATURE_LASTS = 5 * MINUTE;
const MOST_SIGNATURES = 10;
const TAGS = "refs/tags/";

/** A project's and a group's webhooks name the event in `object_kind`, and system hooks in `event_name`. */
const payloadSchema = z.looseObject({ object_kind: z.string().optional(), event_name: z.string().optional() });
const change = z.object({ ref: z.string(), after: z.string() });
const eventSchema = z.object({
  ...change.partial().shape,
  changes: z.array(change).optional(),
  action: z.string().optional(),
  tag: z.string().optional(),
  project: z.object({ id: z.number().optional(), path_with_namespace: z.string() }).optional(),
  project_id: z.number().optional(),
  path_with_namespace: z.string().optional(),
});

const OF_INTEREST = /^(tag_push|release|repository_update|project_(create|destroy|rename|transfer|update))$/;

/** The scheme of Standard Webhooks, which GitLab uses for a signing token. */
async function isSigned(secret: string, request: WebhookRequest, body: Bytes): Promise<boolean> {
  const [id = "", sentAt] = [request.header("webhook-id"), Number(request.header("webhook-timestamp")) * SECOND];
  if (!(Math.abs(Date.now() - sentAt) <= SIGNATURE_LASTS)) return false;
  const { "webhook-signature": expected = "" } = await signatureHeaders(secret, id, sentAt, textIn(body) ?? "");
  const given = request.header("webhook-signature")?.split(" ", MOST_SIGNATURES) ?? [];
  return (await Promise.all(given.map((signature) => isSameSecret(signature, expected)))).includes(true);
}

/** The body is not read without a token or a signature. */
async function provenBody(secret: string, request: WebhookRequest): Promise<Bytes> {
  if (await isSameSecret(request.header("x-gitlab-token") ?? "", secret)) return request.body();
  if (!request.header("webhook-signature")) throw wrongProof("X-Gitlab-Token");
  if (!isSigningSecret(secret)) {
    const remedy = "Give the webhook this registry's secret as its secret token.";
    throw new RegistryError("unauthenticated", `This registry's secret is no signing token. ${remedy}`);
  }
  const body = await request.body();
  if (await isSigned(secret, request, body)) return body;
  throw wrongProof("webhook-signature, within five minutes of its time,");
}

export async function readWebhook(secret: string, request: WebhookRequest): Promise<RepositoryEvent | undefined> {
  const payload = payloadSchema.safeParse(jsonIn(textIn(await provenBody(secret, request)))).data;
  const kind = payload?.object_kind ?? payload?.event_name;
  // GitLab turns a webhook off after a few errors, so an event of another kind must be none.
  if (kind !== undefined && !OF_INTEREST.test(kind)) return undefined;
  const event = kind === undefined ? undefined : eventSchema.safeParse(payload).data;
  const name = repositoryWithPath((event?.project ?? event)?.path_with_namespace?.split("/") ?? []);
  if (!event || !name) {
    const remedy = "Leave the webhook's custom template empty.";
    throw new RegistryError("invalid-input", `The payload is not a GitLab event about a project. ${remedy}`);
  }
  const repository = { ...name, id: event.project?.id ?? event.project_id };
  if (kind === "release") return { repository, tag: event.action === "delete" ? undefined : event.tag };
  const changes = event.changes ?? (event.ref ? [{ ref: event.ref, after: event.after ?? "" }] : undefined);
  if (!changes) return { repository };
  const [first, ...others] = changes.filter(({ ref }) => ref.startsWith(TAGS));
  if (!first) return undefined;
  const isOneNewTag = others.length === 0 && !/^0+$/.test(first.after);
  return { repository, tag: isOneNewTag ? first.ref.slice(TAGS.length) : undefined };
}
