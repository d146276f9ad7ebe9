import { createReadStream, existsSync, statSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import {
  BUNDLE_LIMITS,
  FILES_FOLDER,
  hashesIn,
  MANIFEST_NAME,
  type Manifest,
  manifestSchema,
} from "../../registry/bundle/manifest.ts";
import { encodeText, readAll, streamFrom } from "../../registry/domain/bytes.ts";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import { checked, parseJson } from "../../registry/domain/json-file.ts";
import { LIMITS, MIB } from "../../registry/domain/limits.ts";
import { tarEntries, tarFileOf, tarStream } from "../../registry/domain/tar.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { inFile } from "../../registry/tree/read-tree.ts";
import { isFolder } from "../paths.ts";
import type { Scratch } from "../scratch.ts";

/** Hashes what passes, and reports it in MiB. */
function metered(
  source: AsyncIterable<Uint8Array>,
  total: number,
  progress: Progress,
): { chunks: AsyncIterable<Uint8Array>; sha256(): string } {
  const hash = nodeHasher.startSha256();
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let done = 0;
    for await (const chunk of source) {
      hash.update(chunk);
      done += chunk.length;
      progress(Math.floor(done / MIB), Math.ceil(total / MIB));
      yield chunk;
    }
  }
  return { chunks: chunks(), sha256: hash.hex };
}

/** Writes the bundle whole or not at all, and returns its SHA-256. The scratch folder is on the same disk. */
export async function writeBundle(
  { folder, blobs }: Scratch,
  manifest: Manifest,
  file: string,
  progress: Progress,
): Promise<string> {
  const files = [tarFileOf(MANIFEST_NAME, encodeText(`${JSON.stringify(manifest, null, 2)}\n`))];
  for (const sha256 of hashesIn(manifest)) {
    const open = (): Promise<ReadableStream<Uint8Array>> => blobs.open(sha256) as Promise<ReadableStream<Uint8Array>>;
    files.push({ name: FILES_FOLDER + sha256, size: (await blobs.sizeOf(sha256)) ?? 0, open });
  }
  const total = files.reduce((sum, { size }) => sum + size, 0);
  const { chunks, sha256 } = metered(tarStream(files), total, progress);
  const draft = join(folder, "bundle");
  await writeFile(draft, chunks, { flush: true });
  await rename(draft, file);
  return sha256();
}

async function unpack(content: ReadableStream<Uint8Array>, blobs: Blobs): Promise<Manifest> {
  let manifest: Manifest | undefined;
  let awaited = new Set<string>();
  for await (const { header, body } of tarEntries(content)) {
    if (!manifest) {
      if (header.name !== MANIFEST_NAME) break;
      const bytes = await readAll(streamFrom(body), BUNDLE_LIMITS.manifestBytes, "It");
      manifest = await inFile(MANIFEST_NAME, () => checked(manifestSchema, parseJson(bytes)));
      awaited = hashesIn(manifest);
      continue;
    }
    const sha256 = header.name.slice(FILES_FOLDER.length);
    if (!awaited.delete(sha256)) throw new Error(`${quoted(header.name)} is not in its manifest`);
    if (header.size > LIMITS.archiveBytes) throw new Error(`${header.name} is over the limit for a file`);
    await using staged = await blobs.stage(streamFrom(body));
    if (staged.sha256 !== sha256) throw new Error(`${header.name} does not match its checksum`);
    await staged.keep();
  }
  if (!manifest) throw new Error(`it does not start with ${MANIFEST_NAME}`);
  if (awaited.size > 0) throw new Error(`it lacks ${awaited.size} of its files`);
  return manifest;
}

/** Reads a bundle to its end. Its files go into `blobs`, each checked against its name. */
export async function readBundle(
  file: string,
  blobs: Blobs,
  progress: Progress,
): Promise<{ manifest: Manifest; sha256: string }> {
  if (!existsSync(file) || isFolder(file)) {
    throw new RegistryError("not-found", `There is no file ${file}. Name the one that \`bundle create\` wrote.`);
  }
  const { chunks, sha256 } = metered(createReadStream(file), statSync(file).size, progress);
  try {
    return { manifest: await unpack(streamFrom(chunks), blobs), sha256: sha256() };
  } catch (error) {
    // A system error, such as a full disk, says nothing about the bundle.
    if (error instanceof RegistryError || (error as NodeJS.ErrnoException).syscall) throw error;
    throw new RegistryError(
      "invalid-file",
      `${file} is damaged, or is no bundle (${messageOf(error)}). Nothing was imported. Copy it again.`,
    );
  }
}
