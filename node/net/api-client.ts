import * as z from "zod";
import { type Bytes, encodeText, readAll, streamFrom, streamOf } from "../../registry/domain/bytes.ts";
import { RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { parseJson } from "../../registry/domain/json-file.ts";
import { KIB, MIB } from "../../registry/domain/limits.ts";
import { MINUTE, SECOND, sleep } from "../../registry/domain/time.ts";
import type { RequestLine } from "../../registry/http/route.ts";
import { retryAfterIn } from "../../registry/net/retries.ts";
import { networkFault } from "./network-faults.ts";

const FIRST_PAUSE = SECOND / 4;
const LONGEST_PAUSE = MINUTE;
const LONGEST_SILENCE = 10 * MINUTE;
const SENT_AT_ONCE = 16 * KIB;
const LARGEST_JSON = 64 * MIB;

export interface TokenSource {
  /** Where the token is from, for messages. */
  place: string;
  token(): Promise<string>;
}

export interface ApiClientOptions {
  /** The registry's URL, without a final slash. */
  url: string;
  /** Without any, it asks as anyone may. */
  tokens?: TokenSource;
  fetch?: typeof fetch;
  /** More than the default of 1 only if every request is safe to repeat. */
  attempts?: number;
  /** How long an attempt may go without sending or receiving anything. */
  timeout?: number;
  /** Stops further attempts. A request under way is finished, so that its outcome is known. */
  signal?: AbortSignal;
}

/** Bytes with their media type, or a value to send as JSON. */
export type RequestBody = { bytes: Bytes; type?: string } | { json: unknown };

const errorBodySchema = z.object({ errors: z.array(z.string()).min(1), code: z.string().optional().catch(undefined) });

/** A request that failed. Without a status, it got no answer. */
export class ApiError extends RegistryError {
  constructor(
    message: string,
    readonly httpStatus?: number,
    /** Present if the registry itself refused, rather than something in front of it. */
    readonly refusal?: { message: string; code?: string },
    retryAfter?: number,
  ) {
    super("upstream-unavailable", message, { retryAfter });
  }
}

/** Undefined if the body is not JSON. */
export async function readJsonBody({ body }: Response): Promise<unknown> {
  const bytes = await readAll(body, LARGEST_JSON, "The answer");
  return unlessThrown(() => parseJson(bytes));
}

/** What a registry's error body says. */
export function refusalIn(json: unknown): ApiError["refusal"] {
  const { data } = errorBodySchema.safeParse(json);
  return data && { message: data.errors.join(" "), code: data.code };
}

function likelyCause({ status, headers }: Response): string {
  if (status === 413)
    return "A proxy in front of it limits requests: allow 64 MiB (in nginx, client_max_body_size 64m).";
  const [target] = headers.get("location")?.split(/(?:\/private)?\/api\/v1\/|\?/) ?? [];
  if (target !== undefined) return `It redirects to ${target}. Give the final URL as --registry.`;
  return "Check that --registry is the URL of a running tofu-registry, and not of a static copy.";
}

function encode(body: RequestBody | undefined): { bytes?: Bytes; type: string } {
  if (body && "json" in body) return { bytes: encodeText(JSON.stringify(body.json)), type: "application/json" };
  return { bytes: body?.bytes, type: body?.type ?? "application/octet-stream" };
}

interface SilenceLimit {
  signal: AbortSignal;
  /** Each chunk that passes starts the time afresh. */
  watch(): TransformStream<Uint8Array, Uint8Array>;
}

function silenceLimit(milliseconds: number): SilenceLimit {
  const controller = new AbortController();
  const expire = (): void => controller.abort(new DOMException("Nothing was sent or received.", "TimeoutError"));
  const timer = setTimeout(expire, milliseconds).unref();
  const transform: TransformerTransformCallback<Uint8Array, Uint8Array> = (chunk, next) => {
    timer.refresh();
    next.enqueue(chunk);
  };
  return { signal: controller.signal, watch: () => new TransformStream({ transform }) };
}

/** Sends the bytes as a stream. Given them whole, `fetch` allows five minutes for all of them and the answer. */
function withBody(init: RequestInit & { headers: object }, bytes: Bytes, silence: SilenceLimit): RequestInit {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let at = 0; at < bytes.length; at += SENT_AT_ONCE) yield bytes.subarray(at, at + SENT_AT_ONCE);
  }
  const headers = { ...init.headers, "content-length": String(bytes.length) };
  const body = streamFrom(chunks()).pipeThrough(silence.watch());
  // With credentials, `fetch` answers a 401 by sending the body again, which a stream does not allow.
  return { ...init, headers, body, duplex: "half", credentials: "omit" } as RequestInit;
}

/** The client of this program's own API. It follows no redirect, so the token goes nowhere else. */
export class ApiClient {
  constructor(private readonly options: ApiClientOptions) {}

  /** For an answer that fits the schema, whatever its status: a refused upload is described like an accepted one. */
  json<T>(route: RequestLine, schema: z.ZodType<T>, body?: RequestBody): Promise<T> {
    return this.#request(route, body, async (response) => {
      const json = await readJsonBody(response);
      const parsed = schema.safeParse(json);
      if (parsed.success) return parsed.data;
      throw this.#failure(response, json);
    });
  }

  /** The JSON of a successful answer, or undefined if it has no content. */
  answer(route: RequestLine, body?: RequestBody): Promise<unknown> {
    return this.#request(route, body, async (response) => {
      const json = await readJsonBody(response);
      if (response.status === 204 || (response.ok && json !== undefined)) return json;
      throw this.#failure(response, json);
    });
  }

  /** For an answer with no content. */
  send(route: RequestLine, body?: RequestBody): Promise<void> {
    return this.#request(route, body, async (response) => {
      if (response.status !== 204) throw this.#failure(response, await readJsonBody(response));
    });
  }

  /** For an answer of bytes. If the connection breaks while `consume` runs, it runs again. */
  read<T>(
    route: RequestLine,
    consume: (content: ReadableStream<Uint8Array>) => T | Promise<T>,
    body?: RequestBody,
  ): Promise<T> {
    return this.#request(route, body, async (response) => {
      if (!response.ok) throw this.#failure(response, await readJsonBody(response));
      return consume(response.body ?? streamOf(new Uint8Array()));
    });
  }

  async #request<T>(
    route: RequestLine,
    body: RequestBody | undefined,
    read: (response: Response) => Promise<T>,
  ): Promise<T> {
    const { tokens, fetch: send = fetch, attempts = 1, timeout = LONGEST_SILENCE, signal } = this.options;
    const [method, path] = route.split(" ");
    const url = new URL(this.options.url + path);
    const { bytes, type } = encode(body);
    for (let attempt = 1; ; attempt++) {
      signal?.throwIfAborted();
      const headers = { ...(tokens && { authorization: `Bearer ${await tokens.token()}` }), "content-type": type };
      const silence = silenceLimit(timeout);
      let pause = FIRST_PAUSE * 2 ** (attempt - 1);
      try {
        const init = { method, headers, redirect: "manual", signal: silence.signal } as const;
        const answer = await send(url, bytes ? withBody(init, bytes, silence) : init);
        const response = new Response(answer.body?.pipeThrough(silence.watch()), answer);
        const mayPass = response.status >= 500 || response.status === 408 || response.status === 429;
        if (attempt === attempts || !mayPass) return await read(response);
        pause = Math.min(Number(response.headers.get("retry-after")) * SECOND, LONGEST_PAUSE) || pause;
        await response.body?.cancel();
      } catch (error) {
        if (error instanceof RegistryError) throw error;
        const { step, detail } = networkFault(error, url);
        if (step === "tls") throw new ApiError(detail);
        if (attempt === attempts) throw new ApiError(attempts > 1 ? `${detail} Run the command again.` : detail);
      }
      await sleep(pause, signal);
    }
  }

  #failure(response: Response, json: unknown): ApiError {
    const { url, tokens } = this.options;
    const { status } = response;
    const refusal = refusalIn(json);
    const sent = status === 401 || status === 403 ? ` Sent: ${tokens?.place ?? "no token"}.` : "";
    return new ApiError(
      `${url} answered ${status}. ${refusal?.message ?? likelyCause(response)}${sent}`,
      status,
      refusal,
      retryAfterIn(response.headers),
    );
  }
}
