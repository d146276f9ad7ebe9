import { join } from "node:path";
import { type GitEntry, GitStore } from "./git-store.ts";
import { type AssetContent, Release, type ReleaseOptions } from "./release.ts";
import { COMMITTER, type Commit, Repository, type Tag } from "./repository.ts";
import { laterThan, type Seconds, secondsOf } from "./time.ts";

const identity = (date: Seconds) => `${COMMITTER.name} <${COMMITTER.email}> ${date} +0000`;

/** A repository with real git objects and one branch, `main`. */
export class Repo extends Repository {
  readonly #store = new GitStore(join(this.model.directory, `${this.id}.git`));
  readonly #files = new Map<string, GitEntry>();
  readonly #commits: Commit[] = [];
  #head: Commit | undefined;
  readonly #tags = new Map<string, Tag>();
  readonly #annotatedEver: Tag[] = [];
  readonly #releases = new Map<string, Release>();

  /** Adds or overwrites `files`; the rest of the tree stays, unless they replace all. */
  commit(files: Record<string, GitEntry>, { replacesAll = false } = {}): string {
    if (replacesAll) this.#files.clear();
    for (const [path, content] of Object.entries(files)) this.#files.set(path, content);
    const parent = this.head();
    const tree = this.#store.addTree(this.#files);
    const date = laterThan(parent?.date ?? 0);
    // The id keeps two repositories with the same files from sharing commits.
    const message = `Change ${this.#commits.length + 1} of repository ${this.id}`;
    const headers = [`tree ${tree}`, ...(parent ? [`parent ${parent.sha}`] : [])];
    headers.push(`author ${identity(date)}`, `committer ${identity(date)}`);
    const sha = this.#store.add("commit", `${headers.join("\n")}\n\n${message}\n`);
    this.#head = { sha, tree, parent: parent?.sha, message, date };
    this.#commits.push(this.#head);
    this.recordPush();
    return sha;
  }

  /** Moves the branch. As on GitHub, commits that are left behind can still be asked for by id. */
  forcePush(commit: string): void {
    this.#head = this.#commitToTag(commit);
    this.recordPush();
  }

  /** Creates or moves a tag, by default to the newest commit, and returns the commit's id. */
  tag(name: string, options: { commit?: string; annotated?: boolean } = {}): string {
    const commit = this.#commitToTag(options.commit);
    const annotation = `object ${commit.sha}\ntype commit\ntag ${name}\ntagger ${identity(secondsOf())}\n\n${name}\n`;
    const tag = { name, commit, object: options.annotated ? this.#store.add("tag", annotation) : undefined };
    this.#tags.set(name, tag);
    if (tag.object) this.#annotatedEver.push(tag);
    this.recordPush();
    return commit.sha;
  }

  /** As on GitHub, a tag that was deleted or replaced can still be asked for by its id. */
  override findTagObject(id: string): Tag | undefined {
    return this.#annotatedEver.find(({ object }) => object === id);
  }

  tagMany(names: Iterable<string>): void {
    const commit = this.#commitToTag();
    for (const name of names) this.#tags.set(name, { name, commit });
    this.recordPush();
  }

  /** As on GitHub, a release that loses its tag becomes a draft. */
  deleteTag(name: string): void {
    if (!this.#tags.delete(name)) throw new Error(`${this.fullName} has no tag ${name}`);
    const release = this.#releases.get(name);
    if (release) release.draft = true;
    this.recordPush();
  }

  /** Replaces any release that the tag already has. */
  release(tag: string, assets: Record<string, AssetContent> = {}, options: ReleaseOptions = {}): Release {
    const ensureTag = () => this.#tags.has(tag) || this.tag(tag);
    const host = {
      nextId: () => this.model.nextId(),
      onPublish: ensureTag,
      onDelete: () => this.#releases.get(tag) === release && this.#releases.delete(tag),
    };
    const release: Release = new Release(host, tag, assets, options);
    ensureTag();
    this.#releases.set(tag, release);
    return release;
  }

  /** The bare repository, brought up to date. */
  override gitDirectory(): string {
    const refs = this.tags().map((tag): [string, string] => [`refs/tags/${tag.name}`, tag.object ?? tag.commit.sha]);
    const head = this.head();
    return this.#store.flush(head ? [["refs/heads/main", head.sha], ...refs] : refs);
  }

  head(): Commit | undefined {
    return this.#head;
  }

  tags(): Tag[] {
    return [...this.#tags.values()];
  }

  releases(): Release[] {
    return [...this.#releases.values()].sort((a, b) => b.createdAt - a.createdAt || b.id - a.id);
  }

  protected findCommit(sha: string): Commit | undefined {
    return this.#commits.find((commit) => commit.sha.startsWith(sha));
  }

  #commitToTag(ref = "HEAD"): Commit {
    if (!this.head()) this.commit({ "README.md": `# ${this.name}\n` });
    const commit = this.resolve(ref);
    if (!commit) throw new Error(`${this.fullName} has no commit ${ref}`);
    return commit;
  }
}
