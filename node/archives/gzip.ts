import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import { streamFrom } from "../../registry/domain/bytes.ts";

/** `CompressionStream` would take its whole input into memory. An error in either stream reaches the reader. */
export function gzipped(content: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  return streamFrom(pipeline(content as AsyncIterable<Uint8Array>, createGzip(), () => undefined));
}
