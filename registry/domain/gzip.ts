import { Deflate } from "pako";
import { streamFrom } from "./bytes.ts";
import { KIB } from "./limits.ts";
import { partsOf } from "./stream-parts.ts";
import { pauseAfter } from "./turns.ts";

const PART = 64 * KIB;

async function* deflated(content: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const output: Uint8Array[] = [];
  const deflater = new Deflate({ gzip: true, level: 3 });
  deflater.onData = (data) => void output.push(data);
  for await (const part of partsOf(content, PART)) {
    deflater.push(part, part.length < PART);
    yield* output.splice(0);
    await pauseAfter(part.length / 30);
  }
}

/** The same content gives the same bytes on any runtime, so that a lost copy can be made again. */
export function gzip(content: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  return streamFrom(deflated(content));
}
