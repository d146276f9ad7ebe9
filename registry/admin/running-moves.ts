import { LRUCache } from "lru-cache";
import type { Partitions } from "../auth/partitions.ts";
import { within } from "../domain/deadline.ts";
import { HOUR, SECOND } from "../domain/time.ts";
import type { NamespaceMove, NamespaceMover } from "../ports/namespace-move.ts";

const LONGEST_WAIT = 20 * SECOND;

/** A move may outlast a request, for its files or for a backup that it waits for. Its caller then asks again by its id. */
export class RunningMoves {
  readonly #moves = new LRUCache<string, Promise<number>>({ max: 100, ttl: HOUR, updateAgeOnGet: true });

  constructor(
    private readonly partitions: Partitions,
    private readonly mover: NamespaceMover,
    private readonly wait = LONGEST_WAIT,
  ) {}

  /** An id that is not known, as after a restart, starts the move again, which finishes it. */
  async follow(move: NamespaceMove, id: string | undefined): Promise<{ moved: number } | { move_id: string }> {
    const move_id = id ?? crypto.randomUUID();
    const key = `${move.namespace} ${move.toPrivate} ${move_id}`;
    const running = this.#moves.get(key) ?? this.#run(move);
    this.#moves.set(key, running);
    const moved = await within(this.wait, running).catch((error: unknown) => {
      this.#moves.delete(key);
      throw error;
    });
    if (moved === undefined) return { move_id };
    this.#moves.delete(key);
    return { moved };
  }

  /** When it ends, this server answers from the new place. */
  async #run(move: NamespaceMove): Promise<number> {
    const { partitions } = this;
    const paths = await this.mover(move);
    await partitions.privacy.read();
    for (const partition of [await partitions.requirePrivate(), partitions.public]) await partition.refresh(paths);
    return paths.length;
  }
}
