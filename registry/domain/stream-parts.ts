import { concatUint8Arrays } from "uint8array-extras";
import type { Bytes } from "./bytes.ts";

/** Cuts a stream into parts. The last is always short, and may be empty. */
export async function* partsOf(content: ReadableStream<Uint8Array>, size: number): AsyncGenerator<Bytes> {
  let pieces: Uint8Array[] = [];
  let length = 0;
  for await (let chunk of content) {
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, size - length);
      pieces.push(piece);
      length += piece.length;
      chunk = chunk.subarray(piece.length);
      if (length < size) continue;
      const part = concatUint8Arrays(pieces);
      [pieces, length] = [[], 0];
      yield part;
    }
  }
  yield concatUint8Arrays(pieces);
}
