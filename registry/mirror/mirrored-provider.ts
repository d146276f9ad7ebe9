import { filterAsync } from "es-toolkit";
import { LRUCache } from "lru-cache";
import type { ServedRelease } from "../catalog/resolve-provider.ts";
import { approvalFor, isUnlisted, stateOf, type Unlisted } from "../catalog/version-state.ts";
import type { ProviderAddress } from "../domain/address.ts";
import { type Keyring, keyringFor } from "../domain/keyring.ts";
import { isSigned, platformOf } from "../domain/package-entry.ts";
import type { Deprecation, ProviderVersion, Target, VersionError } from "../domain/package-schema.ts";
import { SECOND } from "../domain/time.ts";
import { keyFolder, namespacePath } from "../domain/tree-paths.ts";
import type { ServedStanding } from "../domain/trust.ts";
import { distinctVersions } from "../domain/version.ts";
import { listAll, type Tree } from "../ports/tree.ts";
import { readOwnerKeys, readProvider } from "../tree/read-tree.ts";
import { isMirrored } from "./mirrored-files.ts";
import type { Upstream } from "./upstream.ts";
import { readMirroredJson } from "./upstream-tree.ts";

export interface MirroredRelease {
  /** Without the platforms whose own signature no longer counts. */
  record: ProviderVersion;
  state: ServedStanding | Unlisted;
  /** The standing of each platform that has a SHA256SUMS of its own. */
  standings: Map<string, ServedStanding>;
}

export type PulledRelease = ServedRelease & Pick<MirroredRelease, "standings">;

export interface MirroredProvider {
  /** By canonical version. */
  releases: Map<string, MirroredRelease>;
  refused: VersionError[];
  deprecations?: Deprecation[];
}

/** Opening keys takes far longer than the rest of a request. The cache's keys name every file that was read. */
const keyrings = new LRUCache<string, Keyring>({ max: 200, ttl: 60 * SECOND });

async function cachedKeyring(host: string, tree: Tree, { namespace, name }: ProviderAddress): Promise<Keyring> {
  const files = await listAll(tree, keyFolder(namespace));
  const decisions = await tree.read(namespacePath(namespace));
  const key = JSON.stringify([host, name, files, decisions?.stamp]);
  const keyring = keyrings.get(key) ?? keyringFor(await readOwnerKeys(tree, namespace), name);
  keyrings.set(key, keyring);
  return keyring;
}

/** Read from the tree itself, which holds only what was used, and so needs no index. */
export async function readMirroredProvider(
  { host, store, policy }: Upstream,
  address: ProviderAddress,
  servesPending = false,
): Promise<MirroredProvider> {
  const file = await readProvider(store.tree, address);
  if (!file) return { releases: new Map(), refused: [] };
  const context = {
    keyring: await cachedKeyring(host, store.tree, address),
    hasSignedVersion: file.hasSignedVersion,
    policy: policy.unsigned ? "hide" : "countersign",
  } as const;
  const releases = new Map<string, MirroredRelease>();
  for (const [version, entry] of distinctVersions(file.versions)) {
    const standings: MirroredRelease["standings"] = new Map();
    const targets = entry.targets.filter((target) => {
      if (!target.signing) return true;
      const state = stateOf({ version, protocols: entry.protocols, ...target.signing }, undefined, context);
      return !isUnlisted(state) && standings.set(platformOf(target), state);
    });
    const record = { ...entry, version, targets };
    const approval = approvalFor({ servesPending }, entry.approval);
    let state = stateOf({ ...record, approval }, undefined, context);
    if (state.kind === "hidden" && !isSigned(entry) && policy.unsigned?.reason)
      state = { ...state, reason: `${state.reason} ${policy.unsigned.reason}` };
    releases.set(version, { record, state, standings });
  }
  return { releases, refused: file.versions_errors, deprecations: file.deprecations };
}

/** The release with the SHA256SUMS that covers one platform. `isOwn` if that is not the version's. */
export function releaseFor(release: PulledRelease, platform: string): ServedRelease & { isOwn: boolean } {
  const { address, record, standing, standings } = release;
  if (standing.kind === "countersigned") {
    // The registry's SHA256SUMS has every platform, whose zips may have one name.
    const targets = record.targets.map((target) =>
      target.signing ? { ...target, filename: `${platformOf(target)}/${target.filename}` } : target,
    );
    return { address, record: { ...record, targets }, standing, isOwn: false };
  }
  const [own, target] = [standings.get(platform), record.targets.find((other) => platformOf(other) === platform)];
  if (!own || !target) return { ...release, isOwn: false };
  const { version, protocols, shasums_url, shasums_signature_url } = record;
  const entry = { version, protocols, shasums_url, shasums_signature_url, ...target.signing, targets: [target] };
  return { address, record: entry, standing: own.kind === "countersigned" ? standing : own, isOwn: true };
}

/** An upstream's packages share its files. So one that only names a zip's checksum must not get a private one's zip. */
export async function hasZip(
  { store }: Upstream,
  address: ProviderAddress,
  { shasum, kept }: Target,
): Promise<boolean> {
  if (!(await isMirrored(store, shasum))) return false;
  // An earlier release did not fetch a zip again that it had for another package.
  if (kept || (await readMirroredJson(store, address))?.needs_token === undefined) return true;
  const targets = (await readProvider(store.tree, address))?.versions.flatMap((entry) => entry.targets) ?? [];
  return targets.some((other) => other.kept && other.shasum === shasum);
}

/** The platforms that install with no help from the upstream. */
export function mirroredTargets(
  upstream: Upstream,
  address: ProviderAddress,
  { targets }: ProviderVersion,
): Promise<Target[]> {
  return filterAsync(targets, (target) => hasZip(upstream, address, target));
}
