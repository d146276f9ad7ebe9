import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { RegistryError } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { type Git, gitIn, gitSaid, isGitMissing } from "../net/run-git.ts";
import { isFolder } from "../paths.ts";

export interface Tag {
  name: string;
  /** Undefined if it points at something else. */
  commit?: string;
  /** When it was made, or for a lightweight tag its commit. In milliseconds. */
  time?: number;
}

/** A user's repository, bare or not. It is only read. */
export interface LocalClone {
  /** The path of the folder that the user named, from the repository's root. */
  prefix: string;
  isShallow: boolean;
  tags: Tag[];
  /**
   * Fills an empty folder as a new clone of the commit would be. `cache` takes the LFS files that are downloaded.
   * Returns why each submodule is missing that could not be fetched, by its path.
   */
  checkOut(commit: string, folder: string, cache: string): Promise<Map<string, string>>;
}

/** What a checkout needs of the repository's own settings: where submodules, LFS files and a partial clone's blobs are. */
const INHERITED = "^(remote\\.origin\\.(url|promisor|partialclonefilter)|lfs\\.url)$";

async function tagsIn(folder: string): Promise<Tag[]> {
  const git = gitIn(folder);
  const format =
    "--format=%(refname:lstrip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname) %(creatordate:unix)";
  const tags: Tag[] = [];
  for (const line of (await git("for-each-ref", format, "refs/tags")).stdout.split("\n").filter(Boolean)) {
    const [name = "", type, id, targetType, target, seconds] = line.split(" ");
    // Older releases of git peel a tag of a tag only once.
    const peel = (): Promise<string | undefined> =>
      git("rev-parse", "--verify", `${id}^{commit}`).then(
        ({ stdout }) => stdout.trim(),
        () => undefined,
      );
    const commit = type === "commit" ? id : targetType === "commit" ? target : await peel();
    tags.push({ name, commit, time: Number(seconds) * SECOND || undefined });
  }
  return tags;
}

/** One by one, since a monorepo may have a submodule that is gone and that this module does without. */
async function fetchSubmodules(git: Git): Promise<Map<string, string>> {
  const missing = new Map<string, string>();
  for (const entry of (await git("ls-files", "-z", "--stage")).stdout.split("\0")) {
    const path = /^160000 [^\t]*\t(.*)$/s.exec(entry)?.[1];
    if (path === undefined) continue;
    await git("submodule", "update", "--quiet", "--init", "--recursive", "--", `:(literal)${path}`).catch(
      (error: unknown) => missing.set(path, gitSaid(error)),
    );
  }
  return missing;
}

export async function openClone(named: string): Promise<LocalClone> {
  if (!isFolder(named))
    throw new RegistryError("not-found", `${named} is not a folder. Name a git clone of the module.`);
  const folder = realpathSync(named);
  const git = gitIn(folder);
  const asked = ["--git-common-dir", "--show-object-format", "--is-shallow-repository", "--show-prefix"];
  const { stdout } = await git("rev-parse", ...asked).catch((error: unknown) => {
    const remedy = "Name a git clone of the module.";
    throw isGitMissing(error)
      ? new RegistryError("not-found", "--all-tags needs git, which is not installed. Install it.")
      : new RegistryError("not-found", `git cannot read ${named} (${gitSaid(error)}). ${remedy}`);
  });
  const [common = "", objectFormat, isShallow, prefix = ""] = stdout.split(/\r?\n/);
  const store = resolve(folder, common);
  const found = await git("config", "--local", "--get-regexp", INHERITED).catch(() => ({ stdout: "" }));
  const settings = found.stdout.split("\n").flatMap((line) => (line ? [line.split(/ (.*)/, 2)] : []));

  async function checkOut(commit: string, place: string, cache: string): Promise<Map<string, string>> {
    const there = gitIn(place);
    try {
      await there("init", "--quiet", "--template=", `--object-format=${objectFormat}`);
      // Git LFS finds the clone's own files this way too.
      writeFileSync(join(place, ".git", "objects", "info", "alternates"), `${join(store, "objects")}\n`);
      for (const [key = "", value = ""] of [...settings, ["lfs.storage", cache]])
        await there("config", "--", key, value);
      // Unlike `checkout`, this fails if it cannot write some file.
      await there("reset", "--quiet", "--hard", commit, "--");
      return existsSync(join(place, ".gitmodules")) ? await fetchSubmodules(there) : new Map();
    } catch (error) {
      throw new RegistryError("upstream-unavailable", `git cannot check it out (${gitSaid(error)}).`);
    }
  }
  return { prefix: prefix.replace(/\/$/, ""), isShallow: isShallow === "true", tags: await tagsIn(folder), checkOut };
}
