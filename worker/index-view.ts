import { RegistryError } from "../registry/domain/errors.ts";
import { SECOND, sleep } from "../registry/domain/time.ts";
import type { IndexReader, TreeIndex } from "../registry/ports/tree-index.ts";
import { type IndexState, indexState } from "../registry/storage/cloudflare/d1-index.ts";
import { treeReader } from "../registry/tree/tree-reader.ts";
import type { IndexedTree } from "./indexed-tree.ts";

/** How long a change that another isolate made may go unnoticed. */
const LOOK_EVERY = SECOND;
const LOOK_WHILE_WAITING = 200;

/** What one isolate knows of an index. It holds values, never promises, which may not outlive their request. */
export class IndexView {
  /** Grows with every change that this isolate notices. */
  revision = 0;
  #state: IndexState | undefined;
  #lookedAt = 0;
  // Looks overlap, so each has a number: the last one started, the one in force, and the last before a write.
  #started = 0;
  #applied = 0;
  #outdated = 0;

  constructor(private readonly data: IndexedTree) {}

  get isComplete(): boolean {
    return this.#state?.isComplete === true;
  }

  /** Changes with every change to the index. */
  get generation(): number | undefined {
    return this.#state?.generation;
  }

  get filesEpoch(): string | undefined {
    return this.#state?.filesEpoch;
  }

  /** Until the index is complete, the protocols are answered from the tree. */
  get reader(): IndexReader {
    return this.isComplete ? this.data.index : treeReader(this.data.served);
  }

  /** Waits at most that many milliseconds for it to be complete. */
  async index(patience = 0): Promise<TreeIndex> {
    for (const end = Date.now() + patience; !this.isComplete && Date.now() < end; ) {
      await sleep(LOOK_WHILE_WAITING);
      this.expire();
      await this.look();
    }
    if (this.isComplete) return this.data.index;
    throw new RegistryError("not-ready", "The index is being built. Try again in a moment.");
  }

  /** Makes every request look, until one that started after now has its answer. */
  expire(): void {
    this.#outdated = this.#started;
  }

  /** Returns whether it looked. */
  async look(): Promise<boolean> {
    if (this.#applied > this.#outdated && Date.now() - this.#lookedAt < LOOK_EVERY) return false;
    this.#lookedAt = Date.now();
    const number = ++this.#started;
    const state = await indexState(this.data.driver);
    if (number < this.#applied) return true;
    this.#applied = number;
    if (state.generation === this.generation && state.isComplete === this.isComplete) return true;
    this.#state = state;
    this.revision++;
    return true;
  }
}
