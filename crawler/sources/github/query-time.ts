import { MINUTE, SECOND } from "../../../registry/domain/time.ts";

/** GitHub allows GraphQL this much processor time a minute, and says to estimate it by response time. */
const ALLOWED = 60 * SECOND;
/** GitHub cuts a query off after this long. */
const LONGEST_QUERY = 10 * SECOND;

/** The response time of the last minute's queries. One under way counts as the longest possible. */
export class QueryTime {
  #queries: { endsAt: number; milliseconds: number }[] = [];

  /** When another query may start. */
  freeAt(): number {
    this.#queries = this.#queries.filter(({ endsAt }) => endsAt + MINUTE > Date.now());
    const spent = this.#queries.reduce((total, { milliseconds }) => total + milliseconds, 0);
    return spent + LONGEST_QUERY <= ALLOWED ? 0 : Math.min(...this.#queries.map(({ endsAt }) => endsAt)) + MINUTE;
  }

  /** Returns what to call when the query has ended. */
  start(): () => void {
    const startedAt = Date.now();
    const query = { endsAt: startedAt + LONGEST_QUERY, milliseconds: LONGEST_QUERY };
    this.#queries.push(query);
    return () => void Object.assign(query, { endsAt: Date.now(), milliseconds: Date.now() - startedAt });
  }
}
