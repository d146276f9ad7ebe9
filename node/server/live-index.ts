import { statSync } from "node:fs";
import { join } from "node:path";
import { mapValues } from "es-toolkit";
import { messageOf, unlessThrown } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { IndexReader, TreeIndex } from "../../registry/ports/tree-index.ts";
import { stampOf } from "../../registry/storage/node/fs-helpers.ts";
import type { IndexFile } from "../../registry/storage/node/index-file.ts";
import { refreshPaths } from "../../registry/tree/index-files.ts";
import { currentIndex, scanTree } from "../current-index.ts";
import type { Workspace } from "../workspace.ts";

const TICK = SECOND / 4;
const LEAST_REST = SECOND;
/** What a scan costs. Timing one would also count the requests that are answered in between. */
const MILLISECONDS_PER_FILE = 0.02;
/** Rest after a scan, as a multiple of its cost: with no hint of a change, and with one. */
const REST_FACTOR = { routine: 12, hinted: 2 };

/**
 * An index that follows its tree. File watchers do not scale to tens of thousands of folders, so the
 * tree is scanned in a small share of the time, and at once when git or one of our commands has written.
 */
export class LiveIndex {
  /** Grows with every change that this process notices. */
  revision = 0;
  #file: IndexFile | undefined;
  #opening: Promise<IndexFile> | undefined;
  #generation = -1;
  #scanCost = 0;
  #lastScan = { hints: "", at: Date.now() };

  constructor(private readonly workspace: Workspace) {}

  /** Undefined while the index is being built. */
  get current(): TreeIndex | undefined {
    return this.#file?.index;
  }

  async ready(signal?: AbortSignal): Promise<TreeIndex> {
    return (await this.#open(signal)).index;
  }

  #open(signal?: AbortSignal): Promise<IndexFile> {
    this.#opening ??= currentIndex(this.workspace, signal).then(
      (file) => {
        this.#file = file;
        this.revision++;
        return file;
      },
      (error: unknown) => {
        this.#opening = undefined;
        throw error;
      },
    );
    return this.#opening;
  }

  /** Lookups that wait for the index to be built, and for it to be rebuilt if they find it corrupt. */
  get reader(): IndexReader {
    return {
      settings: () => this.#read((index) => index.settings()),
      ownerKeys: (owner) => this.#read((index) => index.ownerKeys(owner)),
      provider: (address) => this.#read((index) => index.provider(address)),
      release: (address, version) => this.#read((index) => index.release(address, version)),
      module: (address) => this.#read((index) => index.module(address)),
      problem: (address) => this.#read((index) => index.problem(address)),
    };
  }

  /** The whole index, with each call repeated on a new one if it finds this one corrupt. */
  async recovering(): Promise<TreeIndex> {
    type Method = (...given: unknown[]) => Promise<unknown>;
    const methods = mapValues(
      await this.ready(),
      (_, name): Method =>
        (...given) =>
          this.#read((index) => (index[name] as Method)(...given)),
    );
    return methods as unknown as TreeIndex;
  }

  /** Indexes this process's own writes. It never fails, since they are made, and the next scan tries again. */
  async refresh(paths: readonly string[]): Promise<void> {
    const { ports } = this.workspace;
    try {
      await refreshPaths({ ...ports, index: await this.ready() }, paths);
    } catch (error) {
      ports.log.error(`${paths[0]} will be indexed later: ${messageOf(error)}`, { path: paths[0] });
    }
    this.revision++;
  }

  /** Follows the tree. */
  readonly job: BackgroundJob = {
    failure: "The index could not be updated",
    restAfterFailure: TICK,
    step: async (signal) => {
      if (this.#file?.isLost()) this.#discard();
      const file = await this.#open(signal);
      const hints = this.#hints();
      const rest =
        hints === this.#lastScan.hints
          ? Math.max(LEAST_REST, REST_FACTOR.routine * this.#scanCost)
          : REST_FACTOR.hinted * this.#scanCost;
      if (Date.now() - this.#lastScan.at >= rest) {
        this.#lastScan.hints = hints;
        await this.#scan(file, signal);
        this.#lastScan.at = Date.now();
      }
      // Another server, or the `index` command, may share the file.
      const generation = await file.index.generation();
      if (generation !== this.#generation) this.revision++;
      this.#generation = generation;
      return TICK;
    },
  };

  close(): void {
    this.#file?.close();
  }

  async #read<T>(lookup: (index: TreeIndex) => Promise<T>): Promise<T> {
    const file = this.#file;
    try {
      if (file) return await lookup(file.index);
    } catch (error) {
      if (!file?.isLost() && file === this.#file) throw error;
      if (file === this.#file) this.#discard();
    }
    return lookup(await this.ready());
  }

  async #scan(file: IndexFile, signal: AbortSignal): Promise<void> {
    let updated = 0;
    const onProgress = (progress: { updated: number }): void => {
      if (progress.updated > updated) this.revision++;
      updated = progress.updated;
    };
    const result = await scanTree(this.workspace, file, { signal, onProgress });
    this.#scanCost = result.files * MILLISECONDS_PER_FILE;
    if (result.updated + result.removed > 0) {
      this.workspace.ports.log.info(`Reindexed ${result.updated} files, removed ${result.removed}.`, { ...result });
    }
  }

  #hints(): string {
    const { dataFolder, state } = this.workspace;
    return [state.changeMarker, join(dataFolder, ".git", "index")]
      .map((file) => unlessThrown(() => stampOf(statSync(file))))
      .join();
  }

  #discard(): void {
    this.workspace.ports.log.warn("The index is missing or corrupt, and is being rebuilt.");
    this.#file?.close();
    [this.#file, this.#opening] = [undefined, undefined];
    this.revision++;
  }
}
