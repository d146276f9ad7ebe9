import { join } from "node:path";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { archiveSourceOf, type ModuleArchiveSource } from "../../registry/domain/modules/module-location.ts";
import { resolveWithin } from "../../registry/domain/modules/module-paths.ts";
import { remoteAsset } from "../../registry/mirror/offered-release.ts";
import { followLocation } from "../../registry/net/module-sources.ts";
import type { Remote } from "../../registry/net/remote.ts";
import type { Blobs, StagedBlob } from "../../registry/ports/blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { readModuleArchive } from "../../registry/verify/module-archive.ts";
import type { ModuleFiles } from "../../registry/verify/module-files.ts";
import { stageChecked } from "../../registry/verify/staging.ts";
import { packFiles } from "../archives/folder-walk.ts";
import { gzipped } from "../archives/gzip.ts";
import { zipAsTar } from "../archives/zip-as-tar.ts";
import { temporaryFolder } from "../paths.ts";
import type { Scratch } from "../scratch.ts";
import { cloneInto, filesOfClone, type GitSource, type GitToken, gitSourceOf } from "./git-source.ts";

/** A module as a tar.gz in the scratch store. */
export interface FetchedModule {
  sha256: string;
  archive: ModuleFiles;
  /** The module's folder in the archive. */
  folder: string;
  /** The URLs of the repositories that were cloned for it. They may hold credentials. */
  repositories: string[];
}

export class UnsupportedLocation extends RegistryError {}

async function stageClone(
  { folder, blobs }: Scratch,
  source: GitSource,
  tokens: readonly GitToken[],
): Promise<[StagedBlob, string[]]> {
  using clone = temporaryFolder(join(folder, "clone-"));
  const repositories = await cloneInto(clone.path, source, ...tokens);
  return [await blobs.stage(packFiles(filesOfClone(clone.path))), repositories];
}

/** Takes over a staged zip. */
export async function restageAsTar(blobs: Blobs, staging: Promise<StagedBlob>): Promise<StagedBlob> {
  await using zip = await staging;
  return await blobs.stage(gzipped(await zipAsTar(zip)));
}

function stageArchive(blobs: Blobs, remote: Remote, source: ModuleArchiveSource): Promise<StagedBlob> {
  // Clients sort the query, which breaks a signature that depends on its order.
  const url = new URL(source.url);
  url.searchParams.sort();
  const staging = stageChecked(blobs, remoteAsset(remote, url.href, "The archive"), source.sha256);
  return source.format === "zip" ? restageAsTar(blobs, staging) : staging;
}

/** Gets a module from where a registry says it is. */
export async function fetchModule(
  scratch: Scratch,
  remote: Remote,
  named: string,
  tokens: readonly GitToken[] = [],
): Promise<FetchedModule> {
  const location = await followLocation(remote, named);
  const source = gitSourceOf(location) ?? archiveSourceOf(location);
  if (!source) {
    const kind = /^[\w+]+::?/.exec(location)?.[0] ?? "";
    throw new UnsupportedLocation(
      "invalid-file",
      `Its location (${kind}…) is neither git nor a plain tar.gz or zip over HTTP.`,
    );
  }
  const [blob, repositories] =
    "format" in source
      ? [await stageArchive(scratch.blobs, remote, source), []]
      : await stageClone(scratch, source, tokens);
  await using staged = blob;
  const archive = await readModuleArchive(staged, nodeHasher);
  const [pointer] = "format" in source ? [] : archive.lfsPointers;
  if (pointer !== undefined) {
    throw new RegistryError(
      "invalid-file",
      `${quoted(pointer)} is in Git LFS, and the clone has only its pointer. Install git-lfs.`,
    );
  }
  const [first = ""] = archive.files.keys();
  const path = source.folder.replace(/^\*/, () => first.split("/")[0] ?? "");
  const folder = resolveWithin("", path);
  if (folder === undefined)
    throw new RegistryError("invalid-file", `Its folder ${quoted(source.folder)} is outside its archive.`);
  await staged.keep();
  return { sha256: staged.sha256, archive, folder, repositories };
}
