import { Agent as HttpAgent, get as httpGet, type IncomingMessage } from "node:http";
import { Agent as HttpsAgent, get as httpsGet } from "node:https";
import type { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { RemoteError } from "../../registry/net/remote.ts";
import type { Outbound, OutboundRequest } from "../../registry/ports/outbound.ts";
import type { Dispatchers } from "./dispatchers.ts";
import { clientTrust, proxyFor } from "./network-settings.ts";
import { publicLookup, requireNotInternal } from "./public-lookup.ts";

/** Reads only as fast as the consumer does. A reply that is cut short fails. */
function bodyOf(content: Readable): ReadableStream<Uint8Array> {
  const chunks = content[Symbol.asyncIterator]();
  return new ReadableStream(
    {
      async pull(controller): Promise<void> {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => void content.destroy(),
    },
    { highWaterMark: 0 },
  );
}

/** Node reads a header as Latin-1, which would garble a link that was sent in UTF-8. */
function bytesEscaped(value = ""): string {
  return value.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function responseOf(status: number, fields: NodeJS.Dict<string | string[]>, content: Readable): Response {
  const headers = Object.entries(fields).map(([name, values]): [string, string] => [
    name,
    bytesEscaped([values].flat()[0]),
  ]);
  if (![204, 205, 304].includes(status)) return new Response(bodyOf(content), { status, headers });
  content.resume();
  return new Response(null, { status, headers });
}

/** The server's way to upstreams. Node's `fetch` cannot be told which addresses to refuse. */
export class GuardedOutbound {
  /** Guarded requests have pools of their own, so that they never get a connection made without the check. */
  readonly #agents = new Map<string, HttpAgent>();
  #dispatchers?: Dispatchers;
  #isClosed = false;

  readonly send: Outbound = async (url, request) => {
    try {
      return await (proxyFor(url) ? this.#throughProxy(url, request) : this.#directly(url, request));
    } catch (error) {
      if (!/CERT|^ERR_(SSL|TLS)_|^UNABLE_TO/.test(String((error as NodeJS.ErrnoException).code))) throw error;
      const { networkFault } = await import("./network-faults.ts");
      throw new RemoteError("unreachable", networkFault(error, url).detail, { cause: error });
    }
  };

  /** For a server that stops: a fetch that nobody waits for any more must not keep the process alive. */
  close(): void {
    this.#isClosed = true;
    for (const agent of this.#agents.values()) agent.destroy();
    this.#dispatchers?.close();
  }

  #requireOpen(): void {
    if (this.#isClosed) throw new Error("the registry is stopping");
  }

  async #throughProxy(url: URL, { headers, signal, publicOnly }: OutboundRequest): Promise<Response> {
    if (publicOnly) await requireNotInternal(url.hostname);
    const { Dispatchers } = await import("./dispatchers.ts");
    this.#requireOpen();
    this.#dispatchers ??= new Dispatchers(process.env.NODE_EXTRA_CA_CERTS);
    const dispatcher = this.#dispatchers.to(url);
    const send = (): Promise<Dispatcher.ResponseData> =>
      dispatcher.request({ method: "GET", origin: url.origin, path: url.pathname + url.search, headers, signal });
    // The other side may close an idle connection just as it is used again.
    const answer = await send().catch((error: NodeJS.ErrnoException) =>
      ["UND_ERR_SOCKET", "ECONNRESET"].includes(String(error.code)) ? send() : Promise.reject(error),
    );
    // Its reader sees the error. A body that is dropped unread has none.
    answer.body.on("error", () => undefined);
    return responseOf(answer.statusCode, answer.headers, answer.body);
  }

  #agent(isSecure: boolean, publicOnly: boolean): HttpAgent {
    const key = `${isSecure} ${publicOnly}`;
    const options = { keepAlive: true, timeout: 4000, ...(publicOnly && { lookup: publicLookup }) };
    const agent =
      this.#agents.get(key) ??
      (isSecure
        ? new HttpsAgent({ ...options, secureContext: clientTrust(process.env.NODE_EXTRA_CA_CERTS) })
        : new HttpAgent(options));
    this.#agents.set(key, agent);
    return agent;
  }

  async #directly(url: URL, { headers, signal, publicOnly }: OutboundRequest): Promise<Response> {
    const isSecure = url.protocol === "https:";
    const [get, agent] = [isSecure ? httpsGet : httpGet, this.#agent(isSecure, publicOnly)];
    const send = (mayRetry: boolean): Promise<IncomingMessage> =>
      new Promise((resolve, reject) => {
        this.#requireOpen();
        let answer: IncomingMessage | undefined;
        const request = get(url, { headers, agent }, (message) => {
          answer = message;
          resolve(message);
        });
        request.on("error", (error) =>
          mayRetry && request.reusedSocket && !answer && !signal.aborted ? resolve(send(false)) : reject(error),
        );
        signal.addEventListener("abort", () => (answer ?? request).destroy(), { once: true });
      });
    const message = await send(true);
    return responseOf(message.statusCode ?? 502, message.headersDistinct, message);
  }
}
