import * as z from "zod";
import { listOf } from "../domain/json-file.ts";
import { LIMITS } from "../domain/limits.ts";
import { protocolVersion } from "../domain/package-schema.ts";
import { canonicalVersion } from "../domain/version.ts";

// What other registries answer. Fields that clients do not need are read leniently.

const optionalText = z.string().optional().catch(undefined);
const warnings = listOf(z.string()).catch([]);
const platformPart = z.string().regex(/^[a-z0-9]{1,32}$/);
const protocols = listOf(protocolVersion, 20).catch([]);
const entries = listOf(z.unknown(), LIMITS.tagsPerRepository).nullable();

export const discoverySchema = z.record(z.string(), z.unknown());
export const providerListSchema = z.object({ versions: entries, warnings });
export const moduleListSchema = z.object({
  modules: listOf(z.object({ source: optionalText, versions: entries })).refine((list) => list.length > 0, "is empty"),
  warnings,
});
export const moduleDownloadSchema = z.object({ location: optionalText });
export const detailsSchema = z.object({ published_at: optionalText, source: optionalText });

export const providerDownloadSchema = z.object({
  protocols,
  os: optionalText,
  arch: optionalText,
  filename: z.string().regex(/^\S{1,300}$/),
  download_url: z.string().min(1),
  shasums_url: z.string().min(1),
  shasums_signature_url: optionalText,
  shasum: z
    .string()
    .regex(/^[0-9a-fA-F]{64}$/)
    .toLowerCase(),
  signing_keys: z.object({ gpg_public_keys: listOf(z.object({ ascii_armor: z.string() })).nullish() }).nullish(),
});

const listedVersion = z.object({
  version: z.string(),
  protocols,
  platforms: listOf(z.unknown()).catch([]),
  discovered: optionalText,
  published_at: optionalText,
});
const platform = z.object({ os: platformPart, arch: platformPart });

export interface RemoteVersion {
  /** Canonical. */
  version: string;
  listedAs?: string;
  /** Both are empty for a module. Platforms are written `os_arch`. */
  protocols: string[];
  platforms: string[];
  /** When that registry says it appeared, in milliseconds. */
  time?: number;
}

export interface RemoteListing {
  versions: RemoteVersion[];
  /** Entries that are no version. tofu rejects a provider's list that has one. */
  malformed: number;
  warnings: string[];
  source?: string;
}

export function timeOf(text: string | undefined): number | undefined {
  const time = Date.parse(text ?? "");
  return time > 0 ? time : undefined;
}

export function versionsIn(list: unknown[] | null): Pick<RemoteListing, "versions" | "malformed"> {
  const versions = new Map<string, RemoteVersion>();
  let malformed = 0;
  for (const entry of list ?? []) {
    const { data } = listedVersion.safeParse(entry);
    const version = data && canonicalVersion(data.version);
    if (!data || !version) {
      malformed++;
      continue;
    }
    const platforms = data.platforms.flatMap((item) => platform.safeParse(item).data ?? []);
    versions.set(version, {
      version,
      listedAs: data.version,
      protocols: data.protocols,
      platforms: [...new Set(platforms.map(({ os, arch }) => `${os}_${arch}`))],
      time: timeOf(data.discovered ?? data.published_at),
    });
  }
  return { versions: [...versions.values()], malformed };
}
