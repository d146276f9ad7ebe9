import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { formatDuration, HOUR, MINUTE, SECOND, sleep } from "../../registry/domain/time.ts";
import { RemoteError } from "../../registry/net/remote.ts";
import { ApiError } from "../net/api-client.ts";
import { output } from "../output.ts";
import type { Verdict } from "./report.ts";

/** Stated in docs/reference/limits.md. */
const PATIENCE = { pauses: 20, total: HOUR };
const VERDICTS: readonly (string | undefined)[] = [
  "invalid-input",
  "invalid-file",
  "too-large",
  "not-found",
  "conflict",
];

/** How long either registry has asked to be left alone, if it has. */
function pauseAskedBy(error: unknown): number | undefined {
  if (!(error instanceof ApiError || error instanceof RemoteError)) return undefined;
  return error.retryAfter ? error.retryAfter * SECOND : error.httpStatus === 429 ? MINUTE : undefined;
}

/** Waits out a rate limit that has outlasted a request's own retries. */
export async function patiently<T>(work: () => Promise<T>): Promise<T> {
  for (let [pauses, total] = [1, 0]; ; pauses++) {
    try {
      return await work();
    } catch (error) {
      const pause = pauseAskedBy(error) ?? Infinity;
      total += pause;
      if (pauses > PATIENCE.pauses || total > PATIENCE.total) throw error;
      output.warn(`Waiting for ${formatDuration(pause)}. ${messageOf(error)}`);
      await sleep(pause);
    }
  }
}

/** Whether every further request would fail in the same way. */
export function endsTheRun(error: unknown): boolean {
  return (
    pauseAskedBy(error) !== undefined || (error instanceof ApiError && [undefined, 401].includes(error.httpStatus))
  );
}

/** A version is refused if trying again would change nothing, and otherwise has failed. */
export function verdictOn(error: unknown): Verdict {
  const refusal = error instanceof ApiError ? error.refusal : undefined;
  const code = refusal?.code ?? (error instanceof RegistryError ? error.code : undefined);
  return error instanceof Refusal || VERDICTS.includes(code)
    ? { outcome: "refused", reason: refusal?.message ?? messageOf(error) }
    : { outcome: "failed", reason: messageOf(error) };
}
