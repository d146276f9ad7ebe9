import type { FileEntry } from "@zip.js/zip.js/lib/zip-core.js";
import { quoted } from "../domain/errors.ts";
import { KIB, MIB } from "../domain/limits.ts";
import type { Hasher } from "../ports/runtime.ts";
import {
  DEFLATED,
  readingZip,
  readZipDirectory,
  unpackedName,
  type ZipRangeReader,
  type ZipSource,
} from "./zip-directory.ts";

const LOCAL_HEADER = { length: 30, signature: 0x04034b50 };
const READ_CHUNK = MIB / 2;
const SMALL_FILE = 32 * KIB;

/** An entry's data as it is stored, which follows a header of its own. */
async function* storedData(
  reader: ZipRangeReader,
  { offset, compressedSize }: FileEntry,
): AsyncGenerator<Uint8Array, undefined> {
  const bytes = await reader.readUint8Array(offset, LOCAL_HEADER.length);
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (header.getUint32(0, true) !== LOCAL_HEADER.signature) throw new Error("an entry has no header");
  const start = offset + LOCAL_HEADER.length + header.getUint16(26, true) + header.getUint16(28, true);
  if (start + compressedSize > reader.size) throw new Error("an entry is cut short");
  for (let at = 0; at < compressedSize; at += READ_CHUNK) {
    yield await reader.readUint8Array(start + at, Math.min(READ_CHUNK, compressedSize - at));
  }
}

async function hashEntry(reader: ZipRangeReader, entry: FileEntry, hasher: Hasher): Promise<string> {
  const differs = (): Error => new Error(`${quoted(entry.filename)} is not what the zip's directory says`);
  // Some tools mark an empty file as deflated, and store nothing for it.
  if (hasher.digestDeflated && entry.compressionMethod === DEFLATED && entry.compressedSize > 0) {
    const chunks = storedData(reader, entry);
    const isSmall = Math.max(entry.compressedSize, entry.uncompressedSize) <= SMALL_FILE;
    const deflated = isSmall ? ((await chunks.next()).value ?? new Uint8Array()) : chunks;
    const { sha256, crc32, size } = await hasher.digestDeflated(deflated, entry.uncompressedSize);
    if (size !== entry.uncompressedSize || crc32 !== Number(entry.signature) >>> 0) throw differs();
    return sha256;
  }
  const hash = hasher.startSha256();
  let remaining = entry.uncompressedSize;
  const write = (chunk: Uint8Array): void => {
    remaining -= chunk.length;
    if (remaining < 0) throw differs();
    hash.update(chunk);
  };
  await entry.getData(new WritableStream({ write }), { checkSignature: true });
  return hash.hex();
}

/** The SHA-256 of every file in a zip whose directory has passed `readZipDirectory`. */
export function hashZipFiles(zip: ZipSource, zipName: string, hasher: Hasher): Promise<Map<string, string>> {
  return readingZip(zip, zipName, async (reader) => {
    const hashes = new Map<string, string>();
    for await (const entry of reader.entries()) {
      if (!entry.directory) hashes.set(unpackedName(entry, zipName), await hashEntry(reader, entry, hasher));
    }
    return hashes;
  });
}

/** Checks a zip, and returns the SHA-256 of every file in it, by the bytes of its name. */
export async function hashZipEntries(zip: ZipSource, zipName: string, hasher: Hasher): Promise<Map<string, string>> {
  await readZipDirectory(zip, zipName);
  return hashZipFiles(zip, zipName, hasher);
}
