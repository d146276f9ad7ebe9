import { concatUint8Arrays } from "uint8array-extras";
import * as z from "zod";
import { type Bytes, decodeText, encodeText } from "../domain/bytes.ts";
import { RegistryError, unlessThrown } from "../domain/errors.ts";
import { LIMITS, MIB } from "../domain/limits.ts";
import { sha256Text } from "../domain/publication.ts";

// How files travel through the admin API: a line of JSON that lists them, then their bytes.

export const ADMIN_PATH = "/api/v1/admin";

/** A batch is filled up to these. A larger file travels alone. */
export const BATCH_FILES = 100;
export const BATCH_BYTES = 4 * MIB;
export const LARGEST_BATCH = LIMITS.treeFileBytes + MIB;
/** A kept file over this size is sent in parts, since Cloudflare limits a request's body to 100 MB. */
export const UPLOAD_PART_BYTES = 32 * MIB;

export const pathListSchema = z.array(z.string()).max(BATCH_FILES);
export const hashListSchema = z.array(sha256Text).max(BATCH_FILES);
export const writtenSchema = z.object({ rejected: z.array(z.object({ path: z.string(), reason: z.string() })) });

export interface BatchFile {
  path: string;
  /** Undefined for a file that is absent, or is to be removed. */
  bytes?: Uint8Array;
  /** The hash of what it replaces. */
  replaces?: string;
}

const listSchema = z
  .array(z.object({ path: z.string(), size: z.int().nonnegative().optional(), replaces: sha256Text.optional() }))
  .max(BATCH_FILES);

export function packBatch(files: readonly BatchFile[]): Bytes {
  const list = files.map(({ path, bytes, replaces }) => ({ path, size: bytes?.length, replaces }));
  return concatUint8Arrays([encodeText(`${JSON.stringify(list)}\n`), ...files.flatMap(({ bytes }) => bytes ?? [])]);
}

export function unpackBatch(batch: Uint8Array): BatchFile[] {
  const damaged = new RegistryError(
    "invalid-input",
    `This is not a whole batch of at most ${BATCH_FILES} files. Use \`tofu-registry sync\`, of the registry's version.`,
  );
  let offset = batch.indexOf(0x0a) + 1;
  const list = unlessThrown(() => listSchema.parse(JSON.parse(decodeText(batch.subarray(0, offset)))));
  if (!list) throw damaged;
  const files = list.map(({ path, size, replaces }) => {
    offset += size ?? 0;
    return { path, replaces, bytes: size === undefined ? undefined : batch.subarray(offset - size, offset) };
  });
  if (offset !== batch.length) throw damaged;
  return files;
}
