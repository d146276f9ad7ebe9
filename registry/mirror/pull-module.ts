import { isUnlisted, stateOf, whyUnlisted, withdrawalWarnings } from "../catalog/version-state.ts";
import { formatAddress, type ModuleAddress } from "../domain/address.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { archiveSourceOf } from "../domain/modules/module-location.ts";
import { keptHash } from "../domain/package-file.ts";
import { Refusal } from "../domain/refusal.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { gitRemoteAt } from "../net/git-remote.ts";
import { RemoteError } from "../net/remote.ts";
import { cacheModule, downloadHashOf, type MirroredModuleVersion, readMirroredVersions } from "./admit-module.ts";
import { isMirrored } from "./mirrored-files.ts";
import { remoteAsset } from "./offered-release.ts";
import { mirroredServicePath } from "./paths.ts";
import type { PulledListing, Upstream } from "./upstream.ts";

/** Addresses that make a client use its own means and credentials. A local path is never passed on. */
const CLIENT_ONLY = /^((git|hg|s3|gcs)::(https?|ssh):\/\/|(git::)?git@|https?:\/\/|(github\.com|bitbucket\.org)\/)/;

/** An archive that an earlier release stored with `prefer_git` differs from a clone. */
async function isUsable({ store }: Upstream, { kept, prefer_git }: MirroredModuleVersion): Promise<boolean> {
  return kept !== undefined && !prefer_git && isMirrored(store, keptHash(kept));
}

/** What the upstream lists and the rules let in, and what is stored. */
export async function listPulledModule(upstream: Upstream, address: ModuleAddress): Promise<PulledListing> {
  upstream.requireAllowed(address);
  const stored = await readMirroredVersions(upstream.store, address);
  const listing = await (stored.length > 0 ? upstream.listingIfUp(address) : upstream.listing(address));
  if (!listing && stored.length === 0) throw upstream.unavailable(address);

  const listed = (listing?.versions ?? []).filter(({ version }) => upstream.isAllowed(address, version));
  const states = stored.map((entry) => ({ ...entry, state: stateOf(entry, undefined) }));
  const versions: RemoteVersion[] = [];
  for (const known of states) {
    const { version, state } = known;
    if (isUnlisted(state) || !upstream.isAllowed(address, version)) continue;
    const there = listed.find((entry) => entry.version === version);
    if (there || (await isUsable(upstream, known))) versions.push(there ?? { version, protocols: [], platforms: [] });
  }
  const warnings = [...(listing?.warnings ?? []), ...withdrawalWarnings(states)];
  const fresh = listed.filter((entry) => !stored.some(({ version }) => version === entry.version));
  return upstream.withFresh(address, { source: listing?.source, versions, warnings }, fresh);
}

function passOn({ ports }: Upstream, name: string, location: string, why: string): string {
  if (CLIENT_ONLY.test(location)) {
    ports.log.warn(`${name} is not kept, since ${why}. Clients fetch it from its source.`);
    return location;
  }
  throw new RemoteError("blocked", `${name} is at a kind of address that is neither fetched nor passed on to clients.`);
}

/** The archive's URL is a guess, which a git host may answer with any refusal, or with its sign-in page. */
function meansNoArchive(error: unknown): boolean {
  const status = (error instanceof RemoteError && error.httpStatus) || 0;
  return error instanceof Refusal || (status >= 400 && status < 500 && status !== 429);
}

/** The entry of a module whose archive is stored, or else the upstream's address for one that cannot be kept. */
async function pullModule(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
): Promise<MirroredModuleVersion | string> {
  const { ports, store } = upstream;
  const name = upstream.nameOf(address, version);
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
      return passOn(upstream, name, location, "only a client can fetch from there");
    }
    const sha256 = stored && !stored.prefer_git ? downloadHashOf(stored) : undefined;
    const archive = remoteAsset(client.remote, source.url, "The module's archive", sha256);
    const git = source.gitUrl === undefined ? undefined : gitRemoteAt(client.remote, source.gitUrl);
    try {
      await cacheModule(ports, store, { ...source, address, version, archive, git });
    } catch (error) {
      if ((stored && !stored.prefer_git) || !git || !meansNoArchive(error)) throw error;
      return passOn(upstream, name, location, `its git host gives out no usable archive of it (${messageOf(error)})`);
    }
    ports.log.info(`Fetched ${name}.`);
    const entry = await find();
    if (entry) return entry;
    throw upstream.unavailable(address, version, "Its entry in the upstream's tree is invalid.");
  });
}

/** Where a client fetches a module: from here, unless only a client can get its files. */
export async function pulledModuleLocation(
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
  baseUrl: string,
): Promise<string> {
  const entry = await pullModule(upstream, address, version);
  if (typeof entry === "string") return entry;
  const path = `${mirroredServicePath(upstream.host, "module")}/${formatAddress(address)}/${version}`;
  return `${baseUrl}${path}/archive.${entry.kept_format}${entry.kept_folder ? `//${entry.kept_folder}` : ""}`;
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
