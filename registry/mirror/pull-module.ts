import { approvalFor, isUnlisted, stateOf } from "../catalog/version-state.ts";
import type { ModuleAddress } from "../domain/address.ts";
import { within } from "../domain/deadline.ts";
import { keptHash } from "../domain/kept-files.ts";
import { archiveSourceOf, atCommit, withRefOnly } from "../domain/modules/module-location.ts";
import { Refusal } from "../domain/refusal.ts";
import { requireNotDeleted } from "../domain/tombstone.ts";
import { gitRemoteAt } from "../net/git-remote.ts";
import { followLocation } from "../net/module-sources.ts";
import { RemoteError } from "../net/remote.ts";
import {
  cacheModule,
  downloadHashOf,
  type MirroredModuleVersion,
  mirroredVersionsIn,
  type OfferedModule,
  readMirroredVersions,
} from "./admit-module.ts";
import { hasRoomToWait, NOT_APPROVED } from "./holding.ts";
import { isMirrored } from "./mirrored-files.ts";
import { remoteAsset } from "./offered-release.ts";
import { passedOnIn, passOn, readPassedOn } from "./passed-on.ts";
import { refusalOf } from "./refusals.ts";
import { isVerdict, judged, noteDownload } from "./refused-downloads.ts";
import { SHORT_WAIT, type Upstream } from "./upstream.ts";
import { readMirroredJson } from "./upstream-tree.ts";

/** The entry of a module whose archive is stored, or else where clients fetch one that cannot be kept. */
export type PulledModule = MirroredModuleVersion | string;

/** What is known before anything is downloaded. */
export type Located =
  { stored: MirroredModuleVersion; location?: undefined } | { stored?: MirroredModuleVersion; location: string };

export async function hasArchive({ store }: Upstream, { kept }: MirroredModuleVersion): Promise<boolean> {
  return kept !== undefined && isMirrored(store, keptHash(kept));
}

/** The upstream's address for a module, if its archive can be downloaded from there now. */
async function liveLocation(
  { client }: Upstream,
  address: ModuleAddress,
  version: string,
): Promise<string | undefined> {
  if (!client) return undefined;
  const location = await client.moduleLocation(address, version);
  const source = archiveSourceOf(location);
  return source && client.remote.get(source.url, async () => location);
}

async function findStored(
  { store }: Upstream,
  address: ModuleAddress,
  version: string,
): Promise<MirroredModuleVersion | undefined> {
  return (await readMirroredVersions(store, address)).find((entry) => entry.version === version);
}

/** The entry of a version that the caller may have. One that needs approval and is not on record starts to wait. */
async function requireServed(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
): Promise<MirroredModuleVersion | undefined> {
  upstream.requireAllowed(address, version);
  const { isReviewer } = upstream.caller;
  const json = await readMirroredJson(upstream.store, address);
  const entries = mirroredVersionsIn(json);
  const stored = entries.find((entry) => entry.version === version);
  const record = stored ?? passedOnIn(json)[version];
  if (!record) requireNotDeleted(upstream.nameOf(address), entries, version);
  if (!record && upstream.needsApproval && !isReviewer) {
    await upstream.requireListed(address, version);
    const fetching = async (): Promise<unknown> =>
      pullModule(upstream, address, version, await locate(upstream, address, version));
    if (hasRoomToWait(upstream.store, json)) await upstream.retry(address, [{ version, what: "hold", run: fetching }]);
    throw refusalOf(upstream.nameOf(address), version, NOT_APPROVED);
  }
  const approval = approvalFor({ servesPending: isReviewer }, record?.approval);
  const state = stateOf({ version, approval, withdrawn: stored?.withdrawn }, undefined);
  if (isUnlisted(state)) throw refusalOf(upstream.nameOf(address), version, state);
  return stored;
}

/** Asks the upstream where a module is, unless its archive is stored. */
export async function locateModule(upstream: Upstream, address: ModuleAddress, version: string): Promise<Located> {
  return locate(upstream, address, version, await requireServed(upstream, address, version));
}

function locate(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  stored?: MirroredModuleVersion,
): Promise<Located> {
  return upstream.fetching(address, version, "location", async () => {
    if (stored && (await hasArchive(upstream, stored))) {
      if (!stored.prefer_git) return { stored };
      // An earlier release stored this archive, which differs from a clone. It is served only while its source is away.
      const location = await within(SHORT_WAIT, liveLocation(upstream, address, version)).catch(() => undefined);
      return location === undefined ? { stored } : { stored, location };
    }
    const known = upstream.isConfigured ? (await readPassedOn(upstream, address))[version] : undefined;
    if (known && (known.approval || !upstream.client))
      return { stored, location: atCommit(known.location, known.commit) };
    const client = upstream.requireClient(address, version);
    const ask = async (): Promise<string> => {
      if (!stored) await upstream.requireListed(address, version);
      return client.moduleLocation(address, version).catch(async (error: unknown) => {
        if (isVerdict(error)) await noteDownload(upstream, address, { version }, error.message);
        throw error;
      });
    };
    if (!known) return { stored, location: await ask() };
    const unlessDown = (error: unknown): undefined => {
      if (!(error instanceof RemoteError) || isVerdict(error)) throw error;
    };
    const location = await within(SHORT_WAIT, ask().catch(unlessDown));
    return { stored, location: location ?? known.location };
  });
}

/** The archive at a module's address, at its pinned commit if it has one. Undefined if only a client can fetch it. */
export async function offeredAt(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  location: string,
  sha256?: string,
): Promise<OfferedModule | undefined> {
  const { remote } = upstream.requireClient(address, version);
  const pinned = atCommit(location, (await readPassedOn(upstream, address))[version]?.commit);
  const source = archiveSourceOf(pinned);
  if (!source) return undefined;
  const archive = remoteAsset(remote, source.url, "The module's archive", sha256 ?? source.sha256);
  const git = source.gitUrl === undefined ? undefined : gitRemoteAt(remote, source.gitUrl);
  return { ...source, address, version, archive, git, gitSource: git && withRefOnly(pinned) };
}

async function fetchModule(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  { stored, location: named }: Located & { location: string },
): Promise<PulledModule> {
  const { ports, store } = upstream;
  const { remote } = upstream.requireClient(address, version);
  const recorded = stored && !stored.prefer_git ? downloadHashOf(stored) : undefined;
  // A page that fails says nothing about an archive on record. Any other module is left to the client.
  const location = await followLocation(remote, named).catch((error) => (recorded ? Promise.reject(error) : named));
  const offered = await offeredAt(upstream, address, version, location, recorded);
  if (!offered) {
    if (recorded) throw new Refusal("checksum-mismatch", `${upstream.host} no longer offers the same archive.`);
    return passOn(upstream, address, version, location, "only a client can fetch from there");
  }
  try {
    await cacheModule(ports, store, offered);
  } catch (error) {
    // The archive's URL is a guess, so a clone may work whatever the answer was.
    if (recorded || !offered.git || !(error instanceof Refusal || error instanceof RemoteError)) throw error;
    const why = `its git host gives out no usable archive of it (${error.message})`;
    return passOn(upstream, address, version, location, why);
  }
  ports.log.info(`Fetched ${upstream.nameOf(address, version)}.`);
  const entry = await findStored(upstream, address, version);
  if (entry) return entry;
  throw upstream.unavailable(address, version, "Its entry in the upstream's tree is invalid.");
}

/** Makes sure that a module's archive is stored, if it can be. */
export async function pullModule(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  known?: Located,
): Promise<PulledModule> {
  const located = known ?? (await locateModule(upstream, address, version));
  if (located.location === undefined) return located.stored;
  if (!upstream.client) return located.location;
  return upstream.fetching(address, version, "archive", async () => {
    // Another request may have finished since this one looked.
    const stored = await findStored(upstream, address, version);
    if (stored && !stored.prefer_git && (await hasArchive(upstream, stored))) return stored;
    const fetching = (): Promise<PulledModule> => fetchModule(upstream, address, version, { ...located, stored });
    return judged(upstream, address, { version }, fetching);
  });
}
