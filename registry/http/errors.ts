import { RegistryError } from "../domain/errors.ts";
import type { Log } from "../ports/runtime.ts";
import type { RequestNotes } from "./request-notes.ts";

/** An error is never cached: a version that was just listed must not answer 404. */
export const ERROR_HEADERS = {
  "content-type": "application/json",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
} as const;

/** The registry protocols' error body. */
export function errorBody({ message, code }: RegistryError): string {
  return JSON.stringify({ errors: [message], code });
}

/** What an error says in its headers, as a page or as JSON. */
export function headersOf({ status, retryAfter }: RegistryError): Record<string, string> {
  if (status === 401) return { "www-authenticate": "Bearer" };
  if (status === 408) return { connection: "close" };
  return retryAfter === undefined ? {} : { "retry-after": String(retryAfter) };
}

export function errorResponse(error: RegistryError, more?: Record<string, string>): Response {
  const headers = { ...ERROR_HEADERS, ...headersOf(error), ...more };
  return new Response(errorBody(error), { status: error.status, headers });
}

/** What a caller may be told about an error. An unexpected one is logged, without the query, which may hold secrets. */
export function publicError(
  error: unknown,
  { req }: { req: { method: string; path: string } },
  log: Log,
  { logged }: RequestNotes = {},
): RegistryError {
  if (error instanceof RegistryError) return error;
  const fields = { request_id: logged?.id, error: error instanceof Error ? error.stack : String(error) };
  log.error(`${req.method} ${logged?.path ?? req.path} failed${logged ? ` (request ${logged.id})` : ""}`, fields);
  return new RegistryError("internal", "The registry failed to answer. Try again; its log has the cause.");
}
