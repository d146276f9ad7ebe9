import { Inflate } from "pako";
import { streamFrom } from "./bytes.ts";
import { KIB } from "./limits.ts";

/** Deflate expands up to a thousand times, and all that a slice yields is in memory at once. */
const SLICE = 16 * KIB;
const GZIP_ONLY = 15 + 16;

async function* inflated(content: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const output: Uint8Array[] = [];
  let member: Inflate | undefined;
  for await (const chunk of content) {
    for (let offset = 0; offset < chunk.length; offset += SLICE) {
      const slice = chunk.subarray(offset, offset + SLICE);
      // A gzip file may hold several members, and end in zeros.
      if (!member || (member.ended && slice[0] !== 0)) {
        member = new Inflate({ windowBits: GZIP_ONLY });
        member.onData = (data) => void output.push(data);
      }
      if (!member.push(slice)) throw new Error(member.msg);
      yield* output.splice(0);
    }
  }
  if (!member?.ended) throw new Error("unexpected end of file");
}

/**
 * Decompresses only as fast as the result is read. `DecompressionStream` takes its whole input into memory, on Node
 * and on Workers.
 */
export function gunzip(content: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  return streamFrom(inflated(content));
}
