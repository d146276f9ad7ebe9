export interface ByteRange {
  offset: number;
  length: number;
}

/** A download that is hashed and readable, but not yet stored. Hold it with `await using`, also to keep it. */
export interface StagedBlob extends AsyncDisposable {
  sha256: string;
  size: number;
  read(range: ByteRange): Promise<Uint8Array>;
  stream(): Promise<ReadableStream<Uint8Array>>;
  keep(): Promise<void>;
}

/** Checks a hash before it becomes part of a path or key. */
export function blobName(sha256: string): string {
  if (!/^[0-9a-f]{64}$/.test(sha256)) throw new Error("A stored file is named by 64 hex digits.");
  return sha256;
}

/** Files stored by their SHA-256, in lower-case hex. */
export interface Blobs {
  /** Consumes the stream in constant memory. */
  stage(content: ReadableStream<Uint8Array>): Promise<StagedBlob>;
  /** Undefined when the file is not stored. */
  sizeOf(sha256: string): Promise<number | undefined>;
  open(sha256: string, range?: ByteRange): Promise<ReadableStream<Uint8Array> | undefined>;
}

export interface CachedFile {
  sha256: string;
  size: number;
  /** When it was stored or last marked, in milliseconds. */
  usedAt: number;
}

/** Files that can be fetched again, and so may be removed. */
export interface BlobCache extends Blobs {
  list(): Promise<CachedFile[]>;
  markUsed(sha256: string): Promise<void>;
  remove(sha256: string): Promise<void>;
}
