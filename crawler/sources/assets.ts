import { quoted, RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { findNamed } from "../../registry/domain/release-files.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { isFailure } from "./errors.ts";
import type { HostedAsset, HostedRelease } from "./model.ts";
import { isOn, type Releases, type Source, type SourceClient } from "./source.ts";
export function requireReleases({ label }: Source, { releases }: SourceClient): Releases {
  if (releases) return releases;
  throw new RegistryError(
    "invalid-input",
    `${label} has no releases, so only modules are crawled from it. Upload a provider with \`publish provider\`.`,
  );
}

/** The file at a URL, for the gate. What the host lists about it, if anything, says when a download is whole. */
export function releaseAsset(releases: Releases, url: string, hosted?: HostedAsset): ReleaseAsset {
  const { name = releases.assetAt?.(url)?.name ?? lastSegmentOf(url), size, sha256, problem, isLink } = hosted ?? {};
  if (problem) return { name, url, read: () => Promise.reject(new Refusal("bad-link", problem)) };
  const { downloadRange } = releases;
  return {
    name,
    url,
    size,
    sha256,
    uploadedAt: hosted?.updatedAt,
    read: (read) =>
      releases.download(url, size, read).catch((error: unknown) => {
        if (!isLink || !isFailure(error, "missing")) throw error;
        const remedy = "Upload the file again, where clients can download it, and correct the link.";
        throw new Refusal("bad-link", `The link ${quoted(name)} leads nowhere: ${error.message} ${remedy}`);
      }),
    readRange: downloadRange && size !== undefined ? (range) => downloadRange(url, size, range) : undefined,
  };
}

function lastSegmentOf(url: string): string {
  const segment = url.replace(/[?#].*$/s, "").replace(/^.*\//s, "");
  return unlessThrown(() => decodeURIComponent(segment)) || url;
}

export function assetsOf(releases: Releases, { assets }: HostedRelease): ReleaseAsset[] {
  return assets.map((asset) => releaseAsset(releases, asset.url, asset));
}

/** The entry of a release's list that a recorded URL points at. */
export function listedAsset(
  releases: Releases,
  release: HostedRelease | undefined,
  url: string,
): HostedAsset | undefined {
  const assets = release?.assets ?? [];
  const name = releases.assetAt?.(url)?.name;
  return name === undefined ? assets.find((asset) => asset.url === url && !asset.problem) : findNamed(assets, name);
}

/** The tag of a listed version's release. Undefined if its files are not a release's on this source. */
export function releaseTagOf(source: Source, releases: Releases, entry: ProviderVersion): string | undefined {
  if (!isOn(source, entry.shasums_url)) return undefined;
  return releases.assetAt?.(entry.shasums_url)?.tag ?? entry.tag;
}
