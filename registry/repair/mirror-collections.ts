import { once } from "es-toolkit";
import { type Address, type ProviderAddress, parseAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptFilesOf } from "../domain/kept-files.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { ProviderVersion } from "../domain/package-schema.ts";
import { readEngine } from "../engine/admit-engine.ts";
import type { Engine } from "../engine/engine.ts";
import { engineChecksumsName } from "../engine/release-names.ts";
import { type CacheSource, type Origin, upstreamCache } from "../mirror/collect-garbage.ts";
import { keepFile } from "../mirror/mirrored-files.ts";
import { remoteAsset } from "../mirror/offered-release.ts";
import type { Upstream } from "../mirror/upstream.ts";
import { editMirroredPackage, PULL_ACTOR } from "../mirror/upstream-tree.ts";
import type { RegistryClient } from "../net/registry-client.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { Ports } from "../ports/ports.ts";
import { listPackages, readPackage, readProvider } from "../tree/read-tree.ts";
import { type Collection, type StoredVersion, VERIFY_ACTOR } from "./collection.ts";

const EVENTS_READ = 10_000;

/** The versions that came in a bundle. The archives of any other are in a cache, and `gc` may have removed them. */
async function importedVersions(
  { auditLog }: Pick<Ports, "auditLog">,
  subject: string,
): Promise<Set<string | undefined>> {
  const events = (await auditLog.read({ subject, limit: EVENTS_READ })).filter((event) => event.subject === subject);
  const imports = events.filter(
    ({ actor, action }) => actor !== PULL_ACTOR && /^version-(added|updated)$/.test(action),
  );
  return new Set(imports.map(({ version }) => version));
}

/** Stores the first of the candidates that has the checksum. Throws the last failure if none has. */
async function keepFirst(blobs: Blobs, sha256: string, candidates: Origin["locate"][]): Promise<void> {
  let failure: unknown = new RegistryError("not-found", "Its source no longer offers the same file.");
  for (const locate of candidates) {
    try {
      const asset = await locate();
      if (asset) return void (await keepFile(blobs, asset, sha256));
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

/** Fetches each file that is needed and not stored. One that cannot be had does not stop the others. */
async function fetchFiles(
  { stores, offline }: CacheSource,
  files: StoredVersion["files"],
  candidatesOf: (sha256: string) => Origin["locate"][],
): Promise<void> {
  if (offline) throw new RegistryError("not-found", offline);
  const failures: unknown[] = [];
  for (const { sha256, isOptional } of files) {
    const blobs = isOptional ? stores.cache : stores.permanent;
    await keepFirst(blobs, sha256, candidatesOf(sha256)).catch((error: unknown) => failures.push(error));
  }
  if (failures.length > 0) throw failures[0];
}

/** Each platform's download may name another SHA256SUMS and signature. */
function attestationCandidates(
  client: RegistryClient,
  address: ProviderAddress,
  entry: ProviderVersion,
): Origin["locate"][] {
  return entry.targets.flatMap((target) => {
    const ask = once(() => client.providerPackage(address, entry.version, platformOf(target)));
    return (["checksumsUrl", "signatureUrl"] as const).map((link) => async () => {
      const url = (await ask())[link];
      return url ? remoteAsset(client.remote, url, "The file") : undefined;
    });
  });
}

/** What was pulled through or imported from one host. An archive that is not stored is fetched on demand, or not offered. */
export function upstreamCollection(ports: Ports, upstream: Upstream): Collection {
  const { host, store, client } = upstream;
  const addressIn = (subject: string): Address => parseAddress(subject.slice(host.length + 1));
  const remedy = `\`verify --repair --upstream ${host}\` fetches the files again, if it still has them. Or import the bundle again.`;
  return {
    name: host,
    ports,
    stores: [store.permanent, store.cache],
    async *subjects() {
      for (const address of await listPackages(store.tree, "")) yield upstream.nameOf(address);
    },
    async versionsOf(subject) {
      const imported = await importedVersions(ports, subject);
      return ((await readPackage(store.tree, addressIn(subject)))?.versions ?? []).map((entry) => {
        const { version, withdrawn } = entry;
        const files = keptFilesOf(entry).map((file) =>
          file.isArchive ? { ...file, isSpare: true, isOptional: !imported.has(version) } : file,
        );
        return { version, files, hasFallback: false, withdrawn, awaitsFiles: withdrawn?.by === VERIFY_ACTOR, remedy };
      });
    },
    async fetch(subject, versions) {
      const [address, source] = [addressIn(subject), upstreamCache(upstream)];
      await upstream.requireAskable(address);
      const origins = await source.origins();
      const entries = address.kind === "provider" ? (await readProvider(store.tree, address))?.versions : undefined;
      await fetchFiles(
        source,
        versions.flatMap(({ files }) => files),
        (sha256) => {
          const archives = origins.filter((origin) => origin.sha256 === sha256).map(({ locate }) => locate);
          const entry = entries?.find((one) => keptFilesOf(one).some((file) => file.sha256 === sha256));
          const isAttestation = archives.length === 0 && client && entry && address.kind === "provider";
          return isAttestation ? attestationCandidates(client, address, entry) : archives;
        },
      );
    },
    edit: (subject, change) =>
      editMirroredPackage(ports, { ...store, needsToken: undefined }, addressIn(subject), VERIFY_ACTOR, change),
  };
}

/** OpenTofu's releases. A file that is not stored is fetched on demand, or not offered. */
export function engineCollection(ports: Ports, engine: Engine): Collection {
  const { store } = engine;
  const remedy = "`verify --repair --engine` fetches the files again. Or import the bundle again.";
  return {
    name: "engine",
    ports,
    stores: [store.permanent, store.cache],
    async *subjects() {
      yield "engine";
    },
    async versionsOf() {
      return (await readEngine(store)).releases.map(({ version, files, uploaded }) => ({
        version,
        files: Object.entries(files).map(([name, sha256]) => {
          // Only a crawl records the time of upload, and it leaves each archive to its first use.
          const isOptional = uploaded !== undefined && !name.startsWith(engineChecksumsName(version));
          return { name, sha256, isOptional };
        }),
        hasFallback: true,
        remedy,
      }));
    },
    async fetch(_, versions) {
      const origins = await engine.cache.origins();
      await fetchFiles(
        engine.cache,
        versions.flatMap(({ files }) => files),
        (sha256) => origins.filter((origin) => origin.sha256 === sha256).map(({ locate }) => locate),
      );
    },
  };
}
