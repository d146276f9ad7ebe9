import { type Bytes, decodeText, encodeText, readAll, streamOf } from "../../domain/bytes.ts";
import { DOCS_LIMITS, type DocsManifest, type StoredText } from "../../domain/docs/model.ts";
import { gunzip } from "../../domain/gunzip.ts";
import type { Blobs } from "../../ports/blobs.ts";

type ByteTransform = TransformStream<Uint8Array, Uint8Array>;

export async function storeBlob(blobs: Blobs, parts: Bytes[]): Promise<string> {
  const staged = await blobs.stage(new Blob(parts).stream());
  try {
    await staged.keep();
    return staged.sha256;
  } finally {
    await staged.discard();
  }
}

/** One stored file for all of a version's texts. Each is compressed by itself, so a page reads only its own range. */
export class Bundle {
  readonly parts: Bytes[] = [];
  #size = 0;

  async add(path: string, text: string): Promise<StoredText> {
    const compressed = streamOf(encodeText(text)).pipeThrough(new CompressionStream("gzip") as ByteTransform);
    const bytes = await readAll(compressed, Infinity, path);
    const stored = { path, offset: this.#size, length: bytes.length };
    this.parts.push(bytes);
    this.#size += bytes.length;
    return stored;
  }
}

/** Undefined when its files are gone or damaged, as after restoring the database alone. They are then fetched again. */
export async function wholeManifest(blobs: Blobs, hash: string | undefined): Promise<DocsManifest | undefined> {
  const stream = hash === undefined ? undefined : await blobs.open(hash);
  if (!stream) return undefined;
  try {
    const manifest = JSON.parse(decodeText(await readAll(stream, Infinity, "The docs"))) as DocsManifest;
    return (await blobs.sizeOf(manifest.bundle)) === undefined ? undefined : manifest;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export async function readText(blobs: Blobs, manifest: DocsManifest, text: StoredText): Promise<string> {
  const stream = await blobs.open(manifest.bundle, { offset: text.offset, length: text.length });
  return stream ? decodeText(await readAll(gunzip(stream), DOCS_LIMITS.textBytes, text.path)) : "";
}
