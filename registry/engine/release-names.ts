import * as z from "zod";
import { checked } from "../domain/json-file.ts";
import { fingerprint } from "../domain/package-schema.ts";

export const ENGINE_PATH = "/engine";
export const ENGINE_KEY_NAME = "opentofu.asc";
export const OPENTOFU_FINGERPRINT = "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80";

export function engineChecksumsName(version: string): string {
  return `tofu_${version}_SHA256SUMS`;
}

/** Where a file is, below ENGINE_PATH. */
export function engineFilePath(version: string, name: string): string {
  return `v${version}/${name}`;
}

const release = z.object({
  version: z.string(),
  signer: fingerprint,
  /** Checksums by file name. SHA256SUMS and its signatures are among them. */
  files: z.record(z.string(), z.string().regex(/^[0-9a-f]{64}$/)),
  /** The time of the newest file when it was last crawled. A later one calls for another look. */
  uploaded: z.number().optional(),
});

const records = z.object({
  /** Armored, by fingerprint. */
  keys: z.record(z.string(), z.string()).default({}),
  /** Newest first. */
  releases: z.array(release).default([]),
});

export type EngineRelease = z.infer<typeof release>;
export type EngineRecords = z.infer<typeof records>;

export function readEngineRecords(json: unknown = {}): EngineRecords {
  return checked(records, json);
}
