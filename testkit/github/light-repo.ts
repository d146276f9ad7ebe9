import { join } from "node:path";
import { GitStore, objectOf } from "../git/git-store.ts";
import type { Commit, Tag } from "../git/history.ts";
import { secondsOf } from "../git/time.ts";
import type { Model } from "./model.ts";
import type { Asset, ReleaseRecord } from "./release.ts";
import { type RepoOptions, Repository } from "./repository.ts";

export interface LightRepoOptions extends RepoOptions {
  /** Oldest first. */
  tags: string[];
  /** When the first release was published. Default: with the first commit, in 2020. */
  releasedFrom?: Date;
  /** The assets of a tag's release. Nothing, or an empty list, means that the tag has no release. */
  releases?: (tag: string) => { name: string; size: number; digest?: string | null }[] | undefined;
}

const FIRST_COMMIT_DATE = secondsOf(new Date("2020-01-01T00:00:00Z"));
const FILES: [string, string][] = [["main.tf", "# A module.\n"]];
const TREE = new GitStore("").addTree(FILES);

/** A repository whose every commit has the same one file. It stores only tag names and derives the rest on each request. */
export class LightRepo extends Repository {
  readonly #seed = this.fullName.toLowerCase();
  readonly #assetsOf: LightRepoOptions["releases"];
  readonly #releasedFrom: number;
  #names: string[];
  #store: GitStore | undefined;
  #chosenCommits: Map<string, string> | undefined;

  constructor(model: Model, fullName: string, options: LightRepoOptions) {
    super(model, fullName, options);
    this.#names = options.tags;
    this.#assetsOf = options.releases;
    this.#releasedFrom = options.releasedFrom ? secondsOf(options.releasedFrom) : FIRST_COMMIT_DATE;
  }

  tag(name: string, { commit }: { commit?: string } = {}): string {
    if (!this.#names.includes(name)) this.#names = [...this.#names, name];
    if (commit) {
      this.#chosenCommits ??= new Map();
      this.#chosenCommits.set(name, commit);
    }
    this.recordPush();
    return this.#commitAt(name, 0).sha;
  }

  head(): Commit | undefined {
    const name = this.#names.at(-1);
    return name === undefined ? undefined : this.#commitAt(name, this.#names.length - 1);
  }

  tags(): Tag[] {
    return this.#names.map((name, index) => ({ name, commit: this.#commitAt(name, index) }));
  }

  releases(): ReleaseRecord[] {
    return this.#names.flatMap((tag, index) => this.#releaseAt(tag, index) ?? []).reverse();
  }

  /** Written only when a commit's files are asked for. */
  override contentDirectory(): string {
    this.#store ??= new GitStore(join(this.model.directory, `${this.id}.git`));
    this.#store.addTree(FILES);
    const store = this.#store;
    return store.flush(this.#names.map((name) => [`refs/tags/${name}`, store.add("commit", this.#commitText(name))]));
  }

  protected findCommit(sha: string): Commit | undefined {
    return this.tags().find((tag) => tag.commit.sha.startsWith(sha))?.commit;
  }

  #hash(tag: string): string {
    return objectOf("commit", this.#commitText(tag)).sha;
  }

  #commitText(tag: string): string {
    const person = `A <a@example.test> ${FIRST_COMMIT_DATE} +0000`;
    return `tree ${TREE}\nauthor ${person}\ncommitter ${person}\n\n${this.#seed}@${tag}\n`;
  }

  #commitAt(tag: string, index: number): Commit {
    const sha = this.#chosenCommits?.get(tag) ?? this.#hash(tag);
    return { sha, tree: TREE, message: tag, date: FIRST_COMMIT_DATE + index * 3600 };
  }

  #releaseAt(tag: string, index: number): ReleaseRecord | undefined {
    const files = this.#assetsOf?.(tag);
    if (!files?.length) return undefined;
    // 28 bits, to fit GraphQL's Int.
    const id = Number.parseInt(this.#hash(tag).slice(0, 7), 16);
    const date = this.#releasedFrom + index * 3600;
    const assets = files.map(
      ({ name, size, digest = null }, position): Asset => ({
        id: id * 1000 + position,
        name,
        size,
        digest,
        state: "uploaded",
        updatedAt: date,
      }),
    );
    return { id, tag, draft: false, prerelease: false, createdAt: date, updatedAt: date, publishedAt: date, assets };
  }
}
