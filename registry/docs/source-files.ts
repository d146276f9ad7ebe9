import { bytesOf, limitedTo, textIn } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeBytes } from "../domain/limits.ts";
import { isConfiguration, pathUnder } from "../domain/modules/module-paths.ts";
import { tarGzEntries } from "../domain/tar.ts";
import type { ZipRangeReader } from "../verify/zip-directory.ts";
import { DOCS_LIMITS } from "./model.ts";

/** A plain file of a version's source. Links are not followed. */
export interface SourceFile {
  path: string;
  size: number;
  /** Set for a link that `isLinkedCode`, which is only named. */
  isLink?: boolean;
  /** May be called once, until the next file is asked for. */
  read(): Promise<Uint8Array>;
}

export type SourceFiles = AsyncIterable<SourceFile>;

/** A version's source, as a tar.gz. */
export interface SourceArchive {
  archive: ReadableStream<Uint8Array>;
  /** The folder that holds it. Left out, it is the one wrapper folder of a code host's archive, or `directory` in that. */
  root?: string;
  directory?: string;
  /** Ends the reading. */
  signal?: AbortSignal;
}

/** Whether a link stands for a module's own configuration, without which its inputs would be wrong unnoticed. */
export const isLinkedCode = (path: string, type: string | undefined): boolean =>
  type === "symlink" && isConfiguration(path) && !path.startsWith("examples/");

/** Nothing is kept in memory but what is read. */
export async function* filesInArchive({ archive, root, directory, signal }: SourceArchive): SourceFiles {
  const packed = archive.pipeThrough(limitedTo(DOCS_LIMITS.archiveBytes, "The source archive"), { signal });
  let seen = 0;
  for await (const { header, body } of tarGzEntries(packed, DOCS_LIMITS.unpackedBytes, "The unpacked source")) {
    if (++seen > DOCS_LIMITS.archiveEntries) {
      throw new RegistryError("too-large", `The source has more than ${DOCS_LIMITS.archiveEntries} files.`);
    }
    const name = header.name.replace(/^\.\//, "");
    const path = root === undefined ? pathUnder(directory, name.slice(name.indexOf("/") + 1)) : pathUnder(root, name);
    if (!path) continue;
    const isLink = isLinkedCode(path, header.type);
    if (isLink || header.type === "file") yield { path, isLink, size: header.size, read: () => bytesOf(body) };
  }
}

/** Of a zip that has passed the gate, so that its sizes are true. */
export async function* filesInZip(zip: ZipRangeReader): SourceFiles {
  for await (const entry of zip.entries()) {
    if (entry.directory) continue;
    const read = async (): Promise<Uint8Array> => new Uint8Array(await entry.arrayBuffer());
    yield { path: entry.filename.replace(/^\.\//, ""), size: entry.uncompressedSize, read };
  }
}

/** What some of a source's files may take. */
export class Allowance {
  /** What was left out, and why. */
  readonly notes: string[] = [];
  #files = 0;
  #bytes = 0;

  constructor(
    private readonly limits: { files: number; bytes: number } = {
      files: DOCS_LIMITS.files,
      bytes: DOCS_LIMITS.textBytes,
    },
  ) {}

  /** A file's text, or undefined if it is left out. */
  async read({ path, size, isLink, read }: SourceFile, largest: number): Promise<string | undefined> {
    const { files, bytes } = this.limits;
    const leaveOut = (why: string): undefined => void this.notes.push(`${path} was left out: ${why}.`);
    if (isLink) return leaveOut("it is a symbolic link");
    if (size > largest) return leaveOut(`it is over ${describeBytes(largest)}`);
    if (this.#files >= files || this.#bytes + size > bytes)
      return leaveOut(`the docs are over ${files} files or ${describeBytes(bytes)}`);
    [this.#files, this.#bytes] = [this.#files + 1, this.#bytes + size];
    return textIn(await read()) ?? leaveOut("it is not valid UTF-8. Save it as UTF-8");
  }
}
