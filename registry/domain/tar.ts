import { createTarDecoder, type ParsedTarEntry } from "modern-tar";
import { limitedTo, streamFrom } from "./bytes.ts";
import { gunzip } from "./gunzip.ts";

export type TarEntry = ParsedTarEntry;

/** Cancelling the result leaves the reader as it is. */
function uncancellable(reader: ReadableStreamDefaultReader<Uint8Array>): ReadableStream<Uint8Array> {
  const next = (): Promise<IteratorResult<Uint8Array>> => reader.read() as Promise<IteratorResult<Uint8Array>>;
  return streamFrom({ [Symbol.asyncIterator]: () => ({ next }) });
}

/**
 * The entries of a tar, to its end. A body may be read in full, in part or not at all, until the next entry is
 * asked for.
 */
export async function* tarEntries(tar: ReadableStream<Uint8Array>): AsyncGenerator<TarEntry> {
  const source = tar.getReader();
  try {
    for await (const { header, body } of uncancellable(source).pipeThrough(createTarDecoder({ strict: true }))) {
      // The decoder reads ahead. Cancelling one body detaches whichever it is filling, and that one never ends.
      const reader = body.getReader();
      yield { header, body: uncancellable(reader) };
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
): AsyncGenerator<TarEntry> {
  return tarEntries(gunzip(archive).pipeThrough(limitedTo(limit, what)));
}
