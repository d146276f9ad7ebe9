import type { ProviderAddress } from "../../registry/domain/address.ts";
import { EMPTY_KEYRING, hasKeyFiles } from "../../registry/domain/keyring.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { sameRepository } from "../../registry/domain/repository.ts";
import { readKeyring } from "../../registry/tree/keys-in-force.ts";
import { mustBeSigned } from "../../registry/tree/signing-history.ts";
import { requireReleases } from "../sources/assets.ts";
import type { HostedRelease, Repository, Tag } from "../sources/model.ts";
import { urlOf } from "../sources/source.ts";
import type { Visit } from "../visit.ts";
import { admitNew } from "./admit-new.ts";
import { keysDigestOf, recordFirstKey, recordKeyless } from "./first-key.ts";
import type { ProviderVisit } from "./provider-visit.ts";
import { recheckListedVersions } from "./recheck-listed.ts";

/** A host redirects an old name only until someone takes it, so recorded URLs move with the repository. */
function followRename(visit: Visit<ProviderVersion>, to: Repository): void {
  if (sameRepository(visit.name, to)) return;
  const before = `${urlOf(visit.source, visit.name)}/`;
  const move = (url: string): string =>
    url.toLowerCase().startsWith(before.toLowerCase()) ? `${urlOf(visit.source, to)}/${url.slice(before.length)}` : url;
  for (const entry of visit.run.options.addOnly ? [] : visit.file.versions) {
    const moved = {
      shasums_url: move(entry.shasums_url),
      shasums_signature_url: move(entry.shasums_signature_url),
      targets: entry.targets.map((target) => ({ ...target, download_url: move(target.download_url) })),
    };
    Object.assign(entry, moved);
    visit.amend(entry, moved);
  }
}

/** Admits a provider's new releases, and rechecks the versions it has. */
export async function updateProvider(
  visit: Visit<ProviderVersion>,
  address: ProviderAddress,
  repository: Repository,
  tags: readonly Tag[],
  probed: readonly HostedRelease[],
): Promise<void> {
  const { run } = visit;
  const host = requireReleases(visit.source, visit.client);
  followRename(visit, repository);
  const keyring = run.options.withoutKeys ? EMPTY_KEYRING : await readKeyring(run.ports, address, run.settings.aliases);
  if (hasKeyFiles(keyring)) recordFirstKey(visit, keyring);
  else recordKeyless(visit);
  const { items, complete } = await host.list(repository);
  const provider: ProviderVisit = {
    visit,
    address,
    repository,
    host,
    keyring,
    keysDigest: keysDigestOf(run, keyring),
    requiresSignature: await mustBeSigned(run.ports, address, visit.file, keyring),
    releases: new Map(items.map((release) => [release.tag, release])),
    releasesAreComplete: complete,
  };
  // The list lags behind the probe, which will not change again when it catches up.
  if (complete && probed.some(({ tag }) => !provider.releases.has(tag))) visit.retryBy(visit.now);
  await admitNew(provider, tags);
  if (visit.mode.reindex) return;
  await recheckListedVersions(provider);
  if (visit.errors.length === 0 && visit.mode.maxChecks === undefined && !run.options.addOnly)
    visit.memory.keys = provider.keysDigest;
}
