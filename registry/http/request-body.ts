import type { Context } from "hono";
import { type Bytes, readAll } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeBytes } from "../domain/limits.ts";
import { streamFrom } from "../domain/streams.ts";

/** A client that hangs up is no fault of the registry's. */
async function* chunksSent(body: ReadableStream<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  try {
    yield* body ?? [];
  } catch {
    throw new RegistryError("invalid-input", "The request was cut short. Send it again.");
  }
}

export function streamBody({ req }: Context): ReadableStream<Uint8Array> {
  return streamFrom(chunksSent(req.raw.body));
}

/** Reads a request's body. One that declares itself too large is refused unread. */
export async function readBody(context: Context, limit: number): Promise<Bytes> {
  if (Number(context.req.header("content-length")) > limit) {
    throw new RegistryError("too-large", `The request is over the limit of ${describeBytes(limit)}.`);
  }
  return readAll(streamBody(context), limit, "The request");
}
