import { isLinkedCode, type SourceFiles } from "../../registry/docs/source-files.ts";
import { bytesOf } from "../../registry/domain/bytes.ts";
import { Pack } from "../../registry/domain/git/pack.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { pathUnder } from "../../registry/domain/modules/module-paths.ts";
import type { RepositoryName } from "../../registry/domain/repository.ts";
import type { StagedBlob } from "../../registry/ports/blobs.ts";
import type { ModulePorts } from "../../registry/verify/admit-module.ts";
import { fetchPack, type GitOrigin } from "../../registry/verify/git-archive.ts";
import { Checkout } from "../../registry/verify/git-checkout.ts";
import { SourceError } from "../sources/errors.ts";
import type { Git } from "../sources/source.ts";

// The files of a commit on a host that makes no archives, or too few.

export async function requirePack(ports: ModulePorts, origin: Required<GitOrigin>): Promise<StagedBlob> {
  const pack = await fetchPack(ports, origin);
  if (pack?.size) return pack;
  await pack?.[Symbol.asyncDispose]();
  throw new SourceError("refused", `Git does not give out the commit ${origin.commit} without its history.`);
}

/** The plain files of a version's folder. Without a commit, they are its tag's. */
export async function* filesFromGit(
  ports: ModulePorts,
  git: Git,
  repository: RepositoryName,
  version: { commit?: string; tag: string; directory?: string },
  options: { anonymously: boolean },
): SourceFiles {
  // The listing also shows which version of the protocol to fetch in.
  const tags = options.anonymously ? (await git.look(repository, options)).tags : await git.tags(repository);
  const commit = Array.isArray(tags) && (version.commit ?? tags.find(({ name }) => name === version.tag)?.commit);
  if (!commit) throw new SourceError("missing", "Git does not show the version's repository, or its tag.");
  const remote = git.remote(repository, options);
  await using staged = await requirePack(ports, { remote, commit });
  const pack = await Pack.open(staged, ports.hasher, LIMITS.unpackedBytes, commit);
  for await (const { name, type, size, open } of new Checkout(pack, remote, ports.blobs).entries()) {
    const path = pathUnder(version.directory, name);
    if (!path) continue;
    const isLink = isLinkedCode(path, type);
    if (isLink || type === "file") yield { path, isLink, size, read: () => bytesOf(open()) };
  }
}
