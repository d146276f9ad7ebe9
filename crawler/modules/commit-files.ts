import type { RepositoryName } from "../../registry/domain/repository.ts";
import type { StagedBlob } from "../../registry/ports/blobs.ts";
import type { ModulePorts } from "../../registry/verify/admit-module.ts";
import { fetchPack, type GitOrigin, readPack } from "../../registry/verify/git-archive.ts";
import { repackModule } from "../../registry/verify/module-archive.ts";
import { SourceError } from "../sources/errors.ts";
import type { Git, Reader } from "../sources/source.ts";

// The files of a commit on a host that makes no archives, or too few.

export async function requirePack(ports: ModulePorts, origin: Required<GitOrigin>): Promise<StagedBlob> {
  const pack = await fetchPack(ports, origin);
  if (pack?.size) return pack;
  await pack?.[Symbol.asyncDispose]();
  throw new SourceError("refused", `Git does not give out the commit ${origin.commit} without its history.`);
}

/** Reads a version's files as a tar.gz with one wrapper folder. Without a commit, they are its tag's. */
export async function archiveFromGit<T>(
  ports: ModulePorts,
  git: Git,
  repository: RepositoryName,
  version: { commit?: string; tag: string },
  read: Reader<T>,
): Promise<T> {
  // The listing also shows which version of the protocol to fetch in.
  const tags = await git.tags(repository);
  const commit = Array.isArray(tags) && (version.commit ?? tags.find(({ name }) => name === version.tag)?.commit);
  if (!commit) throw new SourceError("missing", "Git does not show the version's repository, or its tag.");
  const origin = { remote: git.remote(repository), commit };
  await using cloned = await readPack(ports, await requirePack(ports, origin), origin);
  await using archive = await repackModule(cloned.files, ports.blobs, cloned.top);
  return await read(await archive.stream());
}
