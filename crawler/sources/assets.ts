import { RegistryError } from "../../registry/domain/errors.ts";
import { findNamed } from "../../registry/domain/release-files.ts";
import type { RepositoryName } from "../../registry/domain/repository.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import type { HostedAsset, HostedRelease } from "./model.ts";
import type { Releases, Source, SourceClient } from "./source.ts";
export function requireReleases({ label }: Source, { releases }: SourceClient): Releases {
  if (releases) return releases;
  throw new RegistryError(
    "invalid-input",
    `${label} has no releases, so only modules are crawled from it. Upload a provider with \`publish provider\`.`,
  );
}

/** The file at a URL, for the gate. What the host lists about it, if anything, says when a download is whole. */
export function releaseAsset(releases: Releases, url: string, hosted?: HostedAsset): ReleaseAsset {
  const { name = releases.assetAt(url)?.name ?? url, size, sha256 } = hosted ?? {};
  const { downloadRange } = releases;
  return {
    name,
    url,
    size,
    sha256,
    uploadedAt: hosted?.updatedAt,
    read: (read) => releases.download(url, size, read),
    readRange: downloadRange && size !== undefined ? (range) => downloadRange(url, size, range) : undefined,
  };
}

export function assetsOf(
  releases: Releases,
  repository: RepositoryName,
  { tag, assets }: HostedRelease,
): ReleaseAsset[] {
  return assets.map((asset) => releaseAsset(releases, releases.assetUrl(repository, tag, asset.name), asset));
}

/** The entry of a release's list that a recorded URL points at. */
export function listedAsset(
  releases: Releases,
  release: HostedRelease | undefined,
  url: string,
): HostedAsset | undefined {
  return findNamed(release?.assets ?? [], releases.assetAt(url)?.name ?? "");
}
