import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import { createTarPacker } from "modern-tar";
import { streamFrom, streamOf } from "../../registry/domain/bytes.ts";

export interface TarFile {
  name: string;
  size: number;
  mode?: number;
  mtime?: Date;
  open(): ReadableStream<Uint8Array> | Promise<ReadableStream<Uint8Array>>;
}

/** Late enough for a zip, which modules often make of their own files. */
const MODIFIED = new Date("2000-01-01T00:00:00Z");

export function tarFileOf(name: string, bytes: Uint8Array): TarFile {
  return { name, size: bytes.length, open: () => streamOf(bytes) };
}

export const modeOf = (isExecutable: boolean | undefined): number => (isExecutable ? 0o755 : 0o644);

/** The same files give the same bytes: no time, owner or umask enters unless it is given. */
export function tarStream(files: Iterable<TarFile> | AsyncIterable<TarFile>): ReadableStream<Uint8Array> {
  const { readable, controller } = createTarPacker();
  async function pack(): Promise<void> {
    for await (const { name, size, mode = 0o644, mtime = MODIFIED, open } of files) {
      await (await open()).pipeTo(controller.add({ name, size, type: "file", mode, mtime }));
    }
    controller.finalize();
  }
  pack().catch(controller.error);
  return readable;
}

/** `CompressionStream` would take its whole input into memory. An error in either stream reaches the reader. */
export function gzipped(content: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  return streamFrom(pipeline(content as AsyncIterable<Uint8Array>, createGzip(), () => undefined));
}
