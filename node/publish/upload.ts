import type { ProviderAddress } from "../../registry/domain/address.ts";
import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { MIB } from "../../registry/domain/limits.ts";
import type { ProviderUpload, Publication } from "../../registry/domain/publication.ts";
import type { ByteRange } from "../../registry/ports/blobs.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import type { Destination, Upload } from "./destination.ts";

const PART_BYTES = 16 * MIB;
/** The small files, fetching the zips, sending them, the verdict, and spares in case a concurrent upload used up the parts. */
const ROUNDS = 7;

export interface ReleaseFile {
  name: string;
  /** If this is known, the file is opened only once the registry asks for it. */
  sha256?: string;
  open(): Promise<{ size: number; read(range: ByteRange): Promise<ReadableStream<Uint8Array>> }>;
}

/** Lists each file's parts by hash, and sends only those that the registry asks for. */
export async function uploadProvider(
  destination: Destination,
  upload: Upload<ProviderAddress>,
  release: { files: readonly ReleaseFile[]; listed?: ProviderUpload["listed"] },
  progress?: Progress,
): Promise<Publication> {
  const readers = new Map<string, () => Promise<Bytes>>();
  const partsOf = new Map<ReleaseFile, string[]>();
  async function split(file: ReleaseFile): Promise<void> {
    const { size, read } = await file.open();
    const parts: string[] = [];
    for (let offset = 0; offset === 0 || offset < size; offset += PART_BYTES) {
      const readPart = async (): Promise<Bytes> =>
        readAll(await read({ offset, length: PART_BYTES }), PART_BYTES, file.name);
      const sha256 = nodeHasher.sha256(await readPart());
      readers.set(sha256, readPart);
      parts.push(sha256);
    }
    partsOf.set(file, parts);
  }
  for (const file of release.files) if (!file.sha256) await split(file);
  let sent = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const files = release.files.map((file) => ({ name: file.name, parts: partsOf.get(file) ?? [file.sha256 ?? ""] }));
    const publication = await destination.putProvider(upload, { files, listed: release.listed });
    if (publication.outcome !== "incomplete") return publication;
    const missing = new Set(publication.missing);
    for (const file of release.files) if (!partsOf.has(file) && missing.has(file.sha256 ?? "")) await split(file);
    for (const [sha256, readPart] of readers) {
      if (!missing.has(sha256)) continue;
      await destination.putPart(upload.address, sha256, await readPart());
      progress?.(Math.min(++sent, readers.size), readers.size);
    }
  }
  throw new RegistryError(
    "conflict",
    "The registry keeps losing the uploaded parts. If several servers answer at this URL, they must share one state folder.",
  );
}
