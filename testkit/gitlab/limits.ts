import { json, text } from "../replies.ts";

export interface Rate {
  limit: number;
  seconds: number;
}

/** gitlab.com's limits. A test may change them. */
export class Limits {
  /** For each caller. */
  api: Rate = { limit: 2000, seconds: 60 };
  /** For each user and project. */
  archives: Rate = { limit: 5, seconds: 60 };
  /** All who have no token share it, for each project. */
  anonymousArchives: Rate = { limit: 100, seconds: 60 };
  readonly #windows = new Map<string, { count: number; resetAt: number }>();

  reset(): void {
    this.#windows.clear();
  }

  /** The headers for the answer, or the 429. */
  takeRequest(caller: string): Record<string, string> | Response {
    const { count, resetAt } = this.#take(caller, this.api);
    const headers = {
      "ratelimit-limit": String(this.api.limit),
      "ratelimit-observed": String(count),
      "ratelimit-remaining": String(Math.max(0, this.api.limit - count)),
      "ratelimit-reset": String(resetAt),
    };
    return count > this.api.limit ? text("Retry later\n", 429, { ...headers, ...retryAfter(resetAt) }) : headers;
  }

  /** The 429, if it is one too many. */
  takeArchive(isAnonymous: boolean, projectId: number): Response | undefined {
    const rate = isAnonymous ? this.anonymousArchives : this.archives;
    const { count, resetAt } = this.#take(`archive ${isAnonymous} ${projectId}`, rate);
    const message = { error: "This archive has been requested too many times. Try again later." };
    return count > rate.limit ? json({ message }, 429, retryAfter(resetAt)) : undefined;
  }

  #take(key: string, { seconds }: Rate): { count: number; resetAt: number } {
    const [now, open] = [Date.now() / 1000, this.#windows.get(key)];
    const window = open && now < open.resetAt ? open : { count: 0, resetAt: Math.ceil(now + seconds) };
    window.count++;
    this.#windows.set(key, window);
    return window;
  }
}

function retryAfter(resetAt: number): Record<string, string> {
  return { "retry-after": String(Math.max(1, Math.ceil(resetAt - Date.now() / 1000))) };
}
