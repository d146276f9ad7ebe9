import { LRUCache } from "lru-cache";
import { type Bytes, readAll, streamOf } from "../domain/bytes.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { formatDuration, HOUR, MINUTE, SECOND } from "../domain/time.ts";
import { type Outbound, plainOutbound } from "../ports/outbound.ts";
import { whyNotPublic } from "./public-address.ts";
import { isTemporaryStatus, ProxyRefusal, retryAfterIn, withRetries } from "./retries.ts";
import { MOST_REDIRECTS, type Transfer, type TransferFault, transfer, USER_AGENT } from "./transfer.ts";

/** A fetch goes on after its client has left, so one that trickles must end by itself. */
const DEADLINE = 2 * HOUR;
const LONGEST_PAUSE = MINUTE;

/** How long a request may stay silent, and how long it waits in all when it is told to try later. */
interface Patience {
  silence: number;
  pauses: number;
}

/** Clients wait for a file without limit. A git host, or another mirror, sends nothing until it has all of it. */
const FOR_FILES: Patience = { silence: 2 * MINUTE, pauses: LONGEST_PAUSE };
const FOR_DOCUMENTS: Patience = { silence: 20 * SECOND, pauses: LONGEST_PAUSE };
/** A client gives each of its requests ten seconds, and then tries once more. */
const FOR_A_CLIENT: Patience = { silence: 10 * SECOND, pauses: 6 * SECOND };

export interface RemoteOptions {
  outbound?: Outbound;
  /** Sent only with the requests that ask for it: to this origin, and to others that `mayGetToken` accepts. */
  credentials?: { origin: string; token: string };
  /** The variable that holds that token, for messages. */
  tokenVariable?: string;
  /** Turns the guard on: any other origin must be public and HTTPS. A server always gives this. */
  trustedOrigins?: readonly string[];
  /** The other origins that may get the token. Default: `trustedOrigins`. */
  tokenOrigins?: readonly string[];
  /** How long any request may stay silent. */
  timeout?: number;
  /** A client waits for what is fetched. So a document's long Retry-After is passed on to it, not waited out. */
  isForClient?: boolean;
  /** Once it is aborted, no request is repeated. */
  stopping?: AbortSignal;
}

export type RemoteFailure = "unreachable" | "missing" | "denied" | "status" | "malformed" | "blocked";

/** Its message holds no query, since a signed URL is a secret. */
export class RemoteError extends RegistryError {
  /** What the server answered, if it did. */
  readonly httpStatus?: number;
  /** Whether the same request may succeed in a moment. */
  readonly isTemporary: boolean;

  constructor(
    readonly failure: RemoteFailure,
    message: string,
    options: { httpStatus?: number; cause?: unknown; isTemporary?: boolean; retryAfter?: number } = {},
  ) {
    const { cause, retryAfter } = options;
    // Clients obey Retry-After on a 503, and not on a 502.
    const code = failure === "missing" ? "not-found" : retryAfter ? "not-ready" : "upstream-unavailable";
    super(code, message, { cause, retryAfter });
    this.httpStatus = options.httpStatus;
    this.isTemporary = options.isTemporary ?? false;
  }
}

export function internalLink(place: string, reason: string): RemoteError {
  return new RemoteError(
    "blocked",
    `${place} ${reason}, so an upstream's link to it is not followed. If it belongs to the upstream, the operator names it with --upstream-origin.`,
  );
}

/** For `catch`: a 404 becomes undefined. */
export function unlessMissingThere(error: unknown): undefined {
  if (!(error instanceof RemoteError) || error.failure !== "missing") throw error;
}

export function withoutQuery(url: string | URL): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

export interface RemoteRequest {
  withToken?: boolean;
  headers?: Record<string, string>;
  body?: string;
}

export interface Reply {
  /** After redirects. Relative links start from here. */
  url: URL;
  headers: Headers;
  body: ReadableStream<Uint8Array>;
}

function statusError(url: URL, { status: httpStatus, headers }: Response, tokenVariable?: string): RemoteError {
  const answered = `${withoutQuery(url)} answered ${httpStatus}.`;
  if ([404, 410].includes(httpStatus)) return new RemoteError("missing", answered, { httpStatus });
  if ([401, 403].includes(httpStatus))
    return new RemoteError("denied", `${answered} Check ${tokenVariable ?? "the token for it"}.`, { httpStatus });
  const isTemporary = isTemporaryStatus(httpStatus);
  const retryAfter = isTemporary ? retryAfterIn(headers) : undefined;
  const when = retryAfter ? `in ${formatDuration(retryAfter * SECOND)}` : "later";
  return new RemoteError("status", `${answered} Try again ${when}.`, { httpStatus, isTemporary, retryAfter });
}

function transferError(fault: TransferFault, url: URL, silence: number, error: unknown): RemoteError {
  if (error instanceof RemoteError) return error;
  const place = withoutQuery(url);
  if (fault === "redirects") return new RemoteError("status", `${place} redirects more than ${MOST_REDIRECTS} times.`);
  if (fault === "slow")
    return new RemoteError("unreachable", `${place} took longer than ${formatDuration(DEADLINE)}, and was given up.`);
  // fetch says only "fetch failed", and keeps the reason in `cause`.
  const cause = fault === "silent" ? new Error(`silent for ${silence / SECOND} s`) : ((error as Error)?.cause ?? error);
  const reason = messageOf(cause) || (cause as { code?: string }).code;
  if (/wrong version number|packet length too long/.test(String(reason))) {
    const message = `${url.host} speaks plain HTTP, not HTTPS. If that is intended, write its URL with http://.`;
    return new RemoteError("unreachable", message, { cause });
  }
  const message = `${place} could not be read (${reason}). Check the network, and try again.`;
  const isTemporary = fault === "network" ? !(cause instanceof ProxyRefusal) : silence <= FOR_A_CLIENT.silence;
  return new RemoteError("unreachable", message, { cause, isTemporary });
}

const pauseFor = (error: Error): number | undefined =>
  error instanceof RemoteError && error.isTemporary ? (error.retryAfter ?? 0) : undefined;

/** Clients send the user and password of a link as Basic credentials. */
function basicCredentials({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  const decode = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return `Basic ${btoa(`${username}:${password}`.replace(/%([0-9a-f]{2})/gi, decode))}`;
}

type Consume<T> = (reply: Reply) => Promise<T>;

/**
 * Requests to another registry and to wherever it points. Every hop of a redirect is judged afresh. A request that
 * fails for the moment is repeated, and so `consume` may be called again.
 */
export class Remote {
  /** The URLs that asked for a longer pause than was waited out, and when it ends. */
  readonly #paused = new LRUCache<string, number>({ max: 1000 });

  constructor(private readonly options: RemoteOptions = {}) {}

  /** Hands a file's 2xx reply to `consume`, and closes the connection afterwards. */
  get<T>(start: string | URL, consume: Consume<T>, withToken = false): Promise<T> {
    return this.send(start, { withToken }, consume);
  }

  /** As `get`. With a body it is a POST, which must be safe to repeat. The headers go to the first origin alone. */
  send<T>(start: string | URL, request: RemoteRequest, consume: Consume<T>): Promise<T> {
    return this.#request(new URL(start), request, consume, FOR_FILES);
  }

  /** As `get`, for a small answer, which is expected soon. */
  document<T>(start: string | URL, consume: Consume<T>, withToken = false): Promise<T> {
    return this.#request(
      new URL(start),
      { withToken },
      consume,
      this.options.isForClient ? FOR_A_CLIENT : FOR_DOCUMENTS,
    );
  }

  bytes(url: string | URL, limit: number, withToken = false): Promise<Bytes> {
    return this.document(url, ({ body }) => readAll(body, limit, withoutQuery(url)), withToken);
  }

  /**
   * Clients send a host's token to wherever its services are, and take it along on a redirect within that host. With
   * the guard on, the operator must have named the origin too.
   */
  mayGetToken(url: URL, start = url): boolean {
    const { credentials, trustedOrigins, tokenOrigins = trustedOrigins } = this.options;
    if (!credentials) return false;
    if (url.origin === credentials.origin) return true;
    if (!tokenOrigins) return url.origin === start.origin;
    return tokenOrigins.includes(url.origin) && `.${url.hostname}`.endsWith(`.${start.hostname}`);
  }

  async #request<T>(start: URL, request: RemoteRequest, consume: Consume<T>, usual: Patience): Promise<T> {
    const { withToken, body } = request;
    const left = Math.floor(((this.#paused.get(start.href) ?? 0) - Date.now()) / SECOND);
    if (left > 0) {
      const message = `${withoutQuery(start)} has asked for a pause. Try again in ${formatDuration((left + 1) * SECOND)}.`;
      throw new RemoteError("status", message, { isTemporary: true, retryAfter: left + 1 });
    }
    const { outbound = plainOutbound, credentials, timeout = usual.silence, tokenVariable } = this.options;
    const hops: Transfer = {
      url: start,
      timeout,
      send: async (url, signal) => {
        const isTokenSent = withToken && this.mayGetToken(url, start);
        const authorization = isTokenSent ? `Bearer ${credentials?.token}` : basicCredentials(url);
        const given = url.origin === start.origin ? request.headers : undefined;
        const headers = { ...given, "user-agent": USER_AGENT, ...(authorization && { authorization }) };
        const publicOnly = this.#guard(url);
        return outbound(new URL(withoutQuery(url) + url.search), { headers, body, publicOnly, signal });
      },
      allowance: () => DEADLINE,
      errorFor: (fault, url, cause) => transferError(fault, url, timeout, cause),
    };
    const attempt = (): Promise<T> =>
      transfer(hops, async (response, url, open) => {
        if (!response.ok) throw statusError(url, response, withToken ? tokenVariable : undefined);
        return consume({ url, headers: response.headers, body: open() ?? streamOf(new Uint8Array()) });
      });
    return withRetries(attempt, pauseFor, usual.pauses, this.options.stopping).catch((error: Error) => {
      const pause = Math.min((pauseFor(error) ?? 0) * SECOND, LONGEST_PAUSE);
      if (pause > 0) this.#paused.set(start.href, Date.now() + pause);
      throw error;
    });
  }

  /** Returns whether the connection must be to a public address. */
  #guard(url: URL): boolean {
    if (!/^https?:$/.test(url.protocol))
      throw new RemoteError("blocked", "A link that is neither http nor https is not followed.");
    const { trustedOrigins } = this.options;
    if (!trustedOrigins || trustedOrigins.includes(url.origin)) return false;
    const reason = whyNotPublic(url);
    if (!reason) return true;
    throw internalLink(url.origin, reason);
  }
}
