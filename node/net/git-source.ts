import { mkdirSync, realpathSync, rmSync } from "node:fs";
import type { CodeHostFlags } from "../../crawler/sources/index.ts";
import { isOn } from "../../crawler/sources/source.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { withoutUserInfo } from "../../registry/domain/urls.ts";
import { FolderWalk, type LocalFile } from "../archives/folder-walk.ts";
import { sourcesOf } from "../sources.ts";
import { gitIn, gitSaid, isGitMissing } from "./run-git.ts";

export interface GitSource {
  url: string;
  ref?: string;
  folder: string;
}

/** Reads the forms of go-getter's git addresses that registries give out. */
export function gitSourceOf(location: string): GitSource | undefined {
  const expanded = location.replace(/^(github\.com|bitbucket\.org)\//, "git::https://$&").replace(/^git@/, "git::$&");
  const [, url, folder = "", query] =
    /^git::((?:(?:https?|ssh):\/\/|\w[\w.-]*@)\w[^?]*?)(?:\/\/([^?]*))?(?:\?(.*))?$/.exec(expanded) ?? [];
  return url ? { url, folder, ref: new URLSearchParams(query).get("ref") ?? undefined } : undefined;
}

/** The header by which git proves to one server who we are. */
export interface GitToken {
  serverUrl: string;
  authorization: string;
}

/** Of each code host that has one. GitHub throttles anonymous git, and a company's own host may allow none. */
export function gitTokens(flags?: CodeHostFlags): GitToken[] {
  return sourcesOf(flags).flatMap((source) => {
    const authorization = source.gitAuthorization?.();
    return authorization === undefined ? [] : { serverUrl: source.url, authorization };
  });
}

/**
 * Clones with the token of the URL's server, and otherwise or failing that as a client would. Returns the URLs
 * that git fetched from, those of submodules too. They may hold credentials.
 */
export async function cloneInto(folder: string, source: GitSource, ...tokens: GitToken[]): Promise<string[]> {
  const token = tokens.find(({ serverUrl }) => isOn({ url: serverUrl }, source.url));
  if (!token) return clone(folder, source);
  // In the environment, where other users of the machine cannot read it. Git would take it along on a redirect.
  const at = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const setting = {
    GIT_CONFIG_COUNT: String(at + 2),
    [`GIT_CONFIG_KEY_${at}`]: `http.${token.serverUrl}/.extraHeader`,
    [`GIT_CONFIG_VALUE_${at}`]: `Authorization: ${token.authorization}`,
    [`GIT_CONFIG_KEY_${at + 1}`]: `http.${token.serverUrl}/.followRedirects`,
    [`GIT_CONFIG_VALUE_${at + 1}`]: "false",
  };
  return clone(folder, source, setting).catch(() => {
    rmSync(folder, { recursive: true });
    mkdirSync(folder);
    return clone(folder, source);
  });
}

async function clone(
  folder: string,
  { url, ref = "HEAD" }: GitSource,
  setting: Record<string, string> = {},
): Promise<string[]> {
  const git = gitIn(folder, setting);
  const shown = withoutUserInfo(url);
  if (!/^\w[\w./+-]*$/.test(ref))
    throw new RegistryError("invalid-file", `The registry names no usable ref of ${shown}.`);
  try {
    await git("init", "--quiet");
    await git("remote", "add", "origin", url);
    const commit = await git("fetch", "--quiet", "--depth=1", "origin", ref).then(
      () => "FETCH_HEAD",
      // Not every server gives out a single commit.
      () => git("fetch", "--quiet", "--tags", "origin").then(() => ref),
    );
    await git("checkout", "--quiet", commit, "--");
    // A checkout that cannot create some file still succeeds.
    await git("reset", "--quiet", "--hard");
    await git("submodule", "update", "--quiet", "--init", "--recursive");
    const own = await git("remote", "get-url", "origin");
    const others = await git("submodule", "foreach", "--quiet", "--recursive", 'git remote get-url "$(git remote)"');
    return (own.stdout + others.stdout).trim().split("\n");
  } catch (error) {
    if (isGitMissing(error))
      throw new RegistryError("not-found", `It comes from ${shown}, and git is not installed. Install it.`);
    throw new RegistryError(
      "upstream-unavailable",
      `git cannot fetch ${ref} from ${shown} (${gitSaid(error)}). The registry's token does not apply there: check git's own access.`,
    );
  }
}

/** A clone's files, in order. Links that stay inside it are replaced by their content, and others are left out. */
export function filesOfClone(folder: string): Map<string, LocalFile> {
  const isForbidden = (path: string): boolean => path.split("/").includes(".git");
  const walk = new FolderWalk(realpathSync(folder), { isForbidden, remedy: "Ask its author to split it." });
  walk.add("");
  return walk.filesFrom("");
}
