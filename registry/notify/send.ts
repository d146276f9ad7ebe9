import { asciiIn, readAll } from "../domain/bytes.ts";
import { withDeadline } from "../domain/deadline.ts";
import { formatDuration, SECOND } from "../domain/time.ts";
import { RemoteError } from "../net/remote.ts";
import { ProxyRefusal, retryAfterIn } from "../net/retries.ts";
import { USER_AGENT } from "../net/transfer.ts";
import type { Receiver } from "../ports/notification-stores.ts";
import { packageUrl } from "../web/links.ts";
import type { Payload } from "./events.ts";
import type { NotifyPorts } from "./notify-ports.ts";
import { signatureHeaders } from "./signature.ts";
import { slackMessage } from "./slack.ts";

export const TIMEOUT = 15 * SECOND;

/** With these, no other notification would fare better. */
const UNAVAILABLE = [408, 410, 429, 502, 503, 504];

export interface SendFailure {
  /** It holds nothing of the URL but its host. */
  message: string;
  /** The receiver works, and turned this request down. */
  isRefusal?: boolean;
  /** The milliseconds that it asked to be left alone. */
  retryAfter?: number;
}

/** The error's own message may quote the URL. */
function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const { code, errors } = error as { code?: unknown; errors?: unknown[] };
  return typeof code === "string" && /^[A-Z][A-Z0-9_]+$/.test(code) ? code : codeOf(error.cause ?? errors?.[0]);
}

function whyUnanswered(error: unknown, { host }: URL): string {
  if (error instanceof RemoteError && error.failure === "blocked")
    return `${host} resolves to an internal address. Only an admin of the whole registry may add such a receiver.`;
  if (error instanceof ProxyRefusal) return `The proxy refused the connection to ${host}. Allow it there.`;
  const code = codeOf(error);
  return `The connection to ${host} failed${code ? ` (${code})` : ""}. Check that it runs, its certificate, and any firewall.`;
}

/** Slack names the cause in one word, such as `no_service`. */
async function slackErrorIn(response: Response, { url }: Receiver): Promise<string | undefined> {
  const word = await readAll(response.body, 64, "The answer").then(asciiIn, () => "");
  return /^[a-z_]+$/.test(word) && !url.includes(word) ? word : undefined;
}

async function failureIn(response: Response, receiver: Receiver): Promise<SendFailure | undefined> {
  const { ok, status, headers } = response;
  const word = !ok && receiver.format === "slack" ? await slackErrorIn(response, receiver) : undefined;
  await response.body?.cancel().catch(() => undefined);
  if (ok) return undefined;
  const isRedirect = status >= 300 && status < 400;
  const remedy = isRedirect
    ? " No redirect is followed: add the final URL."
    : status === 410
      ? " Remove the receiver."
      : "";
  return {
    message: `It answered ${status}${word ? ` (${word})` : ""}.${remedy}`,
    isRefusal: !isRedirect && !UNAVAILABLE.includes(status),
    retryAfter: (retryAfterIn(headers) ?? 0) * SECOND,
  };
}

function withLinks(payload: Payload, registry: string | undefined): Payload {
  const { data } = payload;
  const hasPage = registry && data.package && data.namespace && !/^submission\.(pending|rejected)$/.test(payload.type);
  return {
    ...payload,
    data: { ...data, registry, url: hasPage ? registry + packageUrl(data.package ?? "") : undefined },
  };
}

/** Makes one request, which for Slack may carry many events. It throws only if `signal` aborts. */
export async function send(
  { outbound, clock, publicUrl }: NotifyPorts,
  receiver: Receiver,
  message: { id: string; payloads: readonly Payload[] },
  signal?: AbortSignal,
): Promise<SendFailure | undefined> {
  const [url, payloads] = [new URL(receiver.url), message.payloads.map((it) => withLinks(it, publicUrl))];
  const body = JSON.stringify(receiver.format === "slack" ? slackMessage(payloads) : payloads[0]);
  const signature = await signatureHeaders(receiver.secret, message.id, clock.now(), body);
  const headers = { "content-type": "application/json", "user-agent": USER_AGENT, ...signature };
  let deadline: AbortSignal | undefined;
  try {
    return await withDeadline({ what: "The request", milliseconds: TIMEOUT, signal, grace: 0 }, async (own) => {
      deadline = own;
      return failureIn(
        await outbound(url, { headers, body, signal: own, publicOnly: receiver.isPublicOnly }),
        receiver,
      );
    });
  } catch (error) {
    signal?.throwIfAborted();
    return {
      message: deadline?.aborted ? `It did not answer within ${formatDuration(TIMEOUT)}.` : whyUnanswered(error, url),
    };
  }
}
