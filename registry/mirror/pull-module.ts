import type { ModuleListing } from "../catalog/resolve-module.ts";
import { isUnlisted, stateOf, whyUnlisted, withdrawalWarnings } from "../catalog/version-state.ts";
import type { ModuleAddress } from "../domain/address.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { archiveSourceOf } from "../domain/modules/module-location.ts";
import { keptHash } from "../domain/package-file.ts";
import { Refusal } from "../domain/refusal.ts";
import { isoTime } from "../domain/time.ts";
import { newestFirst } from "../domain/version.ts";
import { RemoteError } from "../net/remote.ts";
import { cacheModule, readMirroredVersions } from "./admit-module.ts";
import { isMirrored } from "./mirrored-files.ts";
import type { MirroredModuleVersion } from "./mirrored-module.ts";
import { remoteAsset } from "./offered-release.ts";
import { mirroredArchivePath } from "./paths.ts";
import { within } from "./single-flight.ts";
import { LISTING_TIMEOUT, type Upstream } from "./upstream.ts";
import { PULL_ACTOR } from "./upstream-tree.ts";

/** Addresses that make a client use its own means and credentials. A local path is never passed on. */
const CLIENT_ONLY = /^((git|hg|s3|gcs)::(https?|ssh):\/\/|(git::)?git@|https?:\/\/|(github\.com|bitbucket\.org)\/)/;

async function isUsable({ store }: Upstream, entry: MirroredModuleVersion | undefined): Promise<boolean> {
  return entry?.kept !== undefined && isMirrored(store, keptHash(entry.kept));
}

/** Undefined when neither the upstream nor its store knows the module. */
export async function listPulledModule(upstream: Upstream, address: ModuleAddress): Promise<ModuleListing | undefined> {
  upstream.requireAllowed(address);
  const stored = await readMirroredVersions(upstream.store, address);
  const listing = await (stored.length > 0 ? upstream.listingIfUp(address) : upstream.listing(address));
  if (!listing && stored.length === 0) return undefined;
  const times = new Map<string, number | undefined>();
  for (const entry of stored) if (await isUsable(upstream, entry)) times.set(entry.version, undefined);
  for (const entry of listing?.versions ?? []) {
    const isKnown = stored.some(({ version }) => version === entry.version);
    if (isKnown || upstream.isOldEnough(entry)) times.set(entry.version, entry.time);
  }
  const young = (listing?.versions ?? []).filter(({ version }) => !times.has(version));
  const states = stored.map((entry) => ({ version: entry.version, state: stateOf(entry, undefined) }));
  for (const { version, state } of states) if (isUnlisted(state)) times.delete(version);
  const versions = [...times]
    .filter(([version]) => upstream.isAllowed(address, version))
    .map(([version, time]) => ({ version, discovered: time === undefined ? undefined : isoTime(time) }));
  return {
    source: listing?.source ?? "",
    versions: versions.sort(newestFirst),
    warnings: [
      ...(listing?.warnings ?? []),
      ...withdrawalWarnings(states),
      ...upstream.minAgeWarnings(address, young, versions),
    ],
  };
}

function passOn(upstream: Upstream, address: ModuleAddress, version: string, location: string, why: string): string {
  const name = upstream.nameOf(address, version);
  if (!CLIENT_ONLY.test(location)) {
    throw new RemoteError(
      "blocked",
      `${name} is at a kind of address that is neither fetched nor passed on to clients.`,
    );
  }
  upstream.ports.log.warn(`${name} is not kept, since ${why}. Clients fetch it from its source.`);
  return location;
}

/** The archive's URL is a guess, which a git host may answer with any refusal, or with its sign-in page. */
function meansNoArchive(error: unknown): boolean {
  const status = (error instanceof RemoteError && error.httpStatus) || 0;
  return error instanceof Refusal || (status >= 400 && status < 500 && status !== 429);
}

/** Whether the upstream still names that git address, and its host still has the ref. */
async function canClone(
  { client }: Upstream,
  address: ModuleAddress,
  { version, location }: MirroredModuleVersion,
): Promise<boolean> {
  const source = location && archiveSourceOf(location);
  if (!client || !source || (await client.moduleLocation(address, version)) !== location) return false;
  return client.remote.get(source.url, async () => true);
}

/** The entry of a module whose archive is stored, or else the upstream's address for one that cannot be kept. */
async function pullModule(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
): Promise<MirroredModuleVersion | string> {
  const { ports, store } = upstream;
  const find = async (): Promise<MirroredModuleVersion | undefined> =>
    (await readMirroredVersions(store, address)).find((entry) => entry.version === version);
  upstream.requireAllowed(address, version);
  return upstream.fetching(address, version, "archive", async () => {
    const stored = await find();
    const state = stateOf(stored ?? { version }, undefined);
    if (isUnlisted(state)) throw upstream.unavailable(address, version, whyUnlisted(state));
    if (stored && (await isUsable(upstream, stored))) return stored;
    if (!stored) await upstream.requireListed(address, version);
    const client = upstream.requireClient(address, version);
    const location = await client.moduleLocation(address, version);
    const source = archiveSourceOf(location);
    if (!source) {
      if (stored) throw upstream.unavailable(address, version, `${upstream.host} no longer offers the same archive.`);
      return passOn(upstream, address, version, location, "only a client can fetch from there");
    }
    const archive = remoteAsset(
      client.remote,
      source.url,
      "The module's archive",
      stored?.kept && keptHash(stored.kept),
    );
    const gitLocation = source.isGit ? location : undefined;
    try {
      await cacheModule(ports, store, { ...source, address, version, archive, gitLocation }, PULL_ACTOR);
    } catch (error) {
      if (stored || !source.isGit || !meansNoArchive(error)) throw error;
      return passOn(
        upstream,
        address,
        version,
        location,
        `its git host gives out no usable archive of it (${messageOf(error)})`,
      );
    }
    ports.log.info(`Fetched ${upstream.nameOf(address, version)}.`);
    const entry = await find();
    if (entry) return entry;
    throw upstream.unavailable(address, version, "Its entry in the upstream's tree is invalid.");
  });
}

/** Where a client fetches a module: from here, except while only a clone is faithful and one can be had. */
export async function pulledModuleLocation(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  baseUrl: string,
): Promise<string> {
  const entry = await pullModule(upstream, address, version);
  if (typeof entry === "string") return entry;
  if (entry.prefer_git && entry.location) {
    const asking = canClone(upstream, address, entry).catch(() => false);
    if (await within(LISTING_TIMEOUT, asking)) return entry.location;
  }
  const path = mirroredArchivePath(upstream.host, address, version, entry.kept_format);
  return `${baseUrl}${path}${entry.kept_folder ? `//${entry.kept_folder}` : ""}`;
}

/** Makes sure that a module's archive is stored, and returns its checksum. */
export async function pullArchive(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  name: string,
): Promise<string> {
  const entry = await pullModule(upstream, address, version);
  if (typeof entry !== "string" && entry.kept && name === `archive.${entry.kept_format}`) return keptHash(entry.kept);
  throw new RegistryError("not-found", "This registry keeps no such archive. Ask for the download again.");
}
