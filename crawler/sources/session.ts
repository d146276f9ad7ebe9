import { ConnectionLost, isFailure, SourceError } from "./errors.ts";
import type { Source, SourceClient, Sources } from "./source.ts";

const FAILURES_THAT_MEAN_AN_OUTAGE = 40;

export interface Spending {
  requests: number;
  /** Those that count against a quota of requests. */
  restRequests: number;
  /** What counts against a quota of GraphQL points. */
  points: number;
  bytes: number;
}

export interface SessionOptions {
  /** Files are fetched with the credentials. */
  readsPrivate?: boolean;
  /** The share of the hourly quota after which requests wait for the next hour. Default: all of it. */
  quotaShare?: number;
  /** Told why requests wait for a rate limit, and told nothing once they pass again. */
  onLimit?(reason: string | undefined): Promise<unknown>;
}

/** The use of one source by one piece of work: what its requests have cost, and how they have fared. */
export class SourceSession {
  /** Aborts with the work's signal, and at an outage. */
  readonly signal: AbortSignal;
  readonly client: SourceClient;
  readonly spent: Spending = { requests: 0, restRequests: 0, points: 0, bytes: 0 };
  /** Whether each kind of request that was sent has had a usable answer. */
  readonly answered: Record<string, boolean> = {};
  /** Requests that have failed since the last one that got an answer. */
  failuresInARow = 0;
  firstError?: SourceError;
  /** The error that ended the session, because other packages would only meet it too. */
  outage?: SourceError;
  readonly #stop = new AbortController();
  readonly #limits = new Map<string, string>();

  constructor(
    readonly source: Source,
    signal?: AbortSignal,
    readonly options: SessionOptions = {},
  ) {
    this.signal = signal ? AbortSignal.any([signal, this.#stop.signal]) : this.#stop.signal;
    this.client = source.connect(this, this.signal);
  }

  /** The limit that a request has met, if none has passed since. */
  get awaitedLimit(): string | undefined {
    return [...this.#limits.values()][0];
  }

  async noteLimit(resource: string, reason: string | undefined): Promise<void> {
    const before = this.awaitedLimit;
    if (reason === undefined) this.#limits.delete(resource);
    else this.#limits.set(resource, reason);
    if (this.awaitedLimit !== before) await this.options.onLimit?.(this.awaitedLimit);
  }

  /** Ends the session if the error is an outage. */
  noteError(error: unknown): void {
    if (this.signal.aborted || !(error instanceof SourceError)) return;
    this.firstError ??= error;
    // A firewall may refuse a connection, or accept it and hang up.
    const wasNeverReached = this.spent.bytes === 0 && (error instanceof ConnectionLost || error.kind === "unreachable");
    const keepsFailing = this.failuresInARow >= FAILURES_THAT_MEAN_AN_OUTAGE;
    if (!wasNeverReached && !keepsFailing && !isFailure(error, "bad-credentials", "rate-limited")) return;
    this.outage = error;
    this.#stop.abort();
  }
}

/** One for each source, in the same order. */
export type Sessions = readonly [SourceSession, ...SourceSession[]];

export function openSessions([first, ...others]: Sources, signal: AbortSignal, options: SessionOptions): Sessions {
  const open = (source: Source): SourceSession => new SourceSession(source, signal, options);
  return [open(first), ...others.map(open)];
}

export function spentBy(sessions: Iterable<SourceSession>): Spending {
  const sum = (name: keyof Spending): number => [...sessions].reduce((total, { spent }) => total + spent[name], 0);
  return { requests: sum("requests"), restRequests: sum("restRequests"), points: sum("points"), bytes: sum("bytes") };
}
