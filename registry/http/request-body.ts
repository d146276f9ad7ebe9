import { TimeoutError, withTimeout } from "es-toolkit";
import type { Context } from "hono";
import type * as z from "zod";
import { type Bytes, decodeText, readAll, streamFrom } from "../domain/bytes.ts";
import { quoted, RegistryError, unlessThrown } from "../domain/errors.ts";
import { describeFlaws, flawsOf } from "../domain/json-file.ts";
import { describeBytes, KIB } from "../domain/limits.ts";
import { formatDuration, MINUTE } from "../domain/time.ts";
import { API_PATH } from "./route.ts";

/** Stated in docs/reference/limits.md. */
export const SMALL_BODY = 16 * KIB;

const SEE_THE_DESCRIPTION = ` See ${API_PATH}/openapi.json.`;

/** Stated in docs/reference/limits.md. */
const LONGEST_SILENCE = MINUTE;

/** A client that hangs up or stalls is no fault of the registry's. */
async function* chunksSent(body: ReadableStream<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  if (!body) return;
  const reader = body.getReader();
  let isStalled = false;
  try {
    for (;;) {
      const { done, value } = await withTimeout(() => reader.read(), LONGEST_SILENCE);
      if (done) return;
      yield value;
    }
  } catch (error) {
    isStalled = error instanceof TimeoutError;
    if (!isStalled) throw new RegistryError("invalid-input", "The request was cut short. Send it again.");
    throw new RegistryError(
      "request-timeout",
      `No more of the request arrived for ${formatDuration(LONGEST_SILENCE)}. Check the connection, and send it again.`,
    );
  } finally {
    // Cancelling a read that is under way could close the connection before the answer is sent.
    if (!isStalled) await reader.cancel().catch(() => undefined);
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

export function validInput<T>(schema: z.ZodType<T>, input: unknown, what: string, remedy = ""): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const flaws = describeFlaws(flawsOf(result.error)).slice(0, 500);
  throw new RegistryError("invalid-input", `That is not a valid ${what}: ${flaws}.${remedy}`);
}

/** A parameter that is given different values is refused, since the caller would not know which one counts. */
export function readQuery<T>({ req }: Context, schema: z.ZodType<T>): T {
  const [repeated] = Object.entries(req.queries()).find(([, values]) => new Set(values).size > 1) ?? [];
  if (repeated !== undefined)
    throw new RegistryError("invalid-input", `The query gives ${quoted(repeated)} different values. Give it once.`);
  return validInput(schema, req.query(), "query", SEE_THE_DESCRIPTION);
}

/** An empty body counts as `{}`. */
export async function readJson<T>(context: Context, schema: z.ZodType<T>, limit = SMALL_BODY): Promise<T> {
  const bytes = await readBody(context, limit);
  // The parser's message would quote the body, which may hold a private key.
  const json: unknown = unlessThrown(() => JSON.parse(decodeText(bytes).trim() || "{}"));
  if (json === undefined)
    throw new RegistryError("invalid-input", `The body is not JSON in UTF-8.${SEE_THE_DESCRIPTION}`);
  return validInput(schema, json, "body", SEE_THE_DESCRIPTION);
}

export async function readForm(context: Context, limit = SMALL_BODY): Promise<FormData> {
  const headers = { "content-type": context.req.header("content-type") ?? "" };
  return new Response(await readBody(context, limit), { headers }).formData().catch(() => {
    throw new RegistryError("invalid-input", `The request is not a form. Programs use the API under ${API_PATH}.`);
  });
}

/** A form's text field, or "". */
export function fieldOf(form: FormData | URLSearchParams | undefined, name: string): string {
  const value = form?.get(name);
  return typeof value === "string" ? value : "";
}
