import type { SecureContext } from "node:tls";
import { Agent, type Dispatcher, Pool, ProxyAgent } from "undici";
import { messageOf } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { clientTrust, proxyFor } from "./network-settings.ts";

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
      throw new Error(`the proxy ${proxy.host} answered ${statusCode}${REMEDIES[statusCode] ?? ""}`);
    },
  });
}

/** The way to each URL that tofu would take: through its proxy or directly, trusting its authorities. */
export class Dispatchers {
  readonly #open = new Map<string, Dispatcher>();
  #trust?: SecureContext;

  constructor(readonly extraAuthorities?: string) {}

  to(url: URL): Dispatcher {
    const uri = proxyFor(url);
    const key = `${url.protocol} ${uri}`;
    const dispatcher = this.#open.get(key) ?? this.#create(url, uri);
    this.#open.set(key, dispatcher);
    return dispatcher;
  }

  /** Ends the requests under way. */
  close(): void {
    for (const dispatcher of this.#open.values()) void dispatcher.destroy();
  }

  #create({ protocol }: URL, uri: string | undefined): Dispatcher {
    if (protocol === "https:" || /^https:/i.test(uri ?? "")) this.#trust ??= clientTrust(this.extraAuthorities);
    const tls = { secureContext: this.#trust };
    if (!uri) return new Agent({ connect: tls });
    // Most proxies open tunnels to port 443 alone, so plain HTTP is asked for by its whole URL.
    return new ProxyAgent({ uri, requestTls: tls, proxyTls: tls, proxyTunnel: false, clientFactory: tunnelsTo });
  }
}
