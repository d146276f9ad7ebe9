import { type Dispatcher, fetch as fetchWith } from "undici";
import { Dispatchers } from "./dispatchers.ts";

/** A `fetch` that trusts and reaches what tofu does, so that what works for one works for the other. */
export function createClientFetch(extraAuthorities?: string): typeof fetch {
  const dispatchers = new Dispatchers(extraAuthorities);
  // Each hop of a redirect chooses again.
  const dispatch: Dispatcher["dispatch"] = (options, handler) =>
    dispatchers.to(new URL(String(options.origin))).dispatch(options, handler);
  return ((url: string | URL, init?: object) =>
    fetchWith(url, { ...init, dispatcher: { dispatch } as Dispatcher })) as unknown as typeof fetch;
}

/** The error beneath a failed `fetch`. */
export function rootCause(error: unknown): NodeJS.ErrnoException {
  const { cause, errors } = error as { cause?: unknown; errors?: unknown[] };
  const inner = cause ?? errors?.[0];
  return inner instanceof Error ? rootCause(inner) : (error as NodeJS.ErrnoException);
}
