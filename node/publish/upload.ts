import { fileURLToPath } from "node:url";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { type Publication, publicationSchema } from "../../registry/domain/publication.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { streamFile } from "../../registry/storage/node/stream-file.ts";
import type { ApiClient, RequestBody } from "../net/api-client.ts";

const PART_BYTES = 16 * MIB;
/** The small files, the zips, the verdict, and spares in case a concurrent upload used up the parts. */
const ROUNDS = 6;

export interface Upload {
  address: Address;
  version: string;
  /** Where people find the code. */
  source?: string;
  public?: boolean;
  hideUpstream?: boolean;
}

/** `root` is a module's folder in its archive. */
export function putVersion(api: ApiClient, upload: Upload, body: RequestBody, root?: string): Promise<Publication> {
  const { address, version, source } = upload;
  const query = new URLSearchParams({
    ...(root && { root }),
    ...(source && { source }),
    ...(upload.public && { public: "true" }),
    ...(upload.hideUpstream && { hide_upstream: "true" }),
  });
  const path = `/api/v1/${address.kind}s/${formatAddress(address)}/${version}` as const;
  return api.json(`PUT ${path}?${query}`, publicationSchema, body);
}

/** Lists each file's parts by hash, and sends only those that the registry asks for. */
export async function uploadProvider(
  api: ApiClient,
  upload: Upload,
  assets: readonly ReleaseAsset[],
  progress: Progress,
): Promise<Publication> {
  const readers = new Map<string, () => Promise<Bytes>>();
  const files = [];
  for (const { name, size = 0, url } of assets) {
    const parts: string[] = [];
    for (let offset = 0; offset === 0 || offset < size; offset += PART_BYTES) {
      const readPart = (): Promise<Bytes> =>
        readAll(streamFile(fileURLToPath(url), { offset, length: PART_BYTES }), PART_BYTES, name);
      const sha256 = nodeHasher.sha256(await readPart());
      readers.set(sha256, readPart);
      parts.push(sha256);
    }
    files.push({ name, parts });
  }
  let sent = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const publication = await putVersion(api, upload, { json: { files } });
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
