import { createHash } from "node:crypto";
import type { Digest } from "../../domain/bytes.ts";
import { MIB } from "../../domain/limits.ts";
import type { Hasher } from "../../ports/runtime.ts";

function start(algorithm: string): Digest {
  const state = createHash(algorithm);
  return { update: (chunk) => void state.update(chunk), hex: () => state.digest("hex") };
}

export const workerHasher: Hasher = {
  sha256: (data) => createHash("sha256").update(data).digest("hex"),
  startSha256: () => start("sha256"),
  startSha1: () => start("sha1"),
  // Every zip of a release, often fourteen, must be unpacked within one invocation.
  largestArchive: 64 * MIB,
};
