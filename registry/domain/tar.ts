import { createTarDecoder, createTarPacker, type ParsedTarEntry } from "modern-tar";
import { limitedTo, streamFrom, streamOf } from "./bytes.ts";
import { gunzip } from "./gunzip.ts";

export interface TarEntry {
  header: ParsedTarEntry["header"];
  /** No stream, since making one costs more than reading a small file. */
  body: AsyncIterable<Uint8Array>;
}

/** A loop that stops early leaves the reader as it is. */
function chunksOf(reader: ReadableStreamDefaultReader<Uint8Array>): AsyncIterable<Uint8Array> {
  const next = (): Promise<IteratorResult<Uint8Array>> => reader.read() as Promise<IteratorResult<Uint8Array>>;
  return { [Symbol.asyncIterator]: () => ({ next }) };
}

/**
 * The entries of a tar, to its end. A body may be read in full, in part or not at all, until the next entry is
 * asked for.
 */
export async function* tarEntries(tar: ReadableStream<Uint8Array>): AsyncGenerator<TarEntry> {
  const source = tar.getReader();
  try {
    for await (const { header, body } of streamFrom(chunksOf(source)).pipeThrough(createTarDecoder({ strict: true }))) {
      // The decoder reads ahead. Cancelling one body detaches whichever it is filling, and that one never ends.
      const reader = body.getReader();
      yield { header, body: chunksOf(reader) };
      while (!(await reader.read()).done);
    }
  } finally {
    // Not awaited: a source that has stalled would hold up the caller's own error.
    source.cancel().catch(() => undefined);
  }
}

/** As `tarEntries`, for a tar.gz that may unpack to `limit` bytes. `what` names the content in the error. */
export function tarGzEntries(
  archive: ReadableStream<Uint8Array>,
  limit: number,
  what: string,
  decompress = gunzip,
): AsyncGenerator<TarEntry> {
  return tarEntries(decompress(archive).pipeThrough(limitedTo(limit, what)));
}

export interface TarFile {
  name: string;
  size: number;
  type?: "file" | "directory";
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
    for await (const { name, size, type = "file", mode = 0o644, mtime = MODIFIED, open } of files) {
      await (await open()).pipeTo(controller.add({ name, size, type, mode, mtime }));
    }
    controller.finalize();
  }
  pack().catch(controller.error);
  return readable;
}
