import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { listenOn } from "./servers.ts";

/** As in a Slack URL, the path is the secret. */
export const SECRET_PATH = "/services/T0/B0/pathThatMustNeverBeShown";

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  id: string;
  json: ReturnType<typeof JSON.parse>;
}

/** Whether a request is signed as Standard Webhooks says. */
export function isSignedWith(secret: string, { headers, body }: Received): boolean {
  const hmac = createHmac("sha256", Buffer.from(secret.replace("whsec_", ""), "base64"));
  const signature = hmac.update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`).digest("base64");
  return headers["webhook-signature"] === `v1,${signature}`;
}

/** A receiver of webhooks on loopback, which ends with the test. Set `answer` to make it fail or hang. */
export async function startReceiver() {
  const requests: Received[] = [];
  const server = await listenOn(async (request, response) => {
    const [{ url: path = "", headers }, body] = [request, await text(request)];
    const received = { path, headers, body, id: String(headers["webhook-id"]), json: JSON.parse(body || "{}") };
    requests.push(received);
    receiver.answer(response, received);
  });
  const receiver = {
    origin: server.url,
    url: server.url + SECRET_PATH,
    close: server.close,
    requests,
    answer: (response: ServerResponse, _: Received): unknown => response.end("ok"),
    /** Each request as `TYPE PACKAGE VERSION`. */
    told: () =>
      requests.map(({ json }) => [json.type, json.data?.package, json.data?.version].filter(Boolean).join(" ")),
  };
  return receiver;
}
