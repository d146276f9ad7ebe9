import { MIB } from "../domain/limits.ts";
import type { ByteRange } from "./blobs.ts";

/** The smallest part of a multipart upload, on R2 and S3. */
export const PART_BYTES = 5 * MIB;

export interface ObjectInfo {
  key: string;
  size: number;
  etag: string;
  modifiedAt: number;
  metadata?: Record<string, string>;
}

/** Read it once, as a stream or whole. */
export interface ObjectContent extends ObjectInfo {
  stream(): ReadableStream<Uint8Array>;
  bytes(): Promise<Uint8Array>;
}

/** A bucket. An implementation retries its own temporary failures. */
export interface ObjectStore {
  head(key: string): Promise<ObjectInfo | undefined>;
  get(key: string, range?: ByteRange): Promise<ObjectContent | undefined>;
  /** Returns false, with nothing written, unless the object has the ETag `ifMatch` (null: does not exist). */
  put(
    key: string,
    bytes: Uint8Array,
    options?: { ifMatch?: string | null } & Pick<ObjectInfo, "metadata">,
  ): Promise<boolean>;
  /** Every part but the last has `PART_BYTES`. If the parts fail, nothing is stored. */
  putParts(key: string, parts: AsyncIterable<Uint8Array>): Promise<void>;
  remove(keys: readonly string[]): Promise<void>;
  /** A page in key order. `next` is the `after` of the following page, unless this is the last. */
  list(
    prefix: string,
    options?: { after?: string; withMetadata?: boolean },
  ): Promise<{ objects: ObjectInfo[]; next?: string }>;
}
