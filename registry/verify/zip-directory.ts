import { type Entry, Reader, ZipReader } from "@zip.js/zip.js/lib/zip-core.js";
import { byteString } from "../domain/bytes.ts";
import { messageOf, quoted } from "../domain/errors.ts";
import { describeBytes, KIB, LIMITS, MIB } from "../domain/limits.ts";
import { folderOf } from "../domain/modules/module-paths.ts";
import { Refusal } from "../domain/refusal.ts";
import { pauseAfter } from "../domain/turns.ts";
import type { StagedBlob } from "../ports/blobs.ts";

/** zip.js reads the central directory in one piece. This holds the most entries allowed, with long names. */
const MAX_READ = 16 * MIB;
/** A zip is read in many small steps, and each would otherwise be a request or a read from the disk. */
const LEAST_READ = 128 * KIB;
const STEPS_PER_ENTRY = 50;
const MAX_NAME_LENGTH = 1024;
/** What file systems allow. */
const MAX_SEGMENT_LENGTH = 255;

export const [STORED, DEFLATED] = [0, 8];

/** The systems that may have made a zip: https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT, section 4.4.2. */
const MADE_ON = { unix: [3, 19], windows: [0, 11, 14] };

export type ZipSource = Pick<StagedBlob, "size" | "read">;

/** A file as clients unpack it. */
export interface ZipFile {
  /** The permission bits. */
  mode: number;
  size: number;
  /** Clients write a link as a file that holds its target's name. */
  isLink: boolean;
}

export class ZipRangeReader extends Reader<ZipSource> {
  /** A failure of our storage or of the host, which says nothing about the zip. */
  sourceError: unknown;
  #last: { offset: number; bytes: Uint8Array } = { offset: 0, bytes: new Uint8Array() };

  constructor(private readonly source: ZipSource) {
    super(source);
    this.size = source.size;
  }

  override async readUint8Array(offset: number, wanted: number): Promise<Uint8Array> {
    const length = Math.min(wanted, this.size - offset);
    if (length > MAX_READ) throw new Error(`its directory is over the limit of ${describeBytes(MAX_READ)}`);
    if (offset < 0 || length <= 0) return new Uint8Array();
    if (offset < this.#last.offset || offset + length > this.#last.offset + this.#last.bytes.length) {
      const range = { offset, length: Math.min(Math.max(length, LEAST_READ), this.size - offset) };
      const bytes = await this.source.read(range).catch((error: unknown) => {
        this.sourceError = error;
        throw error;
      });
      this.#last = { offset, bytes };
    }
    return this.#last.bytes.subarray(offset - this.#last.offset, offset - this.#last.offset + length);
  }

  /** An entry takes several kilobytes, so callers must not collect them. */
  async *entries(): AsyncIterable<Entry> {
    for await (const entry of new ZipReader(this, { useWebWorkers: false }).getEntriesGenerator()) {
      await pauseAfter(STEPS_PER_ENTRY);
      yield entry;
    }
  }
}

/** Turns any failure but the source's own into a refusal of the zip. */
export async function readingZip<T>(
  source: ZipSource,
  zipName: string,
  read: (reader: ZipRangeReader) => Promise<T>,
): Promise<T> {
  const reader = new ZipRangeReader(source);
  try {
    return await read(reader);
  } catch (error) {
    if (error instanceof Refusal || reader.sourceError) throw reader.sourceError ?? error;
    throw new Refusal("bad-archive", `${zipName} cannot be unpacked (${messageOf(error)}). Build it again.`);
  }
}

export function unfitFile(zipName: string, name: string, why: string): Refusal {
  const bytes = Uint8Array.from(name, (byte) => byte.charCodeAt(0));
  return new Refusal("bad-archive", `${zipName} holds ${quoted(new TextDecoder().decode(bytes))}, which ${why}.`);
}

/** The path that an entry unpacks to, one character a byte: clients use the bytes, whatever their encoding. */
export function unpackedName(entry: Entry, zipName: string): string {
  const name = byteString(entry.rawFilename.subarray(0, MAX_NAME_LENGTH + 1));
  const segments = name.split("/").filter((segment) => segment !== "" && segment !== ".");
  const isTooLong = name.length > MAX_NAME_LENGTH || segments.some(({ length }) => length > MAX_SEGMENT_LENGTH);
  if (name.split(/[/\\]/).includes("..") || /[\n\0]/.test(name) || isTooLong) {
    throw unfitFile(zipName, name, "clients refuse to unpack. Remove it");
  }
  return segments.join("/");
}

/** As Go's archive/zip reads it, which goes by the system that made the zip. */
function unpackedFile({ versionMadeBy, externalFileAttributes: attributes, uncompressedSize: size }: Entry): ZipFile {
  const system = versionMadeBy >> 8;
  if (MADE_ON.windows.includes(system)) return { mode: attributes & 1 ? 0o444 : 0o666, size, isLink: false };
  const unixMode = MADE_ON.unix.includes(system) ? attributes >>> 16 : 0;
  return { mode: unixMode & 0o777, size, isLink: (unixMode & 0o170000) === 0o120000 };
}

function overLimit(zipName: string, what: string): Refusal {
  return new Refusal("too-large", `${zipName} ${what}. Make it smaller.`);
}

/**
 * The files that a zip unpacks to, by the bytes of their names. Like the clients it goes by the central directory,
 * and it reads nothing else. Of two files with one name, the later overwrites the earlier.
 */
export function readZipDirectory(source: ZipSource, zipName: string): Promise<Map<string, ZipFile>> {
  return readingZip(source, zipName, async (reader) => {
    const files = new Map<string, ZipFile>();
    const folders = new Set([""]);
    let [entries, bytes] = [0, 0];
    for await (const entry of reader.entries()) {
      const name = unpackedName(entry, zipName);
      // A folder that is known has known parents.
      for (let folder = entry.directory ? name : folderOf(name); !folders.has(folder); folder = folderOf(folder)) {
        folders.add(folder);
      }
      if (Math.max(++entries, folders.size) > LIMITS.archiveEntries) {
        throw overLimit(zipName, `has more than ${LIMITS.archiveEntries} entries`);
      }
      bytes += entry.uncompressedSize;
      if (bytes > LIMITS.unpackedBytes) {
        throw overLimit(zipName, `unpacks to more than ${describeBytes(LIMITS.unpackedBytes)}`);
      }
      if (entry.directory) continue;
      if (entry.encrypted) throw unfitFile(zipName, name, "is encrypted. Build the zip without a password");
      if (![STORED, DEFLATED].includes(entry.compressionMethod)) {
        throw unfitFile(zipName, name, "is compressed in a way that clients cannot read. Use plain deflate");
      }
      files.set(name, unpackedFile(entry));
    }
    for (const name of files.keys()) {
      if (folders.has(name)) throw unfitFile(zipName, name, "is both a file and a folder. Rename one");
    }
    return files;
  });
}
