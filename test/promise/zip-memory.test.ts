// @module-tag quick
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { KIB } from "../../registry/domain/limits.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { hashZipEntries } from "../../registry/verify/zip-entries.ts";
import { zipOf } from "../../testkit/releases.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function liveBytes() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

/** The heap that checking a zip holds on to whenever it pauses. */
async function heldWhileChecking(entries: number) {
  const zip = zipOf(Object.fromEntries(Array.from({ length: entries }, (_, at) => [`docs/${at}.md`, `${at}`])));
  const source = { size: zip.length, read: async ({ offset, length }) => zip.slice(offset, offset + length) };
  const samples = [liveBytes()];
  const timer = setInterval(() => samples.push(liveBytes()), 0);
  const hashes = await hashZipEntries(source, "a.zip", nodeHasher).finally(() => clearInterval(timer));
  expect(hashes.size).toBe(entries);
  return samples.slice(1).map((bytes) => bytes - samples[0]);
}

test("checking a zip holds on to less than 2 KiB for each entry", async () => {
  // The first check also loads and compiles code.
  await heldWhileChecking(10);
  const held = await heldWhileChecking(1000);
  expect(held.length).toBeGreaterThan(5);
  expect(Math.max(...held)).toBeLessThan(1000 * 2 * KIB);
});
