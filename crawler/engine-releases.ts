import { canonicalVersion, withoutV } from "../registry/domain/version.ts";
import type { EngineSource } from "../registry/engine/engine.ts";
import type { ReleaseAsset } from "../registry/verify/release.ts";
import type { GitHub } from "./sources/github/github.ts";
import { type HostedAsset, lastUploadOf } from "./sources/github/model.ts";

const REPOSITORY = { owner: "opentofu", name: "opentofu" };

/** OpenTofu's releases on the configured GitHub. */
export function engineReleases(github: GitHub): Omit<EngineSource, "key"> {
  function file(version: string, name: string, hosted?: HostedAsset, signal?: AbortSignal): ReleaseAsset {
    const { downloads } = github.session(signal);
    const url = downloads.assetUrl(REPOSITORY, `v${version}`, name);
    const { size, sha256 } = hosted ?? {};
    return { name, url, size, sha256, read: (consume) => downloads.asset(url, size, consume) };
  }
  return {
    file,
    async releases(signal) {
      const { items } = await github.session(signal).rest.releases(REPOSITORY);
      return items
        .filter(({ tag }) => tag === `v${canonicalVersion(tag)}`)
        .map((release) => {
          const version = withoutV(release.tag);
          const files = release.assets.map((asset) => file(version, asset.name, asset, signal));
          return { version, files, uploaded: lastUploadOf(release) };
        });
    },
  };
}
