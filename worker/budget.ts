import { type SourceSession, spentBy } from "../crawler/sources/session.ts";
import type { Source, Sources } from "../crawler/sources/source.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";

export interface Share {
  queries: number;
  subrequests: number;
  milliseconds: number;
}

/** An invocation may have 1,000 queries, 10,000 subrequests and five minutes of processor. The rest is for finishing. */
export const SHARE: Share = { queries: 500, subrequests: 3000, milliseconds: 4 * MINUTE };

export type Spending = Pick<Budget, "spend">;

const CHECK_EVERY = 50;

/** Counts what an invocation spends, and aborts its signal when that is its share. */
export class Budget {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly #sessions = new Set<SourceSession>();
  readonly #start = Date.now();
  readonly #timer = setInterval(() => this.spend({}), CHECK_EVERY);
  #queries = 0;
  #calls = 0;

  constructor(private readonly share: Share) {}

  spend({ queries = 0, calls = 0 }: { queries?: number; calls?: number }): void {
    this.#queries += queries;
    this.#calls += calls;
    const fetches = spentBy(this.#sessions).requests;
    const isSpent =
      this.#queries >= this.share.queries ||
      this.#queries + this.#calls + fetches >= this.share.subrequests ||
      Date.now() - this.#start >= this.share.milliseconds;
    if (isSpent) this.#controller.abort(new RegistryError("not-ready", "The work goes on in another invocation."));
  }

  /** The same sources, whose requests count against this budget. */
  charge([first, ...others]: Sources): Sources {
    const charged = (source: Source): Source => ({
      ...source,
      connect: (session, signal) => {
        this.#sessions.add(session);
        return source.connect(session, signal);
      },
    });
    return [charged(first), ...others.map(charged)];
  }

  end(): void {
    clearInterval(this.#timer);
  }
}
