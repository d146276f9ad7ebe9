import { type Bytes, readAll } from "../domain/bytes.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { formatDuration, SECOND } from "../domain/time.ts";
import { type Outbound, plainOutbound } from "../ports/outbound.ts";
import { whyNotPublic } from "./public-address.ts";

const SILENCE = 20 * SECOND;
/** A fetch goes on after its client has left, so one that trickles must end by itself. */
const DEADLINE_IN_SILENCES = 360;
const MOST_REDIRECTS = 5;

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
  readonly failure: RemoteFailure;
  /** What the other side answered, if it did. */
  readonly httpStatus?: number;

  constructor(failure: RemoteFailure, message: string, options: { httpStatus?: number; cause?: unknown } = {}) {
    super(failure === "missing" ? "not-found" : "upstream-unavailable", message, { cause: options.cause });
    this.failure = failure;
    this.httpStatus = options.httpStatus;
  }
}

export function internalLink(place: string, reason: string): RemoteError {
  return new RemoteError(
    "blocked",
    `${place} ${reason}, so an upstream's link to it is not followed. If it is meant to serve files, the operator names it with --upstream-origin.`,
  );
}

export function isMissingThere(error: unknown): boolean {
  return error instanceof RemoteError && error.failure === "missing";
}

/** For `catch`: a 404 becomes undefined. */
export function unlessMissingThere(error: unknown): undefined {
  if (!isMissingThere(error)) throw error;
}

export function withoutQuery(url: string | URL): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

export interface Reply {
  /** After redirects. Relative links start from here. */
  url: URL;
  status: number;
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

/** Requests to another registry and to wherever it points. Every hop of a redirect is judged afresh. */
export class Remote {
  readonly #options: RemoteOptions;

  constructor(options: RemoteOptions = {}) {
    this.#options = options;
  }

  /** Hands a 2xx reply to `consume`, and closes the connection afterwards. */
  async get<T>(start: string | URL, consume: (reply: Reply) => Promise<T>, withToken = false): Promise<T> {
    const { outbound = plainOutbound, credentials } = this.#options;
    const abort = new AbortController();
    try {
      let url = new URL(start);
      for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
        const publicOnly = this.#guard(url);
        const headers: Record<string, string> = { "user-agent": "tofu-registry" };
        if (withToken && credentials?.origin === url.origin) headers.authorization = `Bearer ${credentials.token}`;
        const response = await this.#await(url, () => outbound(url, { headers, publicOnly, signal: abort.signal }));
        const { status } = response;
        if (response.ok)
          return await consume({ url, status, headers: response.headers, body: this.#body(url, response) });
        // A status that `Response` does not allow can throw as late as here.
        await this.#await(url, async () => response.body?.cancel()).catch(() => undefined);
        const location = [301, 302, 303, 307, 308].includes(status) ? response.headers.get("location") : null;
        if (location === null || !URL.canParse(location, url))
          throw statusError(url, status, withToken ? this.#options.tokenVariable : undefined);
        url = new URL(location, url);
      }
      throw new RemoteError("status", `${withoutQuery(start)} redirects more than ${MOST_REDIRECTS} times.`);
    } finally {
      abort.abort();
    }
  }

  bytes(url: string | URL, limit: number, withToken = false): Promise<Bytes> {
    return this.get(url, ({ body }) => readAll(body, limit, withoutQuery(url)), withToken);
  }

  /** Returns whether the connection must be to a public address. */
  #guard(url: URL): boolean {
    if (!/^https?:$/.test(url.protocol) || url.username || url.password) {
      throw new RemoteError("blocked", "A link that holds credentials, or is neither http nor https, is not followed.");
    }
    const { trustedOrigins } = this.#options;
    if (!trustedOrigins || trustedOrigins.includes(url.origin)) return false;
    const reason = whyNotPublic(url);
    if (!reason) return true;
    throw internalLink(url.origin, reason);
  }

  async #await<T>(url: URL, step: () => Promise<T>): Promise<T> {
    const { timeout = SILENCE } = this.#options;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const silence = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`silent for ${timeout / SECOND} s`)), timeout);
    });
    try {
      return await Promise.race([step(), silence]);
    } catch (error) {
      if (error instanceof RemoteError) throw error;
      // fetch says only "fetch failed", and keeps the reason in `cause`.
      const cause = (error as Error | undefined)?.cause ?? error;
      const reason = messageOf(cause) || (cause as { code?: string }).code;
      const message = `${withoutQuery(url)} could not be read (${reason}). Check the network, and try again.`;
      throw new RemoteError("unreachable", message, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  #body(url: URL, response: Response): ReadableStream<Uint8Array> {
    const reader = response.body?.getReader();
    const [start, longest] = [Date.now(), DEADLINE_IN_SILENCES * (this.#options.timeout ?? SILENCE)];
    return new ReadableStream(
      {
        pull: async (controller): Promise<void> => {
          if (Date.now() - start > longest) {
            throw new RemoteError(
              "unreachable",
              `${withoutQuery(url)} took longer than ${formatDuration(longest)}, and was given up.`,
            );
          }
          const chunk = reader && (await this.#await(url, () => reader.read()));
          if (!chunk || chunk.done) controller.close();
          else controller.enqueue(chunk.value);
        },
      },
      { highWaterMark: 0 },
    );
  }
}
