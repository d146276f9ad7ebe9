import { limitedTo, streamOf } from "../domain/bytes.ts";
import { LIMITS } from "../domain/limits.ts";
import { keptReference } from "../domain/package-file.ts";
import { Refusal } from "../domain/refusal.ts";
import type { Blobs, StagedBlob } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { withinLimit } from "./release.ts";

/** Stages content for as long as `use` runs. It stays only if `use` keeps it. */
export async function withStaged<T>(staging: Promise<StagedBlob>, use: (staged: StagedBlob) => Promise<T>): Promise<T> {
  const staged = await staging;
  try {
    return await use(staged);
  } finally {
    await staged.discard();
  }
}

/** Stores content, and returns its SHA-256. */
export function keepBlob(blobs: Blobs, content: ReadableStream<Uint8Array>): Promise<string> {
  return withStaged(blobs.stage(content), (staged) => staged.keep().then(() => staged.sha256));
}

/** Stores a small file, and returns the reference by which the tree names it. */
export async function keepBytes(blobs: Blobs, bytes: Uint8Array): Promise<string> {
  return keptReference(await keepBlob(blobs, streamOf(bytes)));
}

export function stageAsset(blobs: Blobs, asset: ReleaseAsset): Promise<StagedBlob> {
  return withinLimit(asset, LIMITS.archiveBytes, () =>
    asset.read((content) => blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, asset.name)))),
  );
}

/** Downloads a file for as long as `use` runs. With `sha256`, any other content is refused. */
export function withDownload<T>(
  blobs: Blobs,
  asset: ReleaseAsset,
  sha256: string | undefined,
  use: (staged: StagedBlob) => Promise<T>,
): Promise<T> {
  return withStaged(stageAsset(blobs, asset), (staged) => {
    if (sha256 === undefined || staged.sha256 === sha256) return use(staged);
    throw new Refusal(
      "checksum-mismatch",
      `${asset.name} has the checksum ${staged.sha256}, where ${sha256} is recorded. It was damaged or replaced at its source.`,
    );
  });
}
