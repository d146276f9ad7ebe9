import { limitedTo, streamOf } from "../domain/bytes.ts";
import { keptReference } from "../domain/kept-files.ts";
import { LIMITS } from "../domain/limits.ts";
import { Refusal } from "../domain/refusal.ts";
import type { Blobs, StagedBlob } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { withinLimit } from "./release.ts";

/** Stores content, and returns its SHA-256. */
export async function keepBlob(blobs: Blobs, content: ReadableStream<Uint8Array>): Promise<string> {
  await using staged = await blobs.stage(content);
  await staged.keep();
  return staged.sha256;
}

/** Stores a small file, and returns the reference by which the tree names it. */
export async function keepBytes(blobs: Blobs, bytes: Uint8Array): Promise<string> {
  return keptReference(await keepBlob(blobs, streamOf(bytes)));
}

/** Whether each of the files is stored and whole. Those that are damaged are set aside. */
export async function checkStoredFiles(blobs: Blobs, files: readonly { sha256: string }[]): Promise<boolean> {
  let areWhole = true;
  for (const { sha256 } of files) if ((await blobs.check(sha256, { setAside: true })) !== "whole") areWhole = false;
  return areWhole;
}

export function stageAsset(blobs: Blobs, asset: ReleaseAsset): Promise<StagedBlob> {
  return withinLimit(asset, LIMITS.archiveBytes, () =>
    asset.read((content) => blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, asset.name)))),
  );
}

/** With `sha256`, any other content is refused. */
export async function stageChecked(blobs: Blobs, asset: ReleaseAsset, sha256: string | undefined): Promise<StagedBlob> {
  const staged = await stageAsset(blobs, asset);
  if (sha256 === undefined || staged.sha256 === sha256) return staged;
  await staged[Symbol.asyncDispose]();
  throw new Refusal(
    "checksum-mismatch",
    `${asset.name} has the checksum ${staged.sha256}, where ${sha256} is recorded. It was damaged or replaced at its source.`,
  );
}
