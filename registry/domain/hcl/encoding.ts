import { textIn } from "../bytes.ts";
import { KIB } from "../limits.ts";
import { isTurnOver, type Work } from "../turns.ts";

const [SUBSTITUTE, SPACE] = [0x1a, 0x20];
const PART = 16 * KIB;

function sequenceLength(bytes: Uint8Array, at: number): number {
  const first = bytes[at] as number;
  const length = first < 0x80 ? 1 : first < 0xc0 || first > 0xf7 ? 0 : Math.clz32(~first << 24);
  for (let next = 1; next < length; next++) if (((bytes[at + next] ?? 0) & 0xc0) !== 0x80) return 0;
  return length;
}

/**
 * A configuration file's text. Clients allow any bytes in a comment and in JSON, and elsewhere check only the shape of
 * each UTF-8 sequence. So a byte that fits no sequence becomes a lone surrogate, which the parser refuses where they do.
 */
export function* configurationText(bytes: Uint8Array): Work<string> {
  const text = textIn(bytes);
  if (text !== undefined) return text;
  const [marked, decoder, parts] = [new Uint8Array(bytes), new TextDecoder(), [] as string[]];
  for (let at = 0; at < bytes.length; ) {
    const start = at;
    for (const end = Math.min(at + PART, bytes.length); at < end; ) {
      const length = sequenceLength(bytes, at);
      if (length === 0) marked[at] = SUBSTITUTE;
      else if (bytes[at] === SUBSTITUTE) marked[at] = SPACE;
      at += length || 1;
    }
    parts.push(decoder.decode(marked.subarray(start, at), { stream: true }).replaceAll("\x1a", "\udc80"));
    if (isTurnOver(PART / 8)) yield;
  }
  return parts.join("");
}
