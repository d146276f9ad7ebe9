import type { RepositoryEvent, WebhookRequest } from "../source.ts";
import { eventIn, payloadIn } from "../webhook-payload.ts";
import { signedBody } from "../webhook-proof.ts";

/** Forgejo sends Gitea's headers too. */
export async function readWebhook(secret: string, request: WebhookRequest): Promise<RepositoryEvent | undefined> {
  // Of a form, Gitea signs only the JSON in it.
  const unwrapped = { ...request, body: async () => payloadIn(await request.body()) };
  const payload = await signedBody(secret, unwrapped, "X-Gitea-Signature");
  return eventIn("Gitea", request.header("x-gitea-event") ?? "", payload);
}
