import { versionTags } from "../../registry/domain/monorepo.ts";
import type { ModuleVersion } from "../../registry/domain/package-schema.ts";
import { newestFirst } from "../../registry/domain/version.ts";
import type { Repository, Tag } from "../sources/model.ts";
import type { Visit } from "../visit.ts";

/**
 * On a host without ids, a repository is known by its oldest version's commit, which the package's file records. One
 * that has neither that nor any listed version's was created again. A copy of the old history passes for the old one.
 */
export async function hasSameHistory(
  visit: Visit<ModuleVersion>,
  repository: Repository,
  tags: readonly Tag[],
): Promise<boolean> {
  const { repository_commit: known, versions } = visit.file;
  const tagged = new Set<string | undefined>(tags.map(({ commit }) => commit));
  if (tagged.has(known)) return true;
  const isUnproven = known !== undefined && !versions.some(({ commit }) => tagged.has(commit));
  if (isUnproven && !(await visit.client.git.hasCommit(repository, known))) return false;
  const own = versionTags(tags, visit.tagPrefix).map(({ name, commit }) => ({ version: name, commit }));
  const oldest = own.sort(newestFirst).at(-1);
  if (oldest && !visit.run.options.addOnly)
    visit.edits.push((edit) => edit.setHeader({ repository_commit: oldest.commit }));
  return true;
}
