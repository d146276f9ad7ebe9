import type { Commit, Tag } from "../git/history.ts";
import { runGit } from "../git/run-git.ts";
import type { Model } from "./model.ts";
import { type AssetContent, Release } from "./release.ts";
import { Repository } from "./repository.ts";

interface History {
  directory: string;
  commits: Map<string, Commit>;
  head: Commit | undefined;
  tags: Tag[];
}

async function gitLines(directory: string, ...args: string[]): Promise<string[]> {
  return (await runGit(["--git-dir", directory, ...args])).toString().split("\n").filter(Boolean);
}

async function readHistory(directory: string): Promise<History> {
  const commits = new Map<string, Commit>();
  const format = "--format=%H%x00%T%x00%P%x00%ct%x00%s";
  for (const line of await gitLines(directory, "log", "--no-walk", "--ignore-missing", format, "--tags", "HEAD")) {
    const [sha = "", tree = "", parents = "", date, message = ""] = line.split("\0");
    commits.set(sha, { sha, tree, parent: parents.split(" ")[0] || undefined, date: Number(date), message });
  }
  // An annotated tag has a second line, "NAME^{}", with what it leads to.
  const lines = await gitLines(directory, "ls-remote", directory, "HEAD", "refs/tags/*");
  const refs = new Map(lines.map((line) => line.split("\t").reverse() as [string, string]));
  const tags = [...refs].flatMap(([ref, id]): Tag[] => {
    const peeled = refs.get(`${ref}^{}`);
    const commit = ref.startsWith("refs/tags/") && !ref.endsWith("^{}") && commits.get(peeled ?? id);
    return commit ? [{ name: ref.slice("refs/tags/".length), commit, object: peeled && id }] : [];
  });
  tags.sort((a, b) => a.commit.date - b.commit.date);
  return { directory, commits, head: commits.get(refs.get("HEAD") ?? ""), tags };
}

/** A git repository that already exists. It is only read. The API knows the commits of its tags and its head. */
export class DiskRepo extends Repository {
  readonly #history: History;
  readonly #releases: Release[] = [];

  static async open(model: Model, fullName: string, gitDirectory: string): Promise<DiskRepo> {
    return new DiskRepo(model, fullName, await readHistory(gitDirectory));
  }

  private constructor(model: Model, fullName: string, history: History) {
    super(model, fullName, {});
    this.#history = history;
  }

  /** Git holds no releases, so they are attached here, oldest first. */
  release({ name, commit }: Tag, assets: Record<string, AssetContent>): void {
    const host = { nextId: () => this.model.nextId(), onPublish() {}, onDelete() {} };
    this.#releases.unshift(new Release(host, name, assets, { publishedAt: new Date(commit.date * 1000) }));
  }

  override gitDirectory(): string {
    return this.#history.directory;
  }

  head(): Commit | undefined {
    return this.#history.head;
  }

  tags(): Tag[] {
    return this.#history.tags;
  }

  releases(): Release[] {
    return this.#releases;
  }

  protected findCommit(sha: string): Commit | undefined {
    return [...this.#history.commits.values()].find((commit) => commit.sha.startsWith(sha));
  }
}
