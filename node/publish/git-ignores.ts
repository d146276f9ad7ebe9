import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { memoize } from "es-toolkit";
import { folderOf, isInside } from "../../registry/domain/modules/module-paths.ts";
import { gitEnvironment } from "../net/run-git.ts";
import { isFile } from "../paths.ts";
import { ignoreRules, patternsIn } from "./ignore-rules.ts";

/** Few repositories ignore these, and a called module never reads a variables file. */
const LIKELY_SECRETS = [".env", ".env.*", "!.env.example", "*.tfvars", "*.tfvars.json"];

const isRepository = (folder: string): boolean => existsSync(join(folder, ".git"));

/** The top of the repository that a folder is in. */
export function repositoryAbove(folder: string): string | undefined {
  for (let above = folder; above !== dirname(above); above = dirname(above)) {
    if (isRepository(above)) return above;
  }
  return undefined;
}

/** The items that git prints with `-z`, or why it printed none. */
function askGit(top: string, ...args: string[]): { items: string[]; problem?: string } {
  const env = { ...gitEnvironment(), GIT_CEILING_DIRECTORIES: dirname(top) };
  const { status, stdout, stderr, error } = spawnSync("git", args, {
    cwd: top,
    env,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status === 0) return { items: stdout.split("\0").slice(0, -1) };
  return { items: [], problem: error ? "git is not installed" : stderr.trim().split("\n", 1).join() };
}

/** The user's and the repository's own exclude files. Git does not name the second in a folder that it refuses. */
function excludeFiles(top: string): string[] {
  const follow = (from: string, pointer: string): string =>
    resolve(
      from,
      readFileSync(pointer, "utf8")
        .replace(/^gitdir:/, "")
        .trim(),
    );
  const dotGit = join(top, ".git");
  const own = isFile(dotGit) ? follow(top, dotGit) : dotGit;
  const common = isFile(join(own, "commondir")) ? follow(own, join(own, "commondir")) : own;
  const configured = (...scope: string[]): string | undefined =>
    askGit(top, "config", ...scope, "-z", "--path", "--get", "core.excludesFile").items[0];
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
  const users = configured("--file", join(common, "config")) ?? configured() ?? usual;
  return [resolve(top, users), join(common, "info", "exclude")];
}

/**
 * Tells what git ignores below a boundary, and which likely secrets it does not track. Git itself is asked, and the
 * ignore files are read too: git may be absent, and it misses a name whose accents are encoded otherwise.
 */
export class GitIgnores {
  /** Why git could not be asked about a repository. A file that it tracks then counts as ignored if a rule matches. */
  problem: string | undefined;

  /** `root` is the folder that the user named, so no rule for it or a folder above it counts. */
  constructor(
    private readonly boundary: string,
    private readonly root: string,
  ) {}

  /** The path is from the boundary, passes through no link, and for a folder ends in a slash. */
  has(path: string): boolean {
    const top = this.#repositoryAt(folderOf(path.replace(/\/$/, "")));
    if (top === "") return this.#judgeIn(top)(path);
    return this.has(`${top}/`) || this.#judgeIn(top)(path.slice(top.length + 1));
  }

  readonly #repositoryAt: (folder: string) => string = memoize((folder: string) =>
    folder === "" || isRepository(join(this.boundary, folder)) ? folder : this.#repositoryAt(folderOf(folder)),
  );

  readonly #judgeIn = memoize((folder: string): ((path: string) => boolean) => {
    const top = join(this.boundary, folder);
    const list = (...flags: string[]): string[] => {
      if (!isRepository(top)) return [];
      const { items, problem } = askGit(top, "ls-files", "-z", ...flags);
      this.problem ??= problem;
      return items;
    };
    const tracked = new Set<string>();
    for (const file of list("--cached"))
      for (let path = file.normalize(); path !== "" && !tracked.has(path); path = folderOf(path)) tracked.add(path);
    const ignored = new Set(list("--others", "--ignored", "--exclude-standard", "--directory"));
    const matches = ignoreRules(top, ".gitignore", [...LIKELY_SECRETS, ...excludeFiles(top).flatMap(patternsIn)]);
    const isExcluded: (path: string) => boolean = memoize((path: string) => {
      const bare = path.replace(/\/$/, "");
      if (bare === "" || (folder === "" && isInside(this.root, bare))) return false;
      return isExcluded(`${folderOf(bare)}/`) || matches(path) || ignored.has(path);
    });
    return (path) => !tracked.has(path.replace(/\/$/, "").normalize()) && isExcluded(path);
  });
}
