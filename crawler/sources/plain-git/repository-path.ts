/** What follows a repository's path in the pages of Bitbucket, Gitea, GitLab, cgit, Gitiles and sourcehut. */
const PAGE = /^(-|\+|src|tree|blob|browse|commits?|branch(es)?|downloads|releases|refs|tag|log)$/;
const BITBUCKET_OWNERS: Record<string, string> = { projects: "", users: "~" };

/**
 * The path to clone from, out of a page's or a clone's. A name that ends in `.git` ends it, which is also how to name a
 * repository whose path has one of the pages' words in it.
 */
export function repositoryPathOn(host: string, path: readonly string[]): readonly string[] {
  const suffixed = path.findIndex((segment) => /.\.git$/i.test(segment));
  if (suffixed >= 0) return path.slice(0, suffixed + 1);
  // Azure DevOps, and its SSH addresses.
  if (path.includes("_git")) return path.slice(0, path.indexOf("_git") + 2);
  if (host === "dev.azure.com" && path[0] === "v3" && path.length === 4)
    return [...path.slice(1, 3), "_git", ...path.slice(3)];
  // Bitbucket Data Center has its pages under another path than its clones.
  const [kind = "", owner, repos, name] = path;
  if (Object.hasOwn(BITBUCKET_OWNERS, kind) && owner && repos === "repos" && name)
    return ["scm", BITBUCKET_OWNERS[kind] + owner.toLowerCase(), `${name}.git`];
  const page = path.findIndex((segment, at) => at >= 2 && PAGE.test(segment));
  return page < 0 ? path : path.slice(0, page);
}
