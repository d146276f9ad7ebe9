import type { SecureContext } from "node:tls";
import { Agent, type Dispatcher, fetch as fetchWith, Pool, ProxyAgent } from "undici";
import { messageOf } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { isTemporaryStatus, ProxyRefusal } from "../../registry/net/retries.ts";
import { clientTrust, proxyFor } from "./network-settings.ts";
import { publicLookup } from "./public-lookup.ts";

const REMEDIES: Record<number, string> = {
  403: ": have it allow this host",
  407: ": put its user and password in HTTPS_PROXY",
};

/**
 * Connections to a proxy, whose failures name it. They carry no code, since undici answers a closed socket by
 * connecting again, without end.
 */
function tunnelsTo(proxy: URL, options: object): Dispatcher {
  const pool = new Pool(proxy.origin, { ...options, headersTimeout: 30 * SECOND });
  const connect = pool.connect.bind(pool);
  return Object.assign(pool, {
    async connect(request: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> {
      const tunnel = await connect(request).catch((error: NodeJS.ErrnoException) => {
        throw new Error(`the proxy ${proxy.host} failed: ${messageOf(error) || error.code}`);
      });
      const { statusCode, socket } = tunnel;
      if (statusCode === 200) return tunnel;
      socket.on("error", () => undefined).destroy();
      const message = `the proxy ${proxy.host} answered ${statusCode}${REMEDIES[statusCode] ?? ""}`;
      throw isTemporaryStatus(statusCode) ? new Error(message) : new ProxyRefusal(message);
    },
  });
}

/** Reaches each URL as tofu would: through its proxy or directly, trusting the same authorities. */
export class Connections {
  readonly #open = new Map<string, Dispatcher>();
  #trust?: SecureContext;

  constructor(readonly extraAuthorities?: string) {}

  readonly fetch = ((url: string | URL, init?: object) => {
    // Each hop of a redirect chooses its dispatcher again.
    const dispatch: Dispatcher["dispatch"] = (options, handler) =>
      this.to(new URL(String(options.origin))).dispatch(options, handler);
    return fetchWith(url, { ...init, dispatcher: { dispatch } as Dispatcher });
  }) as unknown as typeof fetch;

  /** Requests to public addresses only have pools of their own, so they never reuse an unchecked connection. */
  to(url: URL, publicOnly = false): Dispatcher {
    const uri = proxyFor(url);
    const key = `${url.protocol} ${uri ?? publicOnly}`;
    const dispatcher = this.#open.get(key) ?? this.#create(url, uri, publicOnly);
    this.#open.set(key, dispatcher);
    return dispatcher;
  }

  /** Ends the requests under way. */
  close(): void {
    for (const dispatcher of this.#open.values()) void dispatcher.destroy();
  }

  #create({ protocol }: URL, uri: string | undefined, publicOnly: boolean): Dispatcher {
    if (protocol === "https:" || /^https:/i.test(uri ?? "")) this.#trust ??= clientTrust(this.extraAuthorities);
    const tls = { secureContext: this.#trust };
    if (!uri) return new Agent({ connect: { ...tls, ...(publicOnly && { lookup: publicLookup }) } });
    // Most proxies open tunnels to port 443 alone, so plain HTTP is asked for by its whole URL.
    return new ProxyAgent({ uri, requestTls: tls, proxyTls: tls, proxyTunnel: false, clientFactory: tunnelsTo });
  }
}
