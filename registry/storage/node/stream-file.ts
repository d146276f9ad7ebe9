import { createReadStream } from "node:fs";
import { streamFrom } from "../../domain/bytes.ts";
import type { ByteRange } from "../../ports/blobs.ts";

async function* readChunks(file: string, range?: ByteRange): AsyncGenerator<Uint8Array> {
  yield* createReadStream(file, range && { start: range.offset, end: range.offset + range.length - 1 });
}

/**
 * Reads only as fast as the consumer does, and opens the file only when it starts to. `Readable.toWeb` does
 * neither, and on Node 20 it can end the process when it is cancelled.
 */
export function streamFile(file: string, range?: ByteRange): ReadableStream<Uint8Array> {
  return streamFrom(readChunks(file, range));
}
