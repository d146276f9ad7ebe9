import { limitAsync } from "es-toolkit";
import { formatAddress } from "../domain/address.ts";
import { limitedTo, streamFrom } from "../domain/bytes.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { describeBytes, LIMITS, MIB } from "../domain/limits.ts";
import { isoTime } from "../domain/time.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { Ports } from "../ports/ports.ts";
import type { TreeFiles } from "../ports/tree-files.ts";
import { BATCH_BYTES, type BatchFile, LARGEST_BATCH } from "./file-batch.ts";

/** A Worker may have six connections open. */
export const AT_ONCE = 6;

/** The files that were not replaced, and why. */
export type Rejections = { path: string; reason: string }[];

/** Replaces each file that is still as expected. One that cannot be replaced does not stop the others. */
async function replaceFiles(target: TreeFiles, files: readonly BatchFile[]): Promise<Rejections> {
  const rejections: Rejections = [];
  const replace = limitAsync(async ({ path, bytes, replaces }: BatchFile) => {
    try {
      if (bytes && bytes.length > LIMITS.treeFileBytes)
        throw new RegistryError("too-large", `It is over the limit of ${describeBytes(LIMITS.treeFileBytes)}.`);
      if (await target.replace(path, bytes, replaces)) return;
      rejections.push({ path, reason: "It was changed while it was being copied. Run the command again." });
    } catch (error) {
      rejections.push({ path, reason: messageOf(error) });
    }
  }, AT_ONCE);
  await Promise.all(files.map(replace));
  return rejections;
}

/** Reads the first of the files, as many as fill a batch. */
export async function fillBatch(source: TreeFiles, paths: readonly string[]): Promise<BatchFile[]> {
  const files: BatchFile[] = [];
  let size = 0;
  const read = limitAsync(async (path: string) => {
    if (size >= BATCH_BYTES) return;
    const bytes = await source.read(path);
    if (files.length > 0 && size + (bytes?.length ?? 0) > LARGEST_BATCH - MIB) return;
    size += bytes?.length ?? 0;
    files.push({ path, bytes });
  }, AT_ONCE);
  await Promise.all(paths.map(read));
  return files;
}

function subjectOf(path: string): string {
  const file = treeFileAt(path.toLowerCase());
  if (file?.kind === "package") return formatAddress(file.address);
  return file?.kind === "key" ? file.owner : file?.kind === "namespace" ? file.namespace : path;
}

/** Replaces what it can, and records that in the audit log. */
export async function receiveFiles(
  { auditLog, clock }: Pick<Ports, "auditLog" | "clock">,
  target: TreeFiles,
  files: readonly BatchFile[],
  actor: string,
): Promise<{ replaced: BatchFile[]; rejected: Rejections }> {
  const rejected = await replaceFiles(target, files);
  const replaced = files.filter(({ path }) => !rejected.some((rejection) => rejection.path === path));
  const time = isoTime(clock.now());
  await auditLog.append(
    replaced.map(({ path, bytes }) => {
      return { time, actor, action: bytes ? "file-synced" : "file-removed", subject: subjectOf(path), detail: path };
    }),
  );
  return { replaced, rejected };
}

/** Stores a file only if it has the hash that it is said to have. */
export async function keepVerified(blobs: Blobs, sha256: string, content: ReadableStream<Uint8Array>): Promise<void> {
  await using staged = await blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, "The file")));
  if (staged.sha256 !== sha256)
    throw new RegistryError("invalid-file", `The content has the hash ${staged.sha256}, not ${sha256}. Send it again.`);
  await staged.keep();
}

/** Stored files, one after another. */
export function joinedBlobs(blobs: Blobs, parts: readonly string[]): ReadableStream<Uint8Array> {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (const part of parts) {
      const content = await blobs.open(part);
      if (!content) throw new RegistryError("not-found", `The part ${part} is not here. Send it first.`);
      yield* content;
    }
  }
  return streamFrom(chunks());
}
