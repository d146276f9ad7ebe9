import { createHash } from "node:crypto";
import fc from "fast-check";
import { packTar } from "modern-tar";
import { streamFrom } from "../registry/domain/bytes.ts";

/** The same text for the same seed. Compression shrinks it by a quarter at most. */
export function incompressibleText(length: number, seed = "") {
  return createHash("shake256", { outputLength: length }).update(seed).digest("base64").slice(0, length);
}

/** Around a tar block, a stream's chunk and the decoder's buffer. */
const size = fc.oneof(
  { weight: 4, arbitrary: fc.nat(2000) },
  { weight: 4, arbitrary: fc.constantFrom(0, 1, 511, 512, 513, 13_500, 16_384, 56_000, 65_536) },
  { weight: 3, arbitrary: fc.nat(200_000) },
);

export const text = fc
  .tuple(size, fc.boolean(), fc.nat())
  .map(([length, isRandom, seed]) => (isRandom ? incompressibleText(length, String(seed)) : "x".repeat(length)));

/** Some of these names with a text each, in any order. */
export const filesNamed = (names: string[]) =>
  fc.shuffledSubarray(names).chain((chosen) => fc.tuple(...chosen.map((name) => fc.tuple(fc.constant(name), text))));

/** The sizes that a stream's chunks take in turn, and whether each arrives in a later turn of the event loop. */
export const delivery = fc.record({
  sizes: fc.array(fc.oneof(fc.integer({ min: 300, max: 1100 }), fc.integer({ min: 1000, max: 300_000 })), {
    minLength: 1,
    maxLength: 4,
  }),
  isSlow: fc.boolean(),
});

export function delivered(bytes: Uint8Array, { sizes, isSlow }: { sizes: number[]; isSlow?: boolean }) {
  const source = { taken: 0, isReleased: false, stream: streamFrom(chunks()) };
  async function* chunks() {
    try {
      for (let turn = 0; source.taken < bytes.length; turn++) {
        if (isSlow) await new Promise(setImmediate);
        const chunk = bytes.subarray(source.taken, source.taken + sizes[turn % sizes.length]);
        source.taken += chunk.length;
        yield chunk;
      }
    } finally {
      source.isReleased = true;
    }
  }
  return source;
}

/** A name that ends in a slash is a folder. */
export function tarOf(files: [name: string, content: string][]) {
  return packTar(
    files.map(([name, body]) =>
      name.endsWith("/")
        ? { header: { name, size: 0, type: "directory" } }
        : { header: { name, size: body.length }, body },
    ),
  );
}

/** A reader that hangs fails with the input that hung it. */
export function holds<T>(property: fc.IAsyncProperty<T>, numRuns = 40) {
  return fc.assert(property, { seed: 12, numRuns, timeout: 30_000, endOnFailure: true });
}
