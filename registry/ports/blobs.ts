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

export interface StoredFile {
  sha256: string;
  size: number;
  /** When it was stored or last marked, in milliseconds. */
  usedAt: number;
}

/** A damaged file has other content than its name says, or cannot be read. */
export type FileCondition = "whole" | "damaged" | "missing";

export interface CheckOptions {
  /** Moves a damaged file to where the operator can still find its bytes. One that cannot be moved stays in the store. */
  setAside?: boolean;
  /** Called with the size of each piece that is read. It may wait, or throw. */
  onRead?(bytes: number): Promise<void> | void;
}

/** Files stored by their SHA-256, in lower-case hex. */
export interface Blobs {
  /** Consumes the stream in constant memory. */
  stage(content: ReadableStream<Uint8Array>): Promise<StagedBlob>;
  /** The bytes that can still be stored and leave the disk some to spare. Absent where there is no such limit. */
  room?(): Promise<number>;
  /** Undefined when the file is not stored. */
  sizeOf(sha256: string): Promise<number | undefined>;
  open(sha256: string, range?: ByteRange): Promise<ReadableStream<Uint8Array> | undefined>;
  /** In order of hash. With `after`, only the hashes that follow it. */
  list(after?: string): AsyncIterable<StoredFile>;
  /** Hashes a file. One that is replaced meanwhile is never set aside. */
  check(sha256: string, options?: CheckOptions): Promise<FileCondition>;
  /** A bucket cannot, and goes by the time of storing. */
  markUsed(sha256: string): Promise<void>;
  /** As in `StoredFile`. Undefined when the file is not stored. */
  usedAt(sha256: string): Promise<number | undefined>;
  /** Of its damaged copies that `check` has set aside. Undefined when there is none. */
  sizeSetAside(sha256: string): Promise<number | undefined>;
  /** With `setAside`, also those copies. */
  remove(sha256: string, options?: { setAside?: boolean }): Promise<void>;
  /** Removes what was staged and then abandoned, and returns how many. Absent where stores share a staging area. */
  removeAbandoned?(): Promise<number>;
}
