import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Blobs } from "../registry/ports/blobs.ts";
import { createFileBlobs } from "../registry/storage/node/file-blobs.ts";

export interface Scratch {
  folder: string;
  blobs: Blobs;
}

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Room for downloads that is cleared afterwards, even on Ctrl-C: it may hold gigabytes. */
export function openScratch(parent = tmpdir()): Scratch & Disposable {
  const folder = mkdtempSync(join(parent, ".tofu-registry-"));
  function clear(): void {
    for (const signal of SIGNALS) process.off(signal, interrupted);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
  function interrupted(signal: NodeJS.Signals): void {
    clear();
    process.kill(process.pid, signal);
  }
  for (const signal of SIGNALS) process.on(signal, interrupted);
  return { folder, blobs: createFileBlobs(folder), [Symbol.dispose]: clear };
}
