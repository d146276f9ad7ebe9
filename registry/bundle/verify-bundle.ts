import { type ProviderAddress, parseAddress } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { LIMITS } from "../domain/limits.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import { Refusal } from "../domain/refusal.ts";
import { verifyEngineRelease } from "../engine/admit-engine.ts";
import { pinnedKey } from "../engine/engine-key.ts";
import { verifyProviderRelease } from "../mirror/admit-provider.ts";
import type { MirrorPorts } from "../mirror/upstream-tree.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { MirrorStores, UpstreamStore } from "../ports/mirror-stores.ts";
import { readSmallAsset } from "../verify/release.ts";
import { type BundledEngine, type BundledFile, type BundledModule, type BundledProvider, partsOf } from "./manifest.ts";

/** Both ends of an air gap check a bundle's content alike, so that what is made can be imported. */
export interface BundleChecks {
  ports: MirrorPorts;
  /** Holds the bundle's files. */
  files: Blobs;
  stores: MirrorStores;
  engineFingerprint: string;
}

export function bundledAsset(files: Blobs, file: BundledFile): ReleaseAsset {
  return {
    ...file,
    async read(consume) {
      const content = await files.open(file.sha256);
      if (!content) throw new Error(`${file.name} has gone from the temporary folder.`);
      return consume(content);
    },
  };
}

/** The store that a bundled package goes to, which records with it whether it needs a token. */
export function storeFor(stores: MirrorStores, { host, needs_token }: BundledProvider | BundledModule): UpstreamStore {
  return { ...stores.upstream(host), needsToken: needs_token };
}

export async function verifyBundledProvider(
  { ports, files, stores }: BundleChecks,
  provider: BundledProvider,
): ReturnType<typeof verifyProviderRelease> {
  const small = async (file: BundledFile, limit: number): Promise<{ url: string; bytes: Uint8Array }> => ({
    url: file.url,
    bytes: await readSmallAsset(bundledAsset(files, file), limit),
  });
  const parts = await Promise.all(
    partsOf(provider).map(async ({ keys, checksums, signature, zips }) => ({
      keys,
      checksums: await small(checksums, LIMITS.checksumsBytes),
      signature: signature && (await small(signature, LIMITS.signatureBytes)),
      zips: zips.map((zip) => ({ ...bundledAsset(files, zip), platform: zip.platform })),
    })),
  );
  const platforms = parts.flatMap(({ zips }) => zips.map(({ platform }) => platform));
  if (new Set(platforms).size < platforms.length)
    throw new RegistryError("invalid-file", "The bundle lists one of its platforms twice. Create it again.");
  const offered = { ...provider, address: parseAddress(provider.address) as ProviderAddress, parts };
  return verifyProviderRelease(ports, storeFor(stores, provider), offered, { zips: "import" });
}

export async function verifyBundledEngine(
  { ports, files, stores, engineFingerprint }: BundleChecks,
  engine: BundledEngine,
): ReturnType<typeof verifyEngineRelease> {
  const key = pinnedKey(await readKeyFacts(encodeText(engine.key)), engineFingerprint);
  const offered = { version: engine.version, files: engine.files.map((file) => bundledAsset(files, file)) };
  const verified = await verifyEngineRelease(ports, stores.engine, offered, { key, archives: "import" });
  const stray = engine.files.find(({ name }) => !Object.hasOwn(verified.record.files, name));
  if (stray) throw new Refusal("checksum-mismatch", `${stray.name} does not match the signed SHA256SUMS.`);
  return verified;
}
