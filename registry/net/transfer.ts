export const USER_AGENT = "tofu-registry";
export const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** `silent`: nothing came within the timeout. `slow`: the body outlasted its allowance. */
export type TransferFault = "network" | "silent" | "slow" | "redirects";

export interface Transfer {
  url: URL;
  /** Sends one hop, and follows no redirect. */
  send(url: URL, signal: AbortSignal): Promise<Response>;
  /** Throws for a redirect that must not be followed. */
  checkRedirect?(url: URL): void;
  /** How long the other end may stay silent, before the headers or in the middle of the body. */
  timeout: number;
  /** How long a body may have taken once this many bytes have come, so that a trickle ends. */
  allowance(received: number): number;
  onBytes?(count: number): void;
  errorFor(fault: TransferFault, url: URL, cause?: unknown): Error;
  signal?: AbortSignal;
}

/** `body` opens the response's body with the timeouts applied, and is null if it has none. */
type Consume<T> = (response: Response, url: URL, body: () => ReadableStream<Uint8Array> | null) => Promise<T>;

/**
 * One request, for as long as `consume` runs. Redirects are followed here, so that the caller decides for each host
 * whether it is asked, and whether it gets a token.
 */
export async function transfer<T>(request: Transfer, consume: Consume<T>): Promise<T> {
  const { signal, timeout, errorFor } = request;
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal?.reason);
  let url = request.url;
  let isFinished = false;
  const timers = new Set<ReturnType<typeof setTimeout>>();

  function guarded<R>(wait: Promise<R>): Promise<R> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(errorFor("silent", url)), timeout);
      timers.add(timer);
      wait
        .then(resolve, (error) => reject(signal?.aborted ? signal.reason : errorFor("network", url, error)))
        .finally(() => {
          clearTimeout(timer);
          timers.delete(timer);
        });
    });
  }

  function guardedBody({ body }: Response): ReadableStream<Uint8Array> | null {
    isFinished = body === null;
    if (!body) return null;
    const [reader, start] = [body.getReader(), Date.now()];
    let received = 0;
    return new ReadableStream({
      async pull(stream): Promise<void> {
        const { done, value } = await guarded(reader.read());
        isFinished = done;
        if (done) return stream.close();
        received += value.length;
        request.onBytes?.(value.length);
        if (Date.now() - start > request.allowance(received)) throw errorFor("slow", url);
        stream.enqueue(value);
      },
    });
  }

  signal?.addEventListener("abort", abort, { once: true });
  try {
    for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
      const response = await guarded(request.send(url, controller.signal));
      const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
      if (location === null || !URL.canParse(location, url))
        return await consume(response, url, () => guardedBody(response));
      await response.body?.cancel().catch(() => undefined);
      url = new URL(location, url);
      request.checkRedirect?.(url);
    }
    throw errorFor("redirects", request.url);
  } finally {
    signal?.removeEventListener("abort", abort);
    if (!isFinished) controller.abort();
    // A read of a body that is given up may never settle, and its timer would keep a command from ending.
    for (const timer of timers) clearTimeout(timer);
  }
}
