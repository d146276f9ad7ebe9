import * as z from "zod";
import { sha256Text } from "../domain/publication.ts";
/** An unreadable file is listed with this hash, so that it is not taken for deleted. Reading it says what is wrong. */
export const UNREADABLE_SHA256 = "0".repeat(64);

/** One file of a copy of the tree. Its path keeps its letter case. */
const fileDigest = z.object({ path: z.string(), sha256: sha256Text, size: z.number() });
export type FileDigest = z.infer<typeof fileDigest>;

/** The last page has no cursor. */
export const filePageSchema = z.object({ files: z.array(fileDigest), cursor: z.string().optional() });
export type FilePage = z.infer<typeof filePageSchema>;

/**
 * The tree as plain files, including those that the registry does not read. Copies are compared by
 * content, since stamps mean nothing outside the store that made them.
 */
export interface TreeFiles {
  page(cursor?: string): Promise<FilePage>;
  read(path: string): Promise<Uint8Array | undefined>;
  /**
   * Writes a file, or removes it when there are no bytes. Returns false, with nothing changed, unless
   * its content has the expected hash (undefined: it does not exist) or is already as wanted.
   */
  replace(path: string, bytes: Uint8Array | undefined, expectedSha256: string | undefined): Promise<boolean>;
}
