import { limitAsync } from "es-toolkit";
import { formatAddress } from "../domain/address.ts";
import { limitedTo, streamFrom } from "../domain/bytes.ts";
import { requireCopiedPath } from "../domain/copied-paths.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { describeBytes, LIMITS, MIB } from "../domain/limits.ts";
import { groupBy } from "../domain/lists.ts";
import { isDeleted } from "../domain/package-entry.ts";
import type { Withdrawal } from "../domain/package-schema.ts";
import { entriesIn, type RememberedVersion, rememberedAfterCopy, wasDeleted } from "../domain/remembered.ts";
import { tombstoneFor, tombstoneOf } from "../domain/tombstone.ts";
import { addressAt, treeFileAt } from "../domain/tree-paths.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { TreeFiles } from "../ports/tree-files.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import { AT_ONCE, changeFiles, eventOf, type FileChange, settleChanges } from "../tree/logged-change.ts";
import { packageJsonIn } from "../tree/losses.ts";
import { BATCH_BYTES, type BatchFile, LARGEST_BATCH } from "./file-batch.ts";

/** The files that were not replaced, and why. */
export type Rejections = { path: string; reason: string }[];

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

/**
 * A copy's JSON, in which each tombstone also lists the files that its version has here. Throws if the copy would
 * bring back a deleted version.
 */
async function withOwnDeletions(
  ports: EditPorts,
  target: TreeFiles,
  { path, json }: { path: string; json: unknown },
  known: readonly RememberedVersion[],
): Promise<unknown> {
  const [copied, lowerPath] = [entriesIn(json), path.toLowerCase()];
  if (copied.length === 0 || !(copied.some(isDeleted) || known.some(wasDeleted))) return json;
  const bytes = await target.read(path);
  const remembered = await ports.remembered.of([lowerPath], { withEntries: true });
  const own = [
    ...entriesIn(bytes && packageJsonIn(lowerPath, bytes)),
    ...remembered.flatMap(({ entry }) => entry ?? []),
  ];
  const versions = copied.map((entry) => {
    const version = canonicalVersion(entry.version);
    if (isDeleted(entry))
      return tombstoneOf(
        entry,
        entry.withdrawn as Withdrawal,
        own.filter((other) => canonicalVersion(other.version) === version),
      );
    const tombstone = tombstoneFor(own, entry.version);
    if (!tombstone) return entry;
    throw new RegistryError(
      "conflict",
      `${tombstone.version} was deleted at the destination, and nothing brings it back. Delete it at the source too, or copy the file the other way.`,
    );
  });
  return { versions };
}

/** The change that puts a copied file in place. Throws if the file cannot be taken. */
async function changeFor(
  ports: EditPorts,
  target: TreeFiles,
  { path, bytes, replaces }: BatchFile,
  known: readonly RememberedVersion[],
  actor: string,
): Promise<FileChange> {
  requireCopiedPath(path);
  if (bytes && bytes.length > LIMITS.treeFileBytes)
    throw new RegistryError("too-large", `It is over the limit of ${describeBytes(LIMITS.treeFileBytes)}.`);
  const [subject, lowerPath] = [subjectOf(path), path.toLowerCase()];
  const copied = bytes && addressAt(lowerPath) ? packageJsonIn(lowerPath, bytes) : undefined;
  const json = await withOwnDeletions(ports, target, { path, json: copied }, known);
  // A copy ends no revocation or retirement. A key file that it removes is meant to be gone.
  const remembered = bytes && !addressAt(lowerPath) ? [] : rememberedAfterCopy(subject, lowerPath, json, known);
  const withdrawn = new Set(known.flatMap(({ version, isWithdrawn }) => (isWithdrawn ? version : [])));
  const changes = [
    { action: bytes ? "file-synced" : "file-removed", detail: path },
    ...remembered
      .filter(({ version, isWithdrawn }) => !isWithdrawn && withdrawn.has(version))
      .map(({ version }) => ({
        action: "version-reinstated",
        version,
        detail: "The copied file does not withdraw it.",
      })),
    ...remembered
      .filter((one) => wasDeleted(one) && !known.some((old) => old.version === one.version && wasDeleted(old)))
      .map(({ version, entry }) => ({ action: "version-deleted", version, detail: entry?.withdrawn?.reason })),
  ];
  const events = changes.map((change) => eventOf(ports.clock, actor, subject, change));
  return { path, bytes, events, remembered, write: () => target.replace(path, bytes, replaces) };
}

/** Replaces each file that is still as expected, and logs that. One that cannot be replaced does not stop the others. */
export async function receiveFiles(
  ports: EditPorts,
  target: TreeFiles,
  files: readonly BatchFile[],
  actor: string,
): Promise<{ replaced: string[]; rejected: Rejections }> {
  const paths = files.map(({ path }) => path.toLowerCase());
  if ((await settleChanges(ports, { paths })).length > 0)
    throw new RegistryError(
      "not-ready",
      "The audit log cannot be written, so nothing was copied. Check the state's disk.",
    );
  const known = groupBy(await ports.remembered.of(paths), ({ path }) => path);

  const rejected: Rejections = [];
  const changes: FileChange[] = [];
  for (const file of files) {
    try {
      changes.push(await changeFor(ports, target, file, known.get(file.path.toLowerCase()) ?? [], actor));
    } catch (error) {
      rejected.push({ path: file.path, reason: messageOf(error) });
    }
  }
  const results = await changeFiles(ports, changes);
  const replaced: string[] = [];
  for (const [at, { path }] of changes.entries()) {
    const { isMade, error = "It was changed while it was being copied. Run the command again." } = results[at] ?? {};
    if (isMade) replaced.push(path);
    else rejected.push({ path, reason: messageOf(error) });
  }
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
