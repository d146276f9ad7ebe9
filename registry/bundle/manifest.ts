import * as z from "zod";
import { type Address, addressOf } from "../domain/address.ts";
import { type Host, hostOf } from "../domain/host.ts";
import { LIMITS, MIB } from "../domain/limits.ts";
import { isPlainFolder } from "../domain/modules/module-location.ts";
import { protocolVersion } from "../domain/package-schema.ts";
import { sha256Text } from "../domain/publication.ts";
import { canonicalVersion } from "../domain/version.ts";

// A bundle is a tar of its manifest, followed by each file under its SHA-256. See docs/reference/formats.md.

/** A bundle has the lowest that `formatFor` allows, so that earlier releases import what they can. */
const BUNDLE_FORMATS = [1, 2, 3] as const;
export const MANIFEST_NAME = "bundle.json";
export const FILES_FOLDER = "files/";
export const BUNDLE_LIMITS = { manifestBytes: 64 * MIB, docsBytes: 32 * MIB, packages: 5000 } as const;

const host = z.custom<Host>((text) => typeof text === "string" && hostOf(text) === text, "must be a host name");
const version = z.string().refine((text) => canonicalVersion(text) === text, "must be a version such as 1.2.3");
const address = (kind: Address["kind"]): z.ZodString =>
  z.string().refine((text) => addressOf(text)?.kind === kind, `must be a ${kind}'s address`);
/** Whether it could be fetched only with a credential. Earlier releases did not record it. */
const needs_token = z.boolean().optional();

const file = z.object({
  name: z.string().regex(/^[^\s/\\]{1,300}$/),
  url: z.string().regex(/^https?:\/\/\S+$/),
  sha256: sha256Text,
});

const part = z.object({
  keys: z.array(z.string()),
  checksums: file,
  signature: file.optional(),
  zips: z.array(file.extend({ platform: z.string().regex(/^[a-z0-9]{1,32}_[a-z0-9]{1,32}$/) })).min(1),
});

const provider = z.object({
  host,
  address: address("provider"),
  version,
  needs_token,
  protocols: z.array(protocolVersion),
  ...part.shape,
  /** For the platforms that have another SHA256SUMS. */
  other_parts: z.array(part).max(LIMITS.platformsPerRelease).optional(),
  /** The URL of its repository, if its files' URLs do not show that. */
  source: z.string().optional(),
  /** A tar.gz of its repository's docs, in base64. */
  docs: z.string().optional(),
});

const module = z.object({
  host,
  address: address("module"),
  version,
  needs_token,
  /** Of a tar.gz. */
  sha256: sha256Text,
  folder: z.string().refine(isPlainFolder, "must be a plain path"),
});

const engine = z.object({ version, key: z.string(), files: z.array(file) });

export const manifestSchema = z.object({
  format: z.literal(BUNDLE_FORMATS, "is not one that this version reads, so upgrade tofu-registry"),
  providers: z.array(provider).max(BUNDLE_LIMITS.packages),
  modules: z.array(module).max(BUNDLE_LIMITS.packages),
  engine: engine.optional(),
  /** What could not be gathered, so that the other side is told too. */
  missing: z.array(z.string()),
});

export type BundledFile = z.infer<typeof file>;
export type BundledPart = z.infer<typeof part>;
export type BundledProvider = z.infer<typeof provider>;
export type BundledModule = z.infer<typeof module>;
export type BundledEngine = z.infer<typeof engine>;
export type Manifest = z.infer<typeof manifestSchema>;

export function nameOfBundled({ host, address, version }: Pick<BundledModule, "host" | "address" | "version">): string {
  return `${host}/${address} ${version}`;
}

/** A release that reads only lower formats would ignore `needs_token` or `other_parts`, and must refuse the bundle. */
export function formatFor({ providers, modules }: Pick<Manifest, "providers" | "modules">): Manifest["format"] {
  if ([...providers, ...modules].some((one) => one.needs_token)) return 3;
  return providers.some((one) => one.other_parts) ? 2 : 1;
}

export function partsOf(provider: BundledProvider): BundledPart[] {
  return [provider, ...(provider.other_parts ?? [])];
}

export function hashesIn({ providers, modules, engine }: Manifest): Set<string> {
  const files = providers
    .flatMap(partsOf)
    .flatMap(({ checksums, signature, zips }) => [checksums, ...(signature ? [signature] : []), ...zips]);
  return new Set([...files, ...modules, ...(engine?.files ?? [])].map(({ sha256 }) => sha256));
}
