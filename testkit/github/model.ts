import { type Seconds, secondsOf } from "../git/time.ts";
import type { Repository } from "./repository.ts";

export interface Membership {
  public: boolean;
  role: "admin" | "member";
}

export interface Owner {
  id: number;
  login: string;
  type: "User" | "Organization";
  createdAt: Seconds;
  /** By lower-case login. */
  members: Map<string, Membership>;
}

/** Accounts, and which repository each name leads to. Names match in any case. */
export class Model {
  readonly directory: string;
  readonly #owners = new Map<string, Owner>();
  readonly #byId = new Map<number, Repository>();
  /** Former names stay here, as redirects, until a new repository claims them. */
  readonly #idByName = new Map<string, number>();
  #lastId = 1000;

  constructor(directory: string) {
    this.directory = directory;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  findOwner(login: string): Owner | undefined {
    return this.#owners.get(login.toLowerCase());
  }

  ensureOwner(login: string, type: Owner["type"] = "Organization"): Owner {
    const owner = this.findOwner(login) ?? {
      id: this.nextId(),
      login,
      type,
      createdAt: secondsOf(),
      members: new Map(),
    };
    this.#owners.set(login.toLowerCase(), owner);
    return owner;
  }

  recycleOwner(login: string): void {
    const owner = this.findOwner(login);
    if (!owner) throw new Error(`There is no account ${login}`);
    for (const repo of this.reposOf(owner)) this.deleteRepo(repo);
    this.#owners.delete(login.toLowerCase());
    for (const other of this.#owners.values()) other.members.delete(login.toLowerCase());
  }

  addMember(org: string, user: string, membership: Partial<Membership> = {}): void {
    this.ensureOwner(user, "User");
    const { public: isPublic = true, role = "member" } = membership;
    this.ensureOwner(org).members.set(user.toLowerCase(), { public: isPublic, role });
  }

  reposOf(owner: Owner): Repository[] {
    return [...this.#byId.values()].filter((repo) => repo.owner === owner);
  }

  repoById(id: number): Repository | undefined {
    return this.#byId.get(id);
  }

  findRepo(fullName: string): { repo: Repository; moved: boolean } | undefined {
    const name = fullName.toLowerCase();
    const repo = this.#byId.get(this.#idByName.get(name) ?? 0);
    return repo && { repo, moved: repo.fullName.toLowerCase() !== name };
  }

  claimName(fullName: string, repo: Repository, ownerType?: Owner["type"]): { owner: Owner; name: string } {
    const [login, name, ...extra] = fullName.split("/");
    if (!login || !name || extra.length > 0) throw new Error(`Expected owner/name, got ${fullName}`);
    const holder = this.findRepo(fullName);
    if (holder && !holder.moved && holder.repo !== repo) throw new Error(`${fullName} already exists`);
    this.#idByName.set(fullName.toLowerCase(), repo.id);
    this.#byId.set(repo.id, repo);
    return { owner: this.ensureOwner(login, ownerType), name };
  }

  deleteRepo(repo: Repository): void {
    this.#byId.delete(repo.id);
  }
}
