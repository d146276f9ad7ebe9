import { canonicalVersion, withoutV } from "../registry/domain/version.ts";
import type { EngineSource } from "../registry/engine/engine.ts";
import { assetsOf, releaseAsset, requireReleases } from "./sources/assets.ts";
import { defaultAssetUrl } from "./sources/index.ts";
import { lastUploadOf } from "./sources/model.ts";
import { SourceSession } from "./sources/session.ts";
import type { Releases, Sources } from "./sources/source.ts";

const REPOSITORY = { owner: "opentofu", name: "opentofu" };

/** OpenTofu's releases on the default source. */
export function engineReleases(sources: Sources): Omit<EngineSource, "key"> {
  const [source] = sources;
  const connect = (signal?: AbortSignal): Releases => requireReleases(source, new SourceSession(source, signal).client);
  return {
    file(version, name) {
      return releaseAsset(connect(), defaultAssetUrl(sources, REPOSITORY, `v${version}`, name));
    },

    async releases(signal) {
      const releases = connect(signal);
      return (await releases.list(REPOSITORY)).items
        .filter(({ tag }) => tag === `v${canonicalVersion(tag)}`)
        .map((release) => ({
          version: withoutV(release.tag),
          files: assetsOf(releases, release),
          uploaded: lastUploadOf(release),
        }));
    },
  };
}
