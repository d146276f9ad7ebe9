import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { unlessThrown } from "../../registry/domain/errors.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { MOST_REDIRECTS, type Transfer, transfer, USER_AGENT } from "../../registry/net/transfer.ts";
import { describeUrl, networkFailure, SourceError } from "./errors.ts";
import type { Spending } from "./session.ts";

const MAX_API_BODY = 64 * MIB;
/** A body must average this many bytes a second after its first minutes, or a trickle would never end. */
const MIN_BYTES_PER_SECOND = 10_000;
const GRACE_IN_TIMEOUTS = 6;
const PERMANENT_REDIRECTS = [301, 308];

export interface Exchange {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** Sets `Sec-Fetch-Mode`, which `fetch` does not take as a header. */
  mode?: "same-origin";
  /** The Authorization header for one hop, if that host may have it. */
  authorize?(url: URL): string | undefined;
  /** Throws for a redirect that must not be followed. */
  checkRedirect?(url: URL): void;
  onRedirect?(url: URL, isPermanent: boolean): void;
  timeout: number;
  signal?: AbortSignal;
  /** Where its requests and bytes are counted. */
  spent?: Spending;
}

export function bodyOf({ body }: Response): Promise<Bytes> {
  return readAll(body, MAX_API_BODY, "The code host's answer");
}

/** Undefined for text that is not JSON. The parser's error would quote the text, which may hold a token. */
export function jsonIn(text = ""): unknown {
  return unlessThrown(() => JSON.parse(text));
}

/** One request to a code host with its redirects, for as long as `consume` runs. */
export async function exchange<T>(request: Exchange, consume: (response: Response) => Promise<T>): Promise<T> {
  const { method, body, mode, timeout, spent } = request;
  const start = new URL(request.url);
  const { authorization: given, ...otherHeaders } = request.headers ?? {};
  let lastStatus = 0;
  const hops: Transfer = {
    ...request,
    url: start,
    checkRedirect(url) {
      request.checkRedirect?.(url);
      request.onRedirect?.(url, PERMANENT_REDIRECTS.includes(lastStatus));
    },
    async send(url, signal) {
      const authorization = request.authorize?.(url) ?? (url.origin === start.origin ? given : undefined);
      const headers = { ...otherHeaders, "user-agent": USER_AGENT, ...(authorization && { authorization }) };
      if (spent) spent.requests++;
      const response = await fetch(url, { method, headers, body, ...(mode && { mode }), redirect: "manual", signal });
      lastStatus = response.status;
      return response;
    },
    allowance: (received) => GRACE_IN_TIMEOUTS * timeout + (1000 * received) / MIN_BYTES_PER_SECOND,
    onBytes(count) {
      if (spent) spent.bytes += count;
    },
    errorFor(fault, url, cause) {
      if (fault === "network") return networkFailure(cause, url.href);
      return fault === "redirects"
        ? new SourceError("refused", `${describeUrl(request.url)} redirects more than ${MOST_REDIRECTS} times.`)
        : new SourceError("timeout", `${describeUrl(request.url)} did not answer within ${timeout / 1000} s.`);
    },
  };
  return transfer(hops, ({ status, headers }, _, content) => consume(new Response(content(), { status, headers })));
}
