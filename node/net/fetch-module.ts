import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { limitedTo } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { archiveSourceOf } from "../../registry/domain/modules/module-location.ts";
import { resolveWithin } from "../../registry/domain/modules/module-paths.ts";
import type { Remote } from "../../registry/net/remote.ts";
import type { Blobs, StagedBlob } from "../../registry/ports/blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { type ModuleArchive, readModuleArchive } from "../../registry/verify/module-archive.ts";
import { packFiles } from "../archives/folder-walk.ts";
import { gzipped } from "../archives/tar.ts";
import { zipAsTar } from "../archives/zip-as-tar.ts";
import type { Scratch } from "../scratch.ts";
import { cloneInto, filesOfClone, type GitSource, type GitToken, gitSourceOf } from "./git-source.ts";

/** A module as a tar.gz in the scratch store. */
export interface FetchedModule {
  sha256: string;
  archive: ModuleArchive;
  /** The module's folder in the archive. */
  folder: string;
}

export class UnsupportedLocation extends RegistryError {}

async function stageClone({ folder, blobs }: Scratch, source: GitSource, token?: GitToken): Promise<StagedBlob> {
  const clone = mkdtempSync(join(folder, "clone-"));
  try {
    await cloneInto(clone, source, token);
    return await blobs.stage(packFiles(filesOfClone(clone)));
  } finally {
    rmSync(clone, { recursive: true, force: true });
  }
}

/** Takes over a staged zip. */
export async function restageAsTar(blobs: Blobs, zip: StagedBlob): Promise<StagedBlob> {
  try {
    return await blobs.stage(gzipped(await zipAsTar(zip)));
  } finally {
    await zip.discard();
  }
}

async function stageLocation(
  scratch: Scratch,
  remote: Remote,
  location: string,
  token?: GitToken,
): Promise<[StagedBlob, string]> {
  const git = gitSourceOf(location);
  if (git) return [await stageClone(scratch, git, token), git.folder];
  const source = archiveSourceOf(location);
  if (!source) {
    const kind = /^[\w+]+::?/.exec(location)?.[0] ?? "";
    throw new UnsupportedLocation(
      "invalid-file",
      `Its location (${kind}…) is neither git nor a plain tar.gz or zip over HTTP.`,
    );
  }
  // Clients sort the query, which breaks a signature that depends on its order.
  const url = new URL(source.url);
  url.searchParams.sort();
  const staged = await remote.get(url, ({ body }) =>
    scratch.blobs.stage(body.pipeThrough(limitedTo(LIMITS.archiveBytes, "The archive"))),
  );
  return [source.format === "zip" ? await restageAsTar(scratch.blobs, staged) : staged, source.folder];
}

/** Gets a module from where a registry says it is. */
export async function fetchModule(
  scratch: Scratch,
  remote: Remote,
  location: string,
  token?: GitToken,
): Promise<FetchedModule> {
  const [staged, written] = await stageLocation(scratch, remote, location, token);
  try {
    const archive = await readModuleArchive(await staged.stream(), nodeHasher);
    const [first = ""] = archive.files.keys();
    const folder = resolveWithin(
      "",
      written.replace(/^\*/, () => first.split("/")[0] ?? ""),
    );
    if (folder === undefined)
      throw new RegistryError("invalid-file", `Its folder ${quoted(written)} is outside its archive.`);
    await staged.keep();
    return { sha256: staged.sha256, archive, folder };
  } finally {
    await staged.discard();
  }
}
