import { readAll } from "../../registry/domain/bytes.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { describeUrl, networkFailure, SourceError } from "./errors.ts";
import type { Spending } from "./session.ts";

const USER_AGENT = "tofu-registry";
const MAX_REDIRECTS = 5;
const MAX_API_BODY = 64 * MIB;
/** A body must average this many bytes a second after its first minutes, or a trickle would never end. */
const MIN_BYTES_PER_SECOND = 10_000;
const GRACE_IN_TIMEOUTS = 6;

export interface Exchange {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** The Authorization header for one hop, if that host may have it. */
  authorize?(url: URL): string | undefined;
  /** Throws for a redirect that must not be followed. */
  checkRedirect?(url: URL): void;
  timeout: number;
  signal?: AbortSignal;
  /** Where its requests and bytes are counted. */
  spent?: Spending;
}

export async function bodyOf(response: Response): Promise<Uint8Array<ArrayBuffer>> {
  return response.body ? readAll(response.body, MAX_API_BODY, "The code host's answer") : new Uint8Array();
}

/** Undefined for text that is not JSON. The parser's error would quote the text, which may hold a token. */
export function jsonIn(text = ""): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * One request with its redirects, for as long as `consume` runs. Silence for longer than the timeout
 * fails it, before the headers or in the middle of the body.
 */
export async function exchange<T>(request: Exchange, consume: (response: Response) => Promise<T>): Promise<T> {
  const { signal, timeout, spent } = request;
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal?.reason);
  const tooSlow = (): SourceError =>
    new SourceError("timeout", `${describeUrl(request.url)} did not answer within ${timeout / 1000} s.`);

  async function guarded<R>(wait: Promise<R>, url: string): Promise<R> {
    const timer = setTimeout(() => controller.abort(tooSlow()), timeout);
    try {
      return await wait;
    } catch (error) {
      throw controller.signal.aborted ? controller.signal.reason : networkFailure(error, url);
    } finally {
      clearTimeout(timer);
    }
  }

  let finished = false;
  function guardedBody(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    const reader = body.getReader();
    const start = Date.now();
    let received = 0;
    return new ReadableStream({
      async pull(stream): Promise<void> {
        const { done, value } = await guarded(reader.read(), request.url);
        finished = done;
        if (done) return stream.close();
        received += value.length;
        if (spent) spent.bytes += value.length;
        if (Date.now() - start > GRACE_IN_TIMEOUTS * timeout + (1000 * received) / MIN_BYTES_PER_SECOND)
          throw tooSlow();
        stream.enqueue(value);
      },
    });
  }

  signal?.addEventListener("abort", abort, { once: true });
  try {
    let url = new URL(request.url);
    const { authorization: given, ...otherHeaders } = request.headers ?? {};
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      const authorization =
        request.authorize?.(url) ?? (url.origin === new URL(request.url).origin ? given : undefined);
      const headers = { ...otherHeaders, "user-agent": USER_AGENT, ...(authorization && { authorization }) };
      const { method, body } = request;
      if (spent) spent.requests++;
      // Redirects are followed here, to decide for each host whether it gets the token.
      const response = await guarded(
        fetch(url, { method, headers, body, redirect: "manual", signal: controller.signal }),
        url.href,
      );
      const location = response.status >= 301 && response.status <= 308 ? response.headers.get("location") : null;
      if (location === null) {
        finished = response.body === null;
        const content = response.body && guardedBody(response.body);
        return await consume(new Response(content, { status: response.status, headers: response.headers }));
      }
      await response.body?.cancel().catch(() => undefined);
      url = new URL(location, url);
      request.checkRedirect?.(url);
    }
    throw new SourceError("refused", `${describeUrl(request.url)} redirects more than ${MAX_REDIRECTS} times.`);
  } finally {
    signal?.removeEventListener("abort", abort);
    if (!finished) controller.abort();
  }
}
