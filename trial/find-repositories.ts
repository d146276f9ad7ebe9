import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { runGit } from "../testkit/git/run-git.ts";

export interface FoundRepository {
  /** OWNER/NAME */
  fullName: string;
  gitDirectory: string;
}

const isRepository = (folder: string): boolean =>
  existsSync(join(folder, ".git")) || ["HEAD", "objects"].every((name) => existsSync(join(folder, name)));

function foldersIn(folder: string): string[] {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory()).sort();
}

async function describe(folder: string, owner?: string): Promise<FoundRepository> {
  const git = async (...args: string[]): Promise<string> => (await runGit(["-C", folder, ...args])).toString().trim();
  const place = owner ? `/${owner}/${basename(folder)}` : await git("config", "--default=", "remote.origin.url");
  const [, fullName] = /[/:]([^/:]+\/[^/]+?)(?:\.git)?\/?$/.exec(place) ?? [];
  if (!fullName) throw new Error(`${folder} has no origin. Move it into a folder that is named after its owner.`);
  return { fullName, gitDirectory: await git("rev-parse", "--absolute-git-dir") };
}

/** Those at FOLDER/OWNER/NAME are named by their place, and those at FOLDER/NAME by their origin. */
export async function findRepositories(folder: string): Promise<FoundRepository[]> {
  const found: FoundRepository[] = [];
  for (const outer of foldersIn(folder)) {
    if (isRepository(outer)) found.push(await describe(outer));
    else {
      for (const inner of foldersIn(outer).filter(isRepository))
        found.push(await describe(inner, basename(dirname(inner))));
    }
  }
  return found;
}
