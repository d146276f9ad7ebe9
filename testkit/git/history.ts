import { type GitEntry, GitStore } from "./git-store.ts";
import { laterThan, type Seconds, secondsOf } from "./time.ts";

export interface Commit {
  sha: string;
  tree: string;
  parent?: string;
  message: string;
  date: Seconds;
}

export interface Tag {
  name: string;
  commit: Commit;
  /** The tag object's id, when the tag is annotated. */
  object?: string;
}

export const COMMITTER = { name: "Test Author", email: "author@example.com" };

const identity = (date: Seconds) => `${COMMITTER.name} <${COMMITTER.email}> ${date} +0000`;

/** Real git objects, with tags and one branch, `main`. What a ref leaves behind can still be asked for by its id. */
export class History {
  head: Commit | undefined;
  readonly tags = new Map<string, Tag>();
  readonly #store: GitStore;
  readonly #id: number;
  readonly #files = new Map<string, GitEntry>();
  readonly #commits: Commit[] = [];
  readonly #annotatedEver: Tag[] = [];

  /** The id keeps two repositories with the same files from sharing commits. */
  constructor(directory: string, id: number) {
    this.#store = new GitStore(directory);
    this.#id = id;
  }

  /** Adds or overwrites `files`; the rest of the tree stays, unless they replace all. */
  commit(files: Record<string, GitEntry>, { replacesAll = false } = {}): Commit {
    if (replacesAll) this.#files.clear();
    for (const [path, content] of Object.entries(files)) this.#files.set(path, content);
    const parent = this.head;
    const tree = this.#store.addTree(this.#files);
    const date = laterThan(parent?.date ?? 0);
    const message = `Change ${this.#commits.length + 1} of repository ${this.#id}`;
    const headers = [`tree ${tree}`, ...(parent ? [`parent ${parent.sha}`] : [])];
    headers.push(`author ${identity(date)}`, `committer ${identity(date)}`);
    const sha = this.#store.add("commit", `${headers.join("\n")}\n\n${message}\n`);
    this.head = { sha, tree, parent: parent?.sha, message, date };
    this.#commits.push(this.head);
    return this.head;
  }

  /** Creates or moves a tag. */
  tag(name: string, commit: Commit, { annotated = false } = {}): void {
    const annotation = `object ${commit.sha}\ntype commit\ntag ${name}\ntagger ${identity(secondsOf())}\n\n${name}\n`;
    const tag = { name, commit, object: annotated ? this.#store.add("tag", annotation) : undefined };
    this.tags.set(name, tag);
    if (tag.object) this.#annotatedEver.push(tag);
  }

  findTagObject(id: string): Tag | undefined {
    return this.#annotatedEver.find(({ object }) => object === id);
  }

  findCommit(prefix: string): Commit | undefined {
    return this.#commits.find(({ sha }) => sha.startsWith(prefix));
  }

  /** The bare repository, brought up to date. */
  gitDirectory(): string {
    const tags = [...this.tags.values()];
    const refs = tags.map((tag): [string, string] => [`refs/tags/${tag.name}`, tag.object ?? tag.commit.sha]);
    return this.#store.flush(this.head ? [["refs/heads/main", this.head.sha], ...refs] : refs);
  }
}
