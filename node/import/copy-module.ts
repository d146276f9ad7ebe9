import { memoize, uniq } from "es-toolkit";
import type { ModuleAddress } from "../../registry/domain/address.ts";
import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { OBJECT_ID } from "../../registry/domain/git/objects.ts";
import { archiveSourceOf } from "../../registry/domain/modules/module-location.ts";
import { isNeverPublished } from "../../registry/domain/modules/module-paths.ts";
import { KEPT_ROOT } from "../../registry/domain/package-schema.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { nameVersions } from "../../registry/domain/version.ts";
import type { RemoteVersion } from "../../registry/net/documents.ts";
import { commitAt, refsAt } from "../../registry/net/module-sources.ts";
import { unlessMissingThere } from "../../registry/net/remote.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { entriesOfArchive, readModuleArchive, repackModule } from "../../registry/verify/module-archive.ts";
import { narrowedTo } from "../../registry/verify/module-extent.ts";
import { type ModuleEntry, plainPath } from "../../registry/verify/module-files.ts";
import { needsGitCredentials } from "../bundle/credentials.ts";
import { type FetchedModule, fetchModule } from "../net/fetch-module.ts";
import { gitSourceOf, gitTokens } from "../net/git-source.ts";
import { openScratch } from "../scratch.ts";
import { importModules, type PackedModule } from "./import-modules.ts";
import type { PackageImport } from "./import-run.ts";
import { type OtherPackage, wouldBecomePublic } from "./other-registry.ts";
import type { Verdict } from "./report.ts";

/** The commit or the SHA-256 that a location spells out. A registry of this kind names its files by their hash. */
function revisionIn(location: string): string | undefined {
  const commit = OBJECT_ID.exec(gitSourceOf(location)?.ref?.toLowerCase() ?? "")?.[0];
  return commit ?? archiveSourceOf(location)?.sha256 ?? /\/v1\/files\/([0-9a-f]{64})\//.exec(location)?.[1];
}

/** The outermost folder of a path that is never published, or else the path. */
function topOfUnpublished(path: string): string {
  const segments = path.split("/");
  const depth = segments.findIndex((_, at) => isNeverPublished(segments.slice(0, at + 1).join("/")));
  return depth < 0 ? path : segments.slice(0, depth + 1).join("/");
}

/**
 * Leaves out what an upload may not hold and no client uses, as `publish` would: state, `.git`, and links to nothing.
 * With `isNarrowed`, also what the module does not need of its repository.
 */
async function uploadable(
  blobs: Blobs,
  { sha256, folder, archive: files }: FetchedModule,
  isNarrowed: boolean,
): Promise<[Bytes, string[]]> {
  const archive = { stream: async () => (await blobs.open(sha256)) as ReadableStream<Uint8Array> };
  const read = async (from: typeof archive): Promise<Bytes> =>
    readAll(await from.stream(), UPLOAD_LIMITS.requestBytes, "The archive");
  const leftOut = [...[...files.files.keys()].filter(isNeverPublished), ...files.flat.leftOut];
  if (leftOut.length === 0 && !isNarrowed) return [await read(archive), []];
  const reading = { limits: "upload" } as const;
  async function* entries(): AsyncGenerator<ModuleEntry> {
    for await (const entry of entriesOfArchive(archive, reading))
      if (!isNeverPublished(plainPath(entry.name))) yield entry;
  }
  const kept = await readModuleArchive(archive, nodeHasher, reading, entries);
  await using repacked = await repackModule(isNarrowed ? await narrowedTo(kept, folder) : kept, blobs, "");
  const names = nameVersions(uniq(leftOut.map(topOfUnpublished)));
  return [await read(repacked), names ? [`Left out, as state, a working file or a link to nothing: ${names}.`] : []];
}

/** Copies a module's versions from the archives or the repositories that another registry names. */
export function copyModule(
  into: PackageImport<ModuleAddress>,
  other: OtherPackage<ModuleAddress>,
  { mustBeOpen }: { mustBeOpen: boolean },
): Promise<void> {
  const { client, address } = other;
  const refsOf = memoize((repository: string) => refsAt(client.remote, repository));

  async function pack(listed: RemoteVersion, spelling: string, location: string): Promise<PackedModule | Verdict> {
    const isNew = !into.held(listed.version);
    if (mustBeOpen && isNew && (await other.needsToken((asked) => asked.moduleLocation(address, spelling))))
      return wouldBecomePublic(into.address);
    using scratch = openScratch();
    const module = await fetchModule(scratch, client.remote, location, gitTokens());
    const isClosed = await needsGitCredentials(client, module.repositories);
    if (mustBeOpen && isNew && isClosed) return wouldBecomePublic(into.address);
    if (module.folder && !KEPT_ROOT.test(module.folder))
      throw new RegistryError("invalid-file", `Its folder ${quoted(module.folder)} has a name that cannot be served.`);
    // The module's readers may not be allowed the rest of a private repository.
    const [archive, notes] = await uploadable(scratch.blobs, module, isClosed && module.folder !== "");
    return { archive, root: module.folder, notes, released: isNew ? await other.dateOf(listed) : undefined };
  }

  /** Clients ask for the canonical spelling, and some registries know only the one that they list. */
  async function locate({ version, listedAs = version }: RemoteVersion): Promise<[string, string]> {
    const found = listedAs !== version && (await client.moduleLocation(address, listedAs).catch(unlessMissingThere));
    return found ? [listedAs, found] : [version, await client.moduleLocation(address, version)];
  }

  return importModules(into, other.versions, async (listed) => {
    const [spelling, location] = await locate(listed);
    return {
      from: other.name,
      revision: revisionIn(location) ?? (await commitAt(client.remote, location, refsOf)),
      source: other.source,
      pack: () => pack(listed, spelling, location),
    };
  });
}
