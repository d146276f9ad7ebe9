import { runGit } from "../testkit/git/run-git.ts";
import { startGitea } from "../testkit/gitea.ts";
import { DiskRepo } from "../testkit/github/disk-repo.ts";
import { type GitHub, startGitHub } from "../testkit/github/index.ts";
import type { Environment } from "../testkit/processes.ts";
import type { FoundRepository } from "./find-repositories.ts";

export type Releases = Map<string, Record<string, Uint8Array>>;

/** The code host that the repositories are put on. */
export interface Host {
  url: string;
  /** What makes the registry crawl it. */
  env: Environment;
  /** Whether it has web pages, so that the site's links to it can be followed. */
  hasPages: boolean;
  /** `releases` are by tag. */
  put(repository: FoundRepository, releases: Releases): Promise<void>;
  close(): Promise<unknown>;
}

export function gitHubHost(github: GitHub): Host {
  return {
    url: github.url,
    env: { ...github.env, GH_TOKEN: "trial" },
    hasPages: false,
    async put({ fullName, gitDirectory }, releases) {
      const repo = await DiskRepo.open(github.site.model, fullName, gitDirectory);
      for (const tag of repo.tags()) {
        const assets = releases.get(tag.name);
        if (assets) repo.release(tag, assets);
      }
    },
    close: () => github.close(),
  };
}

/** The stand-in remains the default source, so that nothing is asked of github.com. */
async function giteaHost(kind: "gitea" | "git"): Promise<Host> {
  const [github, gitea] = [await startGitHub({ validate: false }), await startGitea()];
  const token = kind === "gitea" ? { TOFU_REGISTRY_GITEA_TOKEN: gitea.token } : {};
  return {
    url: gitea.url,
    env: { ...github.env, TOFU_REGISTRY_FORGE: `${kind}=${gitea.url}`, ...token },
    hasPages: true,
    async put({ fullName, gitDirectory }, releases) {
      const repository = await gitea.createRepository(fullName);
      await repository.push(gitDirectory);
      for (const [tag, assets] of releases) await repository.release(tag, assets);
    },
    close: () => Promise.all([gitea.stop(), github.close()]),
  };
}

export const HOSTS = {
  github: async (): Promise<Host> => gitHubHost(await startGitHub({ validate: false })),
  gitea: (): Promise<Host> => giteaHost("gitea"),
  git: (): Promise<Host> => giteaHost("git"),
};

export async function tagsIn(gitDirectory: string): Promise<string[]> {
  const format = "--format=%(objecttype)%(*objecttype) %(refname:lstrip=2)";
  const listing = await runGit(["--git-dir", gitDirectory, "for-each-ref", format, "refs/tags"]);
  return [...listing.toString().matchAll(/^(?:tag)?commit (.+)$/gm)].map(([, name = ""]) => name);
}
