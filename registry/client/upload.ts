import { type Address, formatAddress, type ModuleAddress, type ProviderAddress } from "../domain/address.ts";
import type { Bytes } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { MIB } from "../domain/limits.ts";
import { type Publication, publicationSchema } from "../domain/publication.ts";
import type { ByteRange } from "../ports/blobs.ts";
import type { Hasher, Progress } from "../ports/runtime.ts";
import type { ApiClient, RequestBody } from "./api-client.ts";

const PART_BYTES = 16 * MIB;
/** The small files, the zips, the verdict, and spares in case a concurrent upload used up the parts. */
const ROUNDS = 6;

export interface PackageUpload<A extends Address> {
  address: A;
  version: string;
  /** Where people find the code. */
  source?: string;
}

export interface UploadedFile {
  name: string;
  size: number;
  read(range: ByteRange): Promise<Bytes>;
}

function publish(
  api: ApiClient,
  upload: PackageUpload<Address>,
  body: RequestBody,
  root?: string,
): Promise<Publication> {
  const { address, version, source } = upload;
  const query = new URLSearchParams({ ...(root && { root }), ...(source && { source }) });
  return api.json(
    `PUT /api/v1/${address.kind}s/${formatAddress(address)}/${version}?${query}`,
    publicationSchema,
    body,
  );
}

/** `root` is the module's folder in the archive. */
export function uploadModule(
  api: ApiClient,
  upload: PackageUpload<ModuleAddress>,
  archive: Bytes,
  root: string,
): Promise<Publication> {
  return publish(api, upload, { bytes: archive, type: "application/gzip" }, root);
}

/** Lists each file's parts by hash, and sends only those that the registry asks for. */
export async function uploadProvider(
  api: ApiClient,
  upload: PackageUpload<ProviderAddress> & { files: readonly UploadedFile[] },
  hasher: Hasher,
  progress: Progress,
): Promise<Publication> {
  const readers = new Map<string, () => Promise<Bytes>>();
  const files = [];
  for (const { name, size, read } of upload.files) {
    const parts: string[] = [];
    for (let offset = 0; offset === 0 || offset < size; offset += PART_BYTES) {
      const readPart = (): Promise<Bytes> => read({ offset, length: PART_BYTES });
      const sha256 = hasher.sha256(await readPart());
      readers.set(sha256, readPart);
      parts.push(sha256);
    }
    files.push({ name, parts });
  }
  let sent = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const publication = await publish(api, upload, { json: { files } });
    if (publication.outcome !== "incomplete") return publication;
    for (const [sha256, readPart] of readers) {
      if (!publication.missing?.includes(sha256)) continue;
      await api.send(`PUT /api/v1/providers/${formatAddress(upload.address)}/parts/${sha256}`, {
        bytes: await readPart(),
      });
      progress(Math.min(++sent, readers.size), readers.size);
    }
  }
  throw new RegistryError(
    "conflict",
    "The registry keeps losing the uploaded parts. If several servers answer at this URL, they must share one state folder.",
  );
}
