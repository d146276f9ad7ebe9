import { createHash } from "node:crypto";
import type { Model } from "./model.ts";
import type { Asset, ReleaseRecord } from "./release.ts";
import { type Commit, type RepoOptions, Repository, type Tag } from "./repository.ts";
import { secondsOf } from "./time.ts";

export interface LightRepoOptions extends RepoOptions {
  /** Oldest first. */
  tags: string[];
  /** The assets of a tag's release. Nothing, or an empty list, means that the tag has no release. */
  releases?: (tag: string) => { name: string; size: number; digest?: string | null }[] | undefined;
}

const FIRST_COMMIT_DATE = secondsOf(new Date("2020-01-01T00:00:00Z"));
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** A repository with no content. It stores only tag names and derives the rest on each request. */
export class LightRepo extends Repository {
  readonly #seed = this.fullName.toLowerCase();
  readonly #assetsOf: LightRepoOptions["releases"];
  #names: string[];
  #chosenCommits: Map<string, string> | undefined;

  constructor(model: Model, fullName: string, options: LightRepoOptions) {
    super(model, fullName, options);
    this.#names = options.tags;
    this.#assetsOf = options.releases;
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

  protected findCommit(sha: string): Commit | undefined {
    return this.tags().find((tag) => tag.commit.sha.startsWith(sha))?.commit;
  }

  #hash(tag: string): string {
    return createHash("sha1").update(`${this.#seed}@${tag}`).digest("hex");
  }

  #commitAt(tag: string, index: number): Commit {
    const sha = this.#chosenCommits?.get(tag) ?? this.#hash(tag);
    return { sha, tree: EMPTY_TREE, message: tag, date: FIRST_COMMIT_DATE + index * 3600 };
  }

  #releaseAt(tag: string, index: number): ReleaseRecord | undefined {
    const files = this.#assetsOf?.(tag);
    if (!files?.length) return undefined;
    // 28 bits, to fit GraphQL's Int.
    const id = Number.parseInt(this.#hash(tag).slice(0, 7), 16);
    const date = FIRST_COMMIT_DATE + index * 3600;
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
