import type { Commit, Tag } from "../git/history.ts";
import { laterThan, secondsOf } from "../git/time.ts";
import type { Model, Owner } from "./model.ts";
import type { Asset, ReleaseRecord } from "./release.ts";

export interface RepoOptions {
  description?: string;
  stars?: number;
  private?: boolean;
  fork?: boolean;
  archived?: boolean;
  /** Counts only when the account is new. Default: "Organization". */
  ownerType?: Owner["type"];
}

/** What the routes read from a repository, whether git holds it or it is made up. */
export abstract class Repository {
  readonly id: number;
  readonly createdAt = secondsOf();
  pushedAt = this.createdAt;
  owner: Owner;
  name: string;
  description: string | null;
  stars: number;
  private: boolean;
  fork: boolean;
  archived: boolean;
  blocked = false;
  /** What it adds to the time of a GraphQL query. */
  querySeconds = 0;
  /** What Git LFS gives out, by SHA-256. */
  readonly lfsObjects = new Map<string, string>();
  protected readonly model: Model;

  constructor(model: Model, fullName: string, options: RepoOptions) {
    this.model = model;
    this.id = model.nextId();
    const { owner, name } = model.claimName(fullName, this, options.ownerType);
    this.owner = owner;
    this.name = name;
    this.description = options.description ?? null;
    this.stars = options.stars ?? 0;
    this.private = options.private ?? false;
    this.fork = options.fork ?? false;
    this.archived = options.archived ?? false;
  }

  abstract head(): Commit | undefined;
  /** Oldest first. */
  abstract tags(): Tag[];
  /** Newest first, drafts included. */
  abstract releases(): ReleaseRecord[];
  protected abstract findCommit(sha: string): Commit | undefined;

  get fullName(): string {
    return `${this.owner.login}/${this.name}`;
  }

  /** Where archives and fetches are made from. */
  contentDirectory(): string | undefined {
    return this.gitDirectory();
  }

  /** The git directory that holds its objects. Without one, its refs are listed from memory. */
  gitDirectory(): string | undefined {
    return undefined;
  }

  findTag(name: string): Tag | undefined {
    return this.tags().find((tag) => tag.name === name);
  }

  /** The annotated tag with this id of its own. */
  findTagObject(id: string): Tag | undefined {
    return this.tags().find(({ object }) => object === id);
  }

  findAsset(id: number): { release: ReleaseRecord; asset: Asset } | undefined {
    for (const release of this.releases()) {
      const asset = release.assets.find((candidate) => candidate.id === id);
      if (asset) return { release, asset };
    }
    return undefined;
  }

  /** The commit that a branch, tag or commit id names. */
  resolve(ref: string): Commit | undefined {
    if (/^(HEAD|((refs\/)?heads\/)?main)$/.test(ref)) return this.head();
    const tag = this.findTag(ref.replace(/^(refs\/)?tags\//, "")) ?? this.findTagObject(ref);
    return tag?.commit ?? (/^[0-9a-f]{7,40}$/.test(ref) ? this.findCommit(ref) : undefined);
  }

  rename(fullName: string): void {
    Object.assign(this, this.model.claimName(fullName, this));
  }

  delete(): void {
    this.model.deleteRepo(this);
  }

  block(): void {
    this.blocked = true;
  }

  setPrivate(value: boolean): void {
    this.private = value;
  }

  protected recordPush(): void {
    this.pushedAt = laterThan(this.pushedAt);
  }
}
