import { LRUCache } from "lru-cache";
import { type Bytes, decodeText, encodeText, readAll, streamOf, textIn } from "../domain/bytes.ts";
import { gunzip } from "../domain/gunzip.ts";
import { MIB } from "../domain/limits.ts";
import { sha256Text } from "../domain/publication.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { DocsKey, DocsStore } from "../ports/docs-store.ts";
import { DOCS_LIMITS, type DocsManifest, type StoredText } from "./model.ts";

type ByteTransform = TransformStream<Uint8Array, Uint8Array>;

/** One stored file for all of a version's texts. Each is compressed by itself, so a page reads only its own range. */
export class PackedTexts {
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

/** By hash, so no entry is ever stale. A large provider's manifest takes longer to read than its page to render. */
const manifests = new LRUCache<string, DocsManifest>({ maxSize: 4 * MIB });

export async function readManifest(blobs: Blobs, hash: string): Promise<DocsManifest | undefined> {
  const known = manifests.get(hash);
  if (known) return (await blobs.sizeOf(hash)) === undefined ? undefined : known;
  const stream = await blobs.open(hash);
  if (!stream) return undefined;
  const bytes = await readAll(stream, Infinity, "The docs");
  try {
    const manifest = JSON.parse(textIn(bytes) ?? "") as DocsManifest;
    manifests.set(hash, manifest, { size: bytes.length });
    return manifest;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Undefined when its files are gone or damaged, as after restoring the database alone. They are then fetched again. */
export async function wholeManifest(blobs: Blobs, hash: string | undefined): Promise<DocsManifest | undefined> {
  const manifest = hash === undefined ? undefined : await readManifest(blobs, hash);
  return manifest && (await blobs.sizeOf(manifest.bundle)) !== undefined ? manifest : undefined;
}

async function unpacked(stream: ReadableStream<Uint8Array>, { path }: StoredText): Promise<string> {
  return decodeText(await readAll(gunzip(stream), DOCS_LIMITS.textBytes, path));
}

export async function readText(blobs: Blobs, manifest: DocsManifest, text: StoredText): Promise<string> {
  const stream = await blobs.open(manifest.bundle, { offset: text.offset, length: text.length });
  return stream ? unpacked(stream, text) : "";
}

/** Many texts, with one read of their bundle. */
export async function* readTexts<T extends StoredText>(
  blobs: Blobs,
  manifest: DocsManifest,
  texts: readonly T[],
): AsyncIterable<[T, string]> {
  const bundle = await readAll((await blobs.open(manifest.bundle)) ?? null, Infinity, "The docs");
  for (const text of texts) {
    yield [text, await unpacked(streamOf(bundle.subarray(text.offset, text.offset + text.length)), text)];
  }
}

/** The hashes of one version's stored docs, by what to call each. */
export async function docsFilesOf(
  { blobs, docs }: { blobs: Blobs; docs: DocsStore },
  key: DocsKey,
): Promise<{ name: string; sha256: string }[]> {
  const manifest = (await docs.get(key))?.manifest;
  const bundle = manifest && (await readManifest(blobs, manifest))?.bundle;
  return Object.entries({ "docs manifest": manifest, "docs bundle": bundle }).flatMap(([name, hash]) =>
    sha256Text.safeParse(hash).success ? { name, sha256: hash as string } : [],
  );
}
