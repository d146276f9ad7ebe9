import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { streamFrom } from "../../registry/domain/bytes.ts";
import { RemoteError } from "../../registry/net/remote.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import { hasCode } from "../../registry/storage/node/fs-helpers.ts";
import type { Connections } from "./connections.ts";
import { networkFault } from "./network-faults.ts";
import { proxyFor } from "./network-settings.ts";
import { requireNotInternal } from "./public-lookup.ts";

function responseOf({ statusCode: status, headers: fields, body }: Dispatcher.ResponseData): Response {
  // Its reader sees the error. A body that is dropped unread has none.
  body.on("error", () => undefined);
  // A link may be sent in UTF-8, which `Headers` cannot hold.
  const headers = Object.entries(fields).map(([name, values]): [string, string] => [
    name,
    ([values].flat()[0] ?? "").replace(/\P{ASCII}+/gu, encodeURIComponent),
  ]);
  const hasContent = status >= 400 || (status < 300 && status !== 204 && status !== 205);
  if (!hasContent) body.dump().catch(() => undefined);
  if (!hasContent) return new Response(null, { status, headers });
  // Object stores send a file in the encoding that it was uploaded in, asked or not. Clients decode gzip.
  const isEncoded = /^gzip$/i.test(String(fields["content-encoding"]));
  const content = isEncoded ? pipeline(body, createGunzip(), () => undefined) : body;
  return new Response(streamFrom(content), { status, headers });
}

/** The server's way to upstreams. Node's `fetch` cannot be told which addresses to refuse. */
export class GuardedOutbound {
  #connections?: Connections;
  #isClosed = false;

  readonly send: Outbound = async (url, { headers, body, signal, publicOnly }) => {
    if (publicOnly && proxyFor(url)) await requireNotInternal(url.hostname);
    const { Connections } = await import("./connections.ts");
    if (this.#isClosed) throw new Error("the registry is stopping");
    this.#connections ??= new Connections(process.env.NODE_EXTRA_CA_CERTS);
    const dispatcher = this.#connections.to(url, publicOnly);
    const method = body === undefined ? "GET" : "POST";
    const request = (): Promise<Dispatcher.ResponseData> =>
      dispatcher.request({ method, origin: url.origin, path: url.pathname + url.search, headers, body, signal });
    try {
      // The server may close an idle connection just as it is used again.
      return await request()
        .catch((error: unknown) => (hasCode(error, "UND_ERR_SOCKET", "ECONNRESET") ? request() : Promise.reject(error)))
        .then(responseOf);
    } catch (error) {
      const { step, detail } = networkFault(error, url);
      throw step === "tls" ? new RemoteError("unreachable", detail, { cause: error }) : error;
    }
  };

  /** For a server that stops: a fetch that nobody waits for any more must not keep the process alive. */
  close(): void {
    this.#isClosed = true;
    this.#connections?.close();
  }
}
