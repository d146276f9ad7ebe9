/** A version that a client has asked for, and that has no kept copy. */
export interface Wish {
  address: string;
  /** Canonical. */
  version: string;
}

export interface KeepUsage {
  /** What the crawler has stored. */
  keptBytes: number;
  /** What was downloaded for wishes on this day, by UTC. */
  fetchedBytes: number;
}

/** The wishes that wait for the crawler, and what keeping has cost. */
export interface KeepStore {
  /** A wish that is there already keeps its place, and its back-off. */
  add(wishes: readonly Wish[], now: number): Promise<void>;
  /** Due wishes of the one package that has waited longest, apart from the given ones. */
  next(now: number, limit: number, apartFrom: readonly string[]): Promise<(Wish & { attempts: number })[]>;
  /** Counts an attempt. */
  postpone(address: string, versions: readonly string[], dueAt: number): Promise<void>;
  remove(address: string, versions: readonly string[]): Promise<void>;
  countWishes(): Promise<number>;
  /** `kept` has the sizes of stored files, by hash. One that was counted before, and was lost since, is not counted again. */
  addUsage(usage: { kept?: ReadonlyMap<string, number>; fetchedBytes?: number }, now: number): Promise<void>;
  /** Takes removed files, with their sizes, off what the crawler has stored. One that was never counted changes nothing. */
  release(removed: ReadonlyMap<string, number>, now: number): Promise<void>;
  usage(now: number): Promise<KeepUsage>;
}
