import { type Bytes, readAll, streamOf } from "../domain/bytes.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { formatDuration, SECOND } from "../domain/time.ts";
import { type Outbound, plainOutbound } from "../ports/outbound.ts";
import { whyNotPublic } from "./public-address.ts";
import { MOST_REDIRECTS, type Transfer, type TransferFault, transfer, USER_AGENT } from "./transfer.ts";

const SILENCE = 20 * SECOND;
/** A fetch goes on after its client has left, so one that trickles must end by itself. */
const DEADLINE_IN_SILENCES = 360;

export interface RemoteOptions {
  outbound?: Outbound;
  /** Sent to this origin alone, and only with the requests that ask for it. */
  credentials?: { origin: string; token: string };
  /** The variable that holds that token, for messages. */
  tokenVariable?: string;
  /** Turns the guard on: any other origin must be public and HTTPS. A server always gives this. */
  trustedOrigins?: readonly string[];
  /** How long a request may stay silent. */
  timeout?: number;
}

export type RemoteFailure = "unreachable" | "missing" | "denied" | "status" | "malformed" | "blocked";

/** Its message holds no query, since a signed URL is a secret. */
export class RemoteError extends RegistryError {
  /** What the server answered, if it did. */
  readonly httpStatus?: number;

  constructor(
    readonly failure: RemoteFailure,
    message: string,
    options: { httpStatus?: number; cause?: unknown } = {},
  ) {
    super(failure === "missing" ? "not-found" : "upstream-unavailable", message, { cause: options.cause });
    this.httpStatus = options.httpStatus;
  }
}

export function internalLink(place: string, reason: string): RemoteError {
  return new RemoteError(
    "blocked",
    `${place} ${reason}, so an upstream's link to it is not followed. If it is meant to serve files, the operator names it with --upstream-origin.`,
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

function statusError(url: URL, httpStatus: number, tokenVariable?: string): RemoteError {
  const failure = [404, 410].includes(httpStatus) ? "missing" : [401, 403].includes(httpStatus) ? "denied" : "status";
  const remedy = { missing: "", denied: ` Check ${tokenVariable ?? "the token for it"}.`, status: " Try again later." }[
    failure
  ];
  return new RemoteError(failure, `${withoutQuery(url)} answered ${httpStatus}.${remedy}`, { httpStatus });
}

function transferError(fault: TransferFault, url: URL, timeout: number, error: unknown): RemoteError {
  if (error instanceof RemoteError) return error;
  const place = withoutQuery(url);
  if (fault === "redirects") return new RemoteError("status", `${place} redirects more than ${MOST_REDIRECTS} times.`);
  if (fault === "slow") {
    const longest = formatDuration(DEADLINE_IN_SILENCES * timeout);
    return new RemoteError("unreachable", `${place} took longer than ${longest}, and was given up.`);
  }
  // fetch says only "fetch failed", and keeps the reason in `cause`.
  const cause = fault === "silent" ? new Error(`silent for ${timeout / SECOND} s`) : ((error as Error)?.cause ?? error);
  const reason = messageOf(cause) || (cause as { code?: string }).code;
  const message = `${place} could not be read (${reason}). Check the network, and try again.`;
  return new RemoteError("unreachable", message, { cause });
}

/** Requests to another registry and to wherever it points. Every hop of a redirect is judged afresh. */
export class Remote {
  constructor(private readonly options: RemoteOptions = {}) {}

  /** Hands a 2xx reply to `consume`, and closes the connection afterwards. */
  get<T>(start: string | URL, consume: (reply: Reply) => Promise<T>, withToken = false): Promise<T> {
    return this.send(start, { withToken }, consume);
  }

  /** As `get`. With a body it is a POST, which must be safe to repeat. The headers go to the first origin alone. */
  async send<T>(start: string | URL, request: RemoteRequest, consume: (reply: Reply) => Promise<T>): Promise<T> {
    const { withToken, body } = request;
    const { outbound = plainOutbound, credentials, timeout = SILENCE, tokenVariable } = this.options;
    const hops: Transfer = {
      url: new URL(start),
      timeout,
      send: async (url, signal) => {
        const given = url.origin === new URL(start).origin ? request.headers : undefined;
        const headers: Record<string, string> = { ...given, "user-agent": USER_AGENT };
        if (withToken && credentials?.origin === url.origin) headers.authorization = `Bearer ${credentials.token}`;
        return outbound(url, { headers, body, publicOnly: this.#guard(url), signal });
      },
      allowance: () => DEADLINE_IN_SILENCES * timeout,
      errorFor: (fault, url, cause) => transferError(fault, url, timeout, cause),
    };
    return transfer(hops, async ({ ok, status, headers }, url, body) => {
      if (!ok) throw statusError(url, status, withToken ? tokenVariable : undefined);
      return consume({ url, headers, body: body() ?? streamOf(new Uint8Array()) });
    });
  }

  bytes(url: string | URL, limit: number, withToken = false): Promise<Bytes> {
    return this.get(url, ({ body }) => readAll(body, limit, withoutQuery(url)), withToken);
  }

  /** Returns whether the connection must be to a public address. */
  #guard(url: URL): boolean {
    if (!/^https?:$/.test(url.protocol) || url.username || url.password) {
      throw new RemoteError("blocked", "A link that holds credentials, or is neither http nor https, is not followed.");
    }
    const { trustedOrigins } = this.options;
    if (!trustedOrigins || trustedOrigins.includes(url.origin)) return false;
    const reason = whyNotPublic(url);
    if (!reason) return true;
    throw internalLink(url.origin, reason);
  }
}
