import { once } from "es-toolkit";
import { isFailure } from "../sources/errors.ts";
import type { Repository, Tag } from "../sources/model.ts";
import type { Git } from "../sources/source.ts";

/** Undefined when git cannot tell. */
export type ClonableCheck = (commit: string) => Promise<boolean | undefined>;

/**
 * Clients clone a repository and then check the commit out, so it must be on a branch or under a tag. A host's API
 * goes on showing one that a forced push has left behind. `likely` commits are first asked about together.
 */
export function clonableCheck(
  git: Git,
  repository: Repository,
  tags: readonly Tag[],
  likely: readonly string[],
): ClonableCheck {
  const tagged = new Set(tags.flatMap(({ commit, object }) => (object ? [commit, object] : [commit])));
  const branches = once(() => git.branches(repository));
  const allLikely = once(() => areInHistory(likely));

  async function areInHistory(commits: readonly string[]): Promise<boolean | undefined> {
    try {
      const heads = await branches();
      if (!Array.isArray(heads)) return undefined;
      const tips = new Set([...tagged, ...heads.map(({ commit }) => commit)]);
      return await git.areInHistory(repository, commits, [...tips]);
    } catch (error) {
      if (isFailure(error, "refused")) return undefined;
      throw error;
    }
  }

  return async (commit) => {
    if (tagged.has(commit)) return true;
    if (likely.length > 1 && likely.includes(commit) && (await allLikely())) return true;
    return areInHistory([commit]);
  };
}
