import type { RepositoryEvent, WebhookRequest } from "../source.ts";
import { eventIn, payloadIn } from "../webhook-payload.ts";
import { signedBody } from "../webhook-proof.ts";

export async function readWebhook(secret: string, request: WebhookRequest): Promise<RepositoryEvent | undefined> {
  const body = await signedBody(secret, request, "X-Hub-Signature-256", "sha256=");
  return eventIn("GitHub", request.header("x-github-event") ?? "", payloadIn(body));
}
