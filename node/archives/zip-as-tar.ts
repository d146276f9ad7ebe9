import { type FileEntry, Uint8ArrayReader, ZipReader } from "@zip.js/zip.js/lib/zip-core.js";
import { readAll } from "../../registry/domain/bytes.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { modeOf, tarStream } from "../../registry/domain/tar.ts";
import type { StagedBlob } from "../../registry/ports/blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { hashZipEntries } from "../../registry/verify/zip-entries.ts";

const NAME = "The module's zip";

function contentOf(file: FileEntry): ReadableStream<Uint8Array> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  // A failure also aborts the stream, which reports it.
  file.getData(writable).catch(() => undefined);
  return readable;
}

/** So that modules are read in one form only. The gate has unpacked all of it first. */
export async function zipAsTar(zip: StagedBlob): Promise<ReadableStream<Uint8Array>> {
  const bytes = await readAll(await zip.stream(), UPLOAD_LIMITS.requestBytes, NAME);
  await hashZipEntries(zip, NAME, nodeHasher);
  const entries = await new ZipReader(new Uint8ArrayReader(bytes), { useWebWorkers: false }).getEntries();
  const files = entries.filter((entry) => !entry.directory);
  return tarStream(
    files.map((file) => ({
      name: file.filename,
      size: file.uncompressedSize,
      mode: modeOf(file.executable),
      open: () => contentOf(file),
    })),
  );
}
