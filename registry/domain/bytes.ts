import { concatUint8Arrays } from "uint8array-extras";
import { RegistryError, unlessThrown } from "./errors.ts";
import { describeBytes, KIB } from "./limits.ts";

export type Bytes = Uint8Array<ArrayBuffer>;

/** A hash that is under way. */
export interface Digest {
  update(chunk: Uint8Array): void;
  hex(): string;
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true });

export function encodeText(text: string): Bytes {
  return encoder.encode(text);
}

export function utf8Length(text: string): number {
  return /[^\0-\x7f]/.test(text) ? encodeText(text).length : text.length;
}

/** The text without its byte order mark, or undefined if the bytes are not UTF-8. */
export function textIn(bytes: Uint8Array): string | undefined {
  return unlessThrown(() => decoder.decode(bytes));
}

/** As `textIn`, but refuses what is not UTF-8. `what` names it in the error. */
export function decodeText(bytes: Uint8Array, what = "The text"): string {
  const text = textIn(bytes);
  if (text !== undefined) return text;
  throw new RegistryError("invalid-file", `${what} is not valid UTF-8. Save it as UTF-8, not as UTF-16 or Latin-1.`);
}

/** One character for each byte, for data that is not text. */
export function byteString(bytes: Uint8Array): string {
  let text = "";
  // Each byte is an argument, and a call takes only so many.
  for (let at = 0; at < bytes.length; at += 8 * KIB)
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + 8 * KIB));
  return text;
}

/** The ASCII characters of a text in any common encoding. */
export function asciiIn(bytes: Uint8Array): string {
  return byteString(bytes.filter((byte) => byte > 0 && byte < 0x80));
}

export function hasUtf8Bom(bytes: Uint8Array): boolean {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
}

const IS_HEX_DIGIT = Uint8Array.from({ length: 128 }, (_, code) => Number(/[0-9a-f]/i.test(String.fromCharCode(code))));

/** A regular expression branches on each random digit, which makes it several times slower. */
export function isSha256Hex(text: string): boolean {
  if (text.length !== 64) return false;
  let digits = 0;
  for (let position = 0; position < 64; position++) digits += IS_HEX_DIGIT[text.charCodeAt(position)] ?? 0;
  return digits === 64;
}

export function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  return new Blob([bytes as Bytes]).stream();
}

/** Takes a chunk from its source only when one is asked for. TypeScript does not declare `from` yet. */
export function streamFrom(source: AsyncIterable<Uint8Array>): ReadableStream<Uint8Array> {
  return (ReadableStream as unknown as { from: typeof streamFrom }).from(source);
}

/** Fails a stream as soon as more than `limit` bytes have passed. */
export function limitedTo(limit: number, what: string): TransformStream<Uint8Array, Uint8Array> {
  let total = 0;
  return new TransformStream({
    transform(chunk, controller): void {
      total += chunk.length;
      if (total > limit) throw new RegistryError("too-large", `${what} is over the limit of ${describeBytes(limit)}.`);
      controller.enqueue(chunk);
    },
  });
}

/** A response without a body has null for a stream. */
export async function readAll(stream: ReadableStream<Uint8Array> | null, limit: number, what: string): Promise<Bytes> {
  return stream ? bytesOf(stream.pipeThrough(limitedTo(limit, what))) : new Uint8Array();
}

export function hmacKey(secret: string | Bytes): Promise<CryptoKey> {
  const key = typeof secret === "string" ? encodeText(secret) : secret;
  return crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign", "verify"]);
}

/** For content whose size is known, and bounded. */
export async function bytesOf(stream: AsyncIterable<Uint8Array>): Promise<Bytes> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of stream) chunks.push(chunk);
  return concatUint8Arrays(chunks);
}
