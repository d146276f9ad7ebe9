import { GitHub, type GitHubSession } from "../crawler/sources/github/github.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";

export interface Share {
  queries: number;
  subrequests: number;
  milliseconds: number;
}

/** An invocation may have 1,000 queries, 10,000 subrequests and five minutes of processor. The rest is for finishing. */
export const SHARE: Share = { queries: 500, subrequests: 3000, milliseconds: 4 * MINUTE };

const CHECK_EVERY = 50;
const budgets = new WeakMap<AbortSignal, Budget>();

/** Counts what an invocation spends, and aborts its signal when that is its share. */
export class Budget {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly sessions: GitHubSession[] = [];
  readonly #share: Share;
  readonly #start = Date.now();
  readonly #timer = setInterval(() => this.spend({}), CHECK_EVERY);
  #queries = 0;
  #calls = 0;

  constructor(share: Share) {
    this.#share = share;
    budgets.set(this.signal, this);
  }

  spend({ queries = 0, calls = 0 }: { queries?: number; calls?: number }): void {
    this.#queries += queries;
    this.#calls += calls;
    const fetches = this.sessions.reduce((total, { spent }) => total + spent.requests, 0);
    const isSpent =
      this.#queries >= this.#share.queries ||
      this.#queries + this.#calls + fetches >= this.#share.subrequests ||
      Date.now() - this.#start >= this.#share.milliseconds;
    if (isSpent) this.#controller.abort(new RegistryError("not-ready", "The work goes on in another invocation."));
  }

  end(): void {
    clearInterval(this.#timer);
  }
}

/** Outlives invocations, for its caches. Each session is charged to the budget whose signal it has. */
export class ChargedGitHub extends GitHub {
  override session(...args: Parameters<GitHub["session"]>): GitHubSession {
    const session = super.session(...args);
    if (args[0]) budgets.get(args[0])?.sessions.push(session);
    return session;
  }
}
