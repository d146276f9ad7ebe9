import type { ProviderAddress } from "../domain/address.ts";
import { type Bytes, readAll } from "../domain/bytes.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { describeBytes } from "../domain/limits.ts";
import { platformOf } from "../domain/package-entry.ts";
import { Refusal } from "../domain/refusal.ts";
import { platformLines } from "../domain/release-files.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { Ports } from "../ports/ports.ts";

export interface Release {
  /** The provider's name, without its namespace. */
  provider: string;
  /** As the file names spell it, without a `v`. */
  version: string;
  assets: ReleaseAsset[];
  /**
   * Set for a release that another registry lists: the zip that it names for each platform, whatever the zip is
   * called. Its author cannot be told to mend anything, so only what clients refuse is refused.
   */
  builds?: (ReleaseAsset & { platform: string })[];
  /** The plugin protocols that it lists there. Registries do not serve the manifest. */
  protocols?: string[];
}

export type GatePorts = Pick<Ports, "blobs" | "hasher" | "clock">;

/** Runs a read, and turns a file over its limit into a refusal: before any download, if the size is known. */
export async function withinLimit<T>(asset: ReleaseAsset, limit: number, read: () => Promise<T>): Promise<T> {
  const tooLarge = new Refusal(
    "too-large",
    `${asset.name} is over the limit of ${describeBytes(limit)}. Make it smaller.`,
  );
  if ((asset.size ?? 0) > limit) throw tooLarge;
  try {
    return await read();
  } catch (error) {
    throw error instanceof RegistryError && error.code === "too-large" ? tooLarge : error;
  }
}

export function readSmallAsset(asset: ReleaseAsset, limit: number): Promise<Bytes> {
  return withinLimit(asset, limit, () => asset.read((content) => readAll(content, limit, asset.name)));
}

/** Only a zip's name ties a signature to a version, so an old release's signed files must not pass for a new one. */
export function requireSameVersion(version: string, zips: readonly { name: string }[]): void {
  for (const { name } of zips) {
    const named = /_v?(\d+\.\d+(?:\.\d+)?)([-+][^_]*)?_/.exec(name)?.[1];
    if (named === undefined || canonicalVersion(named) === version.replace(/[-+].*/, "")) continue;
    throw new Refusal(
      "no-platforms",
      `The upstream names no zip of ${version}, but ${quoted(name)}. Tell its operator.`,
    );
  }
}

/**
 * Whoever may only publish must not choose what a signature stands for, as by listing a signed pre-release as the
 * release. So each zip's name must give its version and platform, as in any other upload.
 */
export function requireNamedBuilds(
  { namespace, name: provider }: ProviderAddress,
  version: string,
  zips: readonly { name: string; platform: string }[],
): void {
  for (const { name, platform } of zips) {
    const [line] = platformLines([{ filename: name, basename: name, sha256: "" }], provider, version);
    if (line && platformOf(line) === platform) continue;
    throw new Refusal(
      "no-platforms",
      `${quoted(name)} is not named as the zip of ${version} for ${platform}, so its signature may be meant for another. Only an admin of ${namespace} can import it.`,
    );
  }
}
