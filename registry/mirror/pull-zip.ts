import type { ServedRelease } from "../catalog/resolve-provider.ts";
import { quoted } from "../domain/errors.ts";
import { keptReference, platformOf, type Target } from "../domain/package-file.ts";
import { checkArchive } from "../verify/check-archive.ts";
import { isMirrored } from "./mirrored-files.ts";
import { zipOf } from "./offered-release.ts";
import type { Upstream } from "./upstream.ts";
import { editMirroredPackage, PULL_ACTOR } from "./upstream-tree.ts";

async function cacheZip(upstream: Upstream, { address, record }: ServedRelease, target: Target): Promise<void> {
  const { ports, store } = upstream;
  const client = upstream.requireClient(address, record.version);
  // The link is asked for again, since it may be signed for a short time. The checksum is the one on record.
  const zip = zipOf(client.remote, await client.providerPackage(address, record.version, platformOf(target)));
  const wanted = { provider: address.name, sha256: target.shasum, keep: true };
  const measured = await checkArchive({ ...ports, blobs: store.cache }, zip, wanted);
  const targets = [{ ...target, ...measured, kept: keptReference(target.shasum) }];
  await editMirroredPackage(ports, store, address, PULL_ACTOR, (edit) =>
    edit.amendVersion(record.version, { targets }),
  );
  ports.log.info(`Fetched ${upstream.nameOf(address, record.version)} for ${platformOf(target)}.`, {
    bytes: measured.size,
  });
}

/** Makes sure that a zip is stored, and returns its checksum. Not a byte of it is served before all of it is checked. */
export async function pullZip(upstream: Upstream, release: ServedRelease, platform: string): Promise<string> {
  const { address, record } = release;
  const target = record.targets.find((candidate) => platformOf(candidate) === platform);
  if (!target) throw upstream.unavailable(address, record.version, `It has no build for ${quoted(platform)}.`);
  await upstream.fetching(address, record.version, platform, async () => {
    if (!(await isMirrored(upstream.store, target.shasum)))
      await upstream.queueDownload(() => cacheZip(upstream, release, target));
  });
  return target.shasum;
}
