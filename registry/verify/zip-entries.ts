import { type Entry, type FileEntry, Reader, ZipReader } from "@zip.js/zip.js/lib/zip-core.js";
import { byteString } from "../domain/bytes.ts";
import { messageOf, quoted } from "../domain/errors.ts";
import { describeBytes, LIMITS, MIB } from "../domain/limits.ts";
import { folderOf } from "../domain/modules/module-paths.ts";
import { Refusal } from "../domain/refusal.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { Hasher } from "../ports/runtime.ts";

/** zip.js reads the central directory in one piece. This holds the most entries allowed, with long names. */
const MAX_READ = 16 * MIB;
const MAX_NAME_LENGTH = 1024;
/** What file systems allow. */
const MAX_SEGMENT_LENGTH = 255;

class BlobRangeReader extends Reader<StagedBlob> {
  /** A failure of our own storage, which says nothing about the zip. */
  storageError: unknown;

  constructor(private readonly blob: StagedBlob) {
    super(blob);
    this.size = blob.size;
  }

  override async readUint8Array(offset: number, wanted: number): Promise<Uint8Array> {
    const length = Math.min(wanted, this.size - offset);
    if (length > MAX_READ) throw new Error(`its directory is over the limit of ${describeBytes(MAX_READ)}`);
    if (offset < 0 || length <= 0) return new Uint8Array();
    return this.blob.read({ offset, length }).catch((error: unknown) => {
      this.storageError = error;
      throw error;
    });
  }
}

const [STORED, DEFLATED] = [0, 8];
const LOCAL_HEADER = { length: 30, signature: 0x04034b50 };
const READ_CHUNK = MIB / 2;

function unfit(zipName: string, entry: Entry, why: string): Refusal {
  return new Refusal("bad-archive", `${zipName} holds ${quoted(entry.filename)}, which ${why}.`);
}

/** The path that an entry unpacks to, one character a byte: clients use the bytes, whatever their encoding. */
function unpackedName(entry: Entry, zipName: string): string {
  const name = byteString(entry.rawFilename.subarray(0, MAX_NAME_LENGTH + 1));
  const segments = name.split("/").filter((segment) => segment !== "" && segment !== ".");
  const isTooLong = name.length > MAX_NAME_LENGTH || segments.some(({ length }) => length > MAX_SEGMENT_LENGTH);
  if (name.split(/[/\\]/).includes("..") || /[\n\0]/.test(name) || isTooLong) {
    throw unfit(zipName, entry, "clients refuse to unpack. Remove it");
  }
  return segments.join("/");
}

/** The files to unpack, by name. Of two with one name, the later overwrites the earlier. */
function filesOf(entries: readonly Entry[], zipName: string): [string, FileEntry][] {
  const folders = new Set([""]);
  const files: [string, FileEntry][] = [];
  for (const entry of entries) {
    const name = unpackedName(entry, zipName);
    // A folder that is known has known parents.
    let folder = entry.directory ? name : folderOf(name);
    for (; !folders.has(folder); folder = folderOf(folder)) {
      if (folders.add(folder).size > LIMITS.archiveEntries) throw tooManyEntries(zipName);
    }
    if (entry.directory) continue;
    if (![STORED, DEFLATED].includes(entry.compressionMethod)) {
      throw unfit(zipName, entry, "is compressed in a way that clients cannot read. Use plain deflate");
    }
    files.push([name, entry]);
  }
  const clash = files.find(([name]) => folders.has(name));
  if (clash) throw unfit(zipName, clash[1], "is both a file and a folder. Rename one");
  return files;
}

function overLimit(zipName: string, what: string): Refusal {
  return new Refusal("too-large", `${zipName} ${what}. Make it smaller.`);
}

function tooManyEntries(zipName: string): Refusal {
  return overLimit(zipName, `has more than ${LIMITS.archiveEntries} entries`);
}

/** An entry's data as it is stored, which follows a header of its own. */
async function* storedData(reader: BlobRangeReader, { offset, compressedSize }: FileEntry): AsyncIterable<Uint8Array> {
  const bytes = await reader.readUint8Array(offset, LOCAL_HEADER.length);
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (header.getUint32(0, true) !== LOCAL_HEADER.signature) throw new Error("an entry has no header");
  const start = offset + LOCAL_HEADER.length + header.getUint16(26, true) + header.getUint16(28, true);
  if (start + compressedSize > reader.size) throw new Error("an entry is cut short");
  for (let at = 0; at < compressedSize; at += READ_CHUNK) {
    yield await reader.readUint8Array(start + at, Math.min(READ_CHUNK, compressedSize - at));
  }
}

async function hashEntry(reader: BlobRangeReader, entry: FileEntry, hasher: Hasher): Promise<string> {
  const differs = (): Error => new Error(`${quoted(entry.filename)} is not what the zip's directory says`);
  if (hasher.digestDeflated && entry.compressionMethod === DEFLATED && entry.uncompressedSize > READ_CHUNK) {
    const { sha256, crc32, size } = await hasher.digestDeflated(storedData(reader, entry), entry.uncompressedSize);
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

/** The SHA-256 of every file in a zip, by the bytes of its name. Like the clients it goes by the central directory. */
export async function hashZipEntries(blob: StagedBlob, zipName: string, hasher: Hasher): Promise<Map<string, string>> {
  const reader = new BlobRangeReader(blob);
  const files = new Map<string, string>();
  try {
    const entries: Entry[] = [];
    for await (const entry of new ZipReader(reader, { useWebWorkers: false }).getEntriesGenerator()) {
      if (entries.push(entry) > LIMITS.archiveEntries) throw tooManyEntries(zipName);
    }
    if (entries.reduce((total, entry) => total + entry.uncompressedSize, 0) > LIMITS.unpackedBytes) {
      throw overLimit(zipName, `unpacks to more than ${describeBytes(LIMITS.unpackedBytes)}`);
    }
    for (const [name, entry] of filesOf(entries, zipName)) files.set(name, await hashEntry(reader, entry, hasher));
    return files;
  } catch (error) {
    if (error instanceof Refusal || reader.storageError) throw reader.storageError ?? error;
    throw new Refusal("bad-archive", `${zipName} cannot be unpacked (${messageOf(error)}). Build it again.`);
  }
}
