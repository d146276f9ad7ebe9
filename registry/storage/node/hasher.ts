import { createHash, hash } from "node:crypto";
import { pipeline } from "node:stream";
import zlib from "node:zlib";
import { type Digest, streamFrom } from "../../domain/bytes.ts";
import { KIB } from "../../domain/limits.ts";
import type { Hasher } from "../../ports/runtime.ts";

/** Every chunk is a round trip to another thread, and DecompressionStream's are only 16 KiB. */
const INFLATED_CHUNK = 512 * KIB;

const digestDeflated: Hasher["digestDeflated"] = async (deflated, limit) => {
  const state = createHash("sha256");
  let [crc32, size] = [0, 0];
  const chunkSize = Math.min(INFLATED_CHUNK, limit + zlib.constants.Z_MIN_CHUNK);
  // A stream costs more than inflating a small file at once.
  const inflated =
    deflated instanceof Uint8Array
      ? [zlib.inflateRawSync(deflated, { chunkSize, maxOutputLength: limit + 1 })]
      : pipeline(deflated, zlib.createInflateRaw({ chunkSize }), () => undefined);
  // An error in either stream reaches the loop.
  for await (const chunk of inflated) {
    state.update(chunk);
    crc32 = zlib.crc32(chunk, crc32);
    size += chunk.length;
    if (size > limit) break;
  }
  return { sha256: state.digest("hex"), crc32, size };
};

function start(algorithm: string): Digest {
  const state = createHash(algorithm);
  return { update: (chunk) => void state.update(chunk), hex: () => state.digest("hex") };
}

export const nodeHasher: Hasher = {
  archivesAtOnce: 4,
  // Node has had crc32 since 20.15.
  digestDeflated: typeof zlib.crc32 === "function" ? digestDeflated : undefined,
  gunzip: (content) => streamFrom(pipeline(content, zlib.createGunzip({ chunkSize: INFLATED_CHUNK }), () => undefined)),
  sha256: (data) => hash("sha256", data),
  startSha256: () => start("sha256"),
  startSha1: () => start("sha1"),
};
