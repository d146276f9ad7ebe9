import { keptReference, type ProviderVersion, type Target } from "../domain/package-file.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { keepAttestation, readAttestation } from "./attestation.ts";
import { stageChecked } from "./staging.ts";

async function keepZip(blobs: Blobs, asset: ReleaseAsset, target: Target): Promise<Target> {
  await using staged = await stageChecked(blobs, asset, target.shasum);
  await staged.keep();
  return { ...target, size: staged.size, kept: keptReference(staged.sha256) };
}

/**
 * Stores the files of a release that the gate has admitted, for those that can be read twice at no cost.
 * Unlike the gate's own `keep`, this leaves nothing behind of a release whose last zip is bad.
 */
export async function keepRelease(
  blobs: Blobs,
  assets: readonly ReleaseAsset[],
  record: ProviderVersion,
): Promise<ProviderVersion> {
  const byUrl = new Map(assets.map((asset) => [asset.url, asset]));
  const targets: Target[] = [];
  for (const target of record.targets)
    targets.push(await keepZip(blobs, byUrl.get(target.download_url) as ReleaseAsset, target));
  const attestation = await readAttestation(
    byUrl.get(record.shasums_url) as ReleaseAsset,
    byUrl.get(record.shasums_signature_url),
  );
  return { ...record, targets, ...(await keepAttestation(blobs, attestation)) };
}

export function hasSameZips(a: ProviderVersion, b: ProviderVersion): boolean {
  const zipsOf = ({ targets }: ProviderVersion): string =>
    targets
      .map(({ os, arch, shasum }) => `${os} ${arch} ${shasum.toLowerCase()}`)
      .sort()
      .join();
  return zipsOf(a) === zipsOf(b);
}
