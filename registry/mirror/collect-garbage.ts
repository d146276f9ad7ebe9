import type { Address, ModuleAddress, ProviderAddress } from "../domain/address.ts";
import { limitedTo } from "../domain/bytes.ts";
import { messageOf } from "../domain/errors.ts";
import { keptHash } from "../domain/kept-files.ts";
import { LIMITS } from "../domain/limits.ts";
import { groupBy } from "../domain/lists.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { Target } from "../domain/package-schema.ts";
import { Refusal } from "../domain/refusal.ts";
import { followLocation } from "../net/module-sources.ts";
import { RemoteError } from "../net/remote.ts";
import type { StoredFile } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { FileStores } from "../ports/mirror-stores.ts";
import type { Hasher } from "../ports/runtime.ts";
import { listPackages, readProvider } from "../tree/read-tree.ts";
import { type MirroredModuleVersion, readMirroredVersions, repackedAsset } from "./admit-module.ts";
import { zipOf } from "./offered-release.ts";
import { offeredAt } from "./pull-module.ts";
import type { Upstream } from "./upstream.ts";

const NOT_OFFERED = "Its source no longer offers the same file.";

/** What a cached file is, and where it would come from again. */
export interface Origin {
  sha256: string;
  name: string;
  /** Undefined if its source no longer offers it. `sha256` is set if the source states one. */
  locate(): Promise<ReleaseAsset | undefined>;
}

export interface CacheSource {
  stores: FileStores;
  /** Why nothing can be fetched again, if so. */
  offline?: string;
  /** One file may serve several versions. */
  origins(): Promise<Origin[]>;
}

export interface GarbageReport {
  /** Bytes in the caches. */
  before: number;
  after: number;
  removed: { name: string; size: number }[];
  /** What was due to go, and may be the only copy. */
  spared: { name: string; size: number; reason: string }[];
}

export interface GarbageOptions {
  cap: number;
  /** Files that were used since then stay. */
  usedBefore?: number;
  dryRun?: boolean;
  /** Remembers why files stayed, by checksum, so that a later round does not download them again to find out. */
  verdicts?: { get(sha256: string): string | undefined; set(sha256: string, reason: string): unknown };
  signal?: AbortSignal;
}

export function upstreamCache(upstream: Upstream): CacheSource {
  const { store, client, host } = upstream;
  /** A version that is neither listed nor stored is not offered to clients, even if its link still works. */
  const isListed = async (address: Address, version: string): Promise<boolean> => {
    await upstream.requireAskable(address);
    return (await upstream.listing(address))?.versions.some((entry) => entry.version === version) === true;
  };

  const zipOrigin = (address: ProviderAddress, version: string, target: Target): Origin => ({
    sha256: target.shasum,
    name: `${upstream.nameOf(address, version)} ${platformOf(target)}`,
    async locate() {
      if (!client || !(await isListed(address, version))) return undefined;
      return zipOf(client.remote, await client.providerPackage(address, version, platformOf(target)));
    },
  });
  const archiveOrigin = (address: ModuleAddress, entry: MirroredModuleVersion, kept: string): Origin => ({
    sha256: keptHash(kept),
    name: upstream.nameOf(address, entry.version),
    async locate() {
      if (!client || !(await isListed(address, entry.version))) return undefined;
      const named = await client.moduleLocation(address, entry.version);
      const offered = await offeredAt(upstream, address, entry.version, await followLocation(client.remote, named));
      if (!offered || !entry.repacked_from) return offered?.archive;
      return repackedAsset(upstream.ports, store.cache, offered, keptHash(entry.repacked_from));
    },
  });

  async function origins(): Promise<Origin[]> {
    const found: Origin[] = [];
    for (const address of await listPackages(store.tree, "")) {
      if (address.kind === "provider") {
        for (const { version, targets } of (await readProvider(store.tree, address))?.versions ?? []) {
          found.push(...targets.map((target) => zipOrigin(address, version, target)));
        }
      } else {
        for (const entry of await readMirroredVersions(store, address)) {
          if (entry.kept) found.push(archiveOrigin(address, entry, entry.kept));
        }
      }
    }
    return found;
  }
  return { stores: store, origins, offline: client ? undefined : `${host} is not named with --upstream.` };
}

/** Reads all of it: a registry goes on stating the old checksum for a file that its author has replaced. */
async function hasContent(asset: ReleaseAsset, sha256: string, hasher: Hasher, signal?: AbortSignal): Promise<boolean> {
  if ((asset.sha256 ?? sha256) !== sha256) return false;
  const reading = asset.read(async (content) => {
    const hash = hasher.startSha256();
    for await (const chunk of content.pipeThrough(limitedTo(LIMITS.archiveBytes, asset.name))) {
      signal?.throwIfAborted();
      hash.update(chunk);
    }
    return hash.hex() === sha256;
  });
  return reading.catch((error: unknown) => (error instanceof Refusal ? false : Promise.reject(error)));
}

/**
 * Brings the caches under the cap, least recently used first. A file goes only if its source is seen to offer
 * it still. What was published, kept or imported lives in other stores.
 */
export async function collectGarbage(
  hasher: Hasher,
  sources: readonly CacheSource[],
  { cap, usedBefore = Infinity, dryRun, verdicts, signal }: GarbageOptions,
): Promise<GarbageReport> {
  const files: (StoredFile & { source: CacheSource })[] = [];
  for (const source of sources) for await (const file of source.stores.cache.list()) files.push({ ...file, source });
  const before = files.reduce((total, { size }) => total + size, 0);
  const report: GarbageReport = { before, after: before, removed: [], spared: [] };
  const origins = new Map<CacheSource, Map<string, Origin[]>>();
  /** Why a source, or one host of files, is not asked again. */
  const offline = new Map<CacheSource | string, string | undefined>(sources.map((source) => [source, source.offline]));

  async function ask<T>(whom: CacheSource | string, question: () => Promise<T>): Promise<T> {
    if (offline.get(whom)) throw new Error(offline.get(whom));
    return question().catch((error: unknown) => {
      if (error instanceof RemoteError && error.failure === "unreachable") offline.set(whom, error.message);
      throw error;
    });
  }

  async function whyNeeded({ source, sha256 }: (typeof files)[number], uses: Origin[]): Promise<string | undefined> {
    if ((await source.stores.permanent.check(sha256)) === "whole") return undefined;
    if (uses.length === 0) return "No valid record says where it came from.";
    if (verdicts?.get(sha256)) return verdicts.get(sha256);
    for (const { locate } of uses) {
      const asset = await ask(source, locate);
      if (asset && (await ask(new URL(asset.url).host, () => hasContent(asset, sha256, hasher, signal)))) continue;
      verdicts?.set(sha256, NOT_OFFERED);
      return NOT_OFFERED;
    }
    return undefined;
  }

  for (const file of files.sort((a, b) => a.usedAt - b.usedAt)) {
    const { source, sha256, size } = file;
    if (report.after <= cap || file.usedAt >= usedBefore || signal?.aborted) break;
    if (!origins.has(source)) {
      // With a file of records unreadable, nobody knows what is in use.
      const read = await source.origins().catch((error: unknown) => void offline.set(source, messageOf(error)));
      if (read)
        origins.set(
          source,
          groupBy(read, (origin) => origin.sha256),
        );
    }
    const uses = origins.get(source)?.get(sha256) ?? [];
    const name = uses[0]?.name ?? `sha256:${sha256}`;
    const reason = origins.has(source) ? await whyNeeded(file, uses).catch(messageOf) : offline.get(source);
    if (reason !== undefined) report.spared.push({ name, size, reason });
    else {
      if (!dryRun) await source.stores.cache.remove(sha256);
      report.removed.push({ name, size });
      report.after -= size;
    }
  }
  return report;
}
