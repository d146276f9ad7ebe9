import { join } from "node:path";
import type { GitEntry } from "../git/git-store.ts";
import { type Commit, History, type Tag } from "../git/history.ts";
import { type AssetContent, Release, type ReleaseOptions } from "./release.ts";
import { Repository } from "./repository.ts";

/** A repository with real git objects and one branch, `main`. */
export class Repo extends Repository {
  readonly #history = new History(join(this.model.directory, `${this.id}.git`), this.id);
  readonly #releases = new Map<string, Release>();

  /** Adds or overwrites `files`; the rest of the tree stays, unless they replace all. */
  commit(files: Record<string, GitEntry>, options?: { replacesAll?: boolean }): string {
    this.recordPush();
    return this.#history.commit(files, options).sha;
  }

  /** Moves the branch. As on GitHub, commits that are left behind can still be asked for by id. */
  forcePush(commit: string): void {
    this.#history.head = this.#commitToTag(commit);
    this.recordPush();
  }

  /** Creates or moves a tag, by default to the newest commit, and returns the commit's id. */
  tag(name: string, options: { commit?: string; annotated?: boolean } = {}): string {
    const commit = this.#commitToTag(options.commit);
    this.#history.tag(name, commit, options);
    this.recordPush();
    return commit.sha;
  }

  /** As on GitHub, a tag that was deleted or replaced can still be asked for by its id. */
  override findTagObject(id: string): Tag | undefined {
    return this.#history.findTagObject(id);
  }

  tagMany(names: Iterable<string>): void {
    const commit = this.#commitToTag();
    for (const name of names) this.#history.tag(name, commit);
    this.recordPush();
  }

  /** As on GitHub, a release that loses its tag becomes a draft. */
  deleteTag(name: string): void {
    if (!this.#history.tags.delete(name)) throw new Error(`${this.fullName} has no tag ${name}`);
    const release = this.#releases.get(name);
    if (release) release.draft = true;
    this.recordPush();
  }

  /** Replaces any release that the tag already has. */
  release(tag: string, assets: Record<string, AssetContent> = {}, options: ReleaseOptions = {}): Release {
    const ensureTag = () => this.#history.tags.has(tag) || this.tag(tag);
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

  override gitDirectory(): string {
    return this.#history.gitDirectory();
  }

  head(): Commit | undefined {
    return this.#history.head;
  }

  tags(): Tag[] {
    return [...this.#history.tags.values()];
  }

  releases(): Release[] {
    return [...this.#releases.values()].sort((a, b) => b.createdAt - a.createdAt || b.id - a.id);
  }

  protected findCommit(sha: string): Commit | undefined {
    return this.#history.findCommit(sha);
  }

  #commitToTag(ref = "HEAD"): Commit {
    if (!this.head()) this.commit({ "README.md": `# ${this.name}\n` });
    const commit = this.resolve(ref);
    if (!commit) throw new Error(`${this.fullName} has no commit ${ref}`);
    return commit;
  }
}
