// How D1 fails in production and miniflare's never does. The messages are those of Cloudflare's list of errors.

export const TEMPORARY = [
  "D1 DB reset because its code was updated.",
  "Internal error while starting up D1 DB storage caused object to be reset.",
  "Network connection lost.",
  "Internal error in D1 DB storage caused object to be reset.",
  "Cannot resolve D1 DB due to transient issue on remote node.",
  "Can't read from request stream because client disconnected.",
].map((message) => `D1_ERROR: ${message}`);

/** The list says to send less, not to retry. */
export const OVERLOADED = "D1_ERROR: D1 DB is overloaded. Too many requests queued.";

/**
 * Sends statements so that each write is first lost on its way, then committed with its answer lost, and only then
 * answered. Reads get through, since D1 retries them itself.
 */
export function unreliable(onFailure?: () => void) {
  const attempts = new Map<string, number>();
  let failures = 0;
  return async <T>(statements: { sql: string; values: unknown[] }[], run: () => Promise<T>): Promise<T> => {
    if (statements.every(({ sql }) => /^select/i.test(sql))) return run();
    const write = JSON.stringify(statements.map(({ sql, values }) => [sql, values]));
    const attempt = (attempts.get(write) ?? 0) + 1;
    attempts.set(write, attempt);
    if (attempt > 2) return run();
    if (attempt === 2) await run();
    onFailure?.();
    throw new Error(TEMPORARY[failures++ % TEMPORARY.length]);
  };
}
