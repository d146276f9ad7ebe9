import { DAY } from "../domain/time.ts";

export const UPLOADS_KEPT_FOR = DAY;

/** Parts of releases that are not published yet. Nothing serves them, and `put` clears those that were abandoned. */
export interface Uploads {
  /** Keys are 64 hex digits. A stream that fails, or has another size, leaves nothing. */
  put(key: string, content: ReadableStream<Uint8Array>, size: number): Promise<void>;
  sizeOf(key: string): Promise<number | undefined>;
  open(key: string): Promise<ReadableStream<Uint8Array> | undefined>;
  remove(keys: readonly string[]): Promise<void>;
  /** Returns how many it removed. */
  removeAbandoned(): Promise<number>;
}
