import { RegistryError } from "../registry/domain/errors.ts";
import { formatRepository, sameRepository } from "../registry/domain/repository.ts";
import { addArguments } from "./lost-repository.ts";
import type { Repository } from "./sources/model.ts";
import type { Visit } from "./visit.ts";

/** Whether it has a commit of the module's, or a release of the provider's. Any has, for a package without versions. */
async function holdsPackage({ file, client }: Visit, repository: Repository): Promise<boolean> {
  const commits = new Set(file.versions.flatMap((entry) => ("commit" in entry && entry.commit?.toLowerCase()) || []));
  const [anyCommit] = commits;
  if (anyCommit) {
    const tags = await client.git.tags(repository);
    const isTagged = Array.isArray(tags) && tags.some(({ commit }) => commits.has(commit));
    return isTagged || (await client.git.hasCommit(repository, anyCommit)) === true;
  }
  const [target] = file.versions.flatMap((entry) => ("targets" in entry ? entry.targets : []));
  if (!target || !client.releases) return true;
  const [stem] = target.filename.replace(/^.*\//, "").toLowerCase().split("_");
  const { items } = await client.releases.list(repository, 1);
  return items.some(({ assets }) => assets.some(({ name }) => name.toLowerCase().startsWith(`${stem}_`)));
}

/**
 * Ids on a company's own host are small, and name other repositories once it is set up anew or replaced by another
 * product. So there an id alone does not prove a rename.
 */
export async function requireTrueRename(visit: Visit, repository: Repository): Promise<void> {
  const { run, source, name } = visit;
  if (source === run.sources[0] || repository.id === undefined || sameRepository(name, repository)) return;
  if (await holdsPackage(visit, repository)) return;
  // A private repository's name is not for this package's readers.
  const other = repository.isPrivate ? "another repository" : formatRepository(repository);
  throw new RegistryError(
    "conflict",
    `The id ${repository.id} now belongs to ${other}, which has none of the listed versions, so nothing is taken from it. If ${source.label} has numbered its repositories anew, run: add ${addArguments(visit)} --accept-replacement`,
  );
}
