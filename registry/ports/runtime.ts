import type { Digest } from "../domain/bytes.ts";
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
}

/** Web Crypto hashes neither streams nor synchronously, so each runtime brings its own SHA-256. */
export interface Hasher {
  /** Lower-case hex. */
  sha256(data: Uint8Array | string): string;
  startSha256(): Digest;
  /** For git's ids only. */
  startSha1(): Digest;
  /** The largest zip that there is time to unpack and hash, where CPU time is limited. */
  largestArchive?: number;
  /** How many zips of one release may be checked side by side. Default: one. */
  archivesAtOnce?: number;
  /** Decompresses on another thread, and only as fast as the result is read. It ignores what follows the gzip. */
  gunzip?(content: ReadableStream<Uint8Array>): ReadableStream<Uint8Array>;
  /** Inflates and hashes faster than web streams can. It stops once it has more than `limit` bytes. */
  digestDeflated?(
    deflated: Uint8Array | AsyncIterable<Uint8Array>,
    limit: number,
  ): Promise<{ sha256: string; crc32: number; size: number }>;
}

export type LogFields = Record<string, unknown>;

export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

/** Reports how far a long job is. */
export type Progress = (done: number, total: number) => void;

/** Lets work go on for a while after its request is answered, where it would end with the request. */
export type WaitUntil = (work: Promise<unknown>) => void;
