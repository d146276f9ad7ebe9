import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { streamFrom } from "../../registry/domain/streams.ts";
import { streamFile } from "../../registry/storage/node/stream-file.ts";
import { tarStream } from "../tar-stream.ts";
import type { ModuleFiles } from "./module-files.ts";

const GZIP_SYSTEM_BYTE = 9;
const UNKNOWN_SYSTEM = 255;

/** `CompressionStream` would take its whole input into memory. An error in either stream reaches the reader. */
export function gzipped(content: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  return streamFrom(pipeline(content as AsyncIterable<Uint8Array>, createGzip(), () => undefined));
}

export function packedFiles(files: ModuleFiles["files"]): ReadableStream<Uint8Array> {
  return gzipped(
    tarStream([...files].map(([name, file]) => ({ name, ...file, open: () => streamFile(file.location) }))),
  );
}

function tooLarge({ files }: ModuleFiles, limit: string): RegistryError {
  const largest = [...files].sort(([, a], [, b]) => b.size - a.size).slice(0, 3);
  const named = largest.map(([path, { size }]) => `${path} (${describeBytes(size)})`).join(", ");
  return new RegistryError(
    "too-large",
    `The module is over the limit of ${limit}. Leave files out with .terraformignore. The largest: ${named}.`,
  );
}

export async function packModule(module: ModuleFiles): Promise<Bytes> {
  const { requestBytes, moduleUnpackedBytes } = UPLOAD_LIMITS;
  const unpackedBytes = [...module.files.values()].reduce((total, { size }) => total + size, 0);
  if (unpackedBytes > moduleUnpackedBytes) throw tooLarge(module, describeBytes(moduleUnpackedBytes));
  const archive = await readAll(packedFiles(module.files), requestBytes, "The archive").catch((error: unknown) => {
    throw error instanceof RegistryError ? tooLarge(module, `${describeBytes(requestBytes)} packed`) : error;
  });
  archive[GZIP_SYSTEM_BYTE] = UNKNOWN_SYSTEM;
  return archive;
}
