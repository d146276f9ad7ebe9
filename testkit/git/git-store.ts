import { createHash } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";

/** A file's content, or an entry of another kind. `submodule` is a commit's id. */
export type GitEntry =
  string | Uint8Array | { executable: string | Uint8Array } | { link: string } | { submodule: string };

export function objectOf(type: string, content: string | Uint8Array): { sha: string; object: Buffer } {
  const body = Buffer.from(content);
  const object = Buffer.concat([Buffer.from(`${type} ${body.length}\0`), body]);
  return { sha: createHash("sha1").update(object).digest("hex"), object };
}

/** A bare repository written in git's own formats, which spares a process for every commit and tag. */
export class GitStore {
  readonly #directory: string;
  readonly #unwritten = new Map<string, Buffer>();
  #packedRefs: string | undefined;

  constructor(directory: string) {
    this.#directory = directory;
  }

  add(type: "blob" | "tree" | "commit" | "tag", content: string | Uint8Array): string {
    const { sha, object } = objectOf(type, content);
    this.#unwritten.set(sha, object);
    return sha;
  }

  #addEntry(entry: GitEntry): [mode: string, sha: string] {
    if (typeof entry === "string" || entry instanceof Uint8Array) return ["100644", this.add("blob", entry)];
    if ("submodule" in entry) return ["160000", entry.submodule];
    return "link" in entry ? ["120000", this.add("blob", entry.link)] : ["100755", this.add("blob", entry.executable)];
  }

  addTree(files: Iterable<[path: string, content: GitEntry]>): string {
    const entries: { sortKey: Buffer; header: string; sha: string }[] = [];
    const folders = new Map<string, [string, GitEntry][]>();
    for (const [path, content] of files) {
      const slash = path.indexOf("/");
      if (slash < 0) {
        const [mode, sha] = this.#addEntry(content);
        entries.push({ sortKey: Buffer.from(path), header: `${mode} ${path}\0`, sha });
        continue;
      }
      const folder = folders.get(path.slice(0, slash)) ?? [];
      folder.push([path.slice(slash + 1), content]);
      folders.set(path.slice(0, slash), folder);
    }
    for (const [name, children] of folders) {
      entries.push({ sortKey: Buffer.from(`${name}/`), header: `40000 ${name}\0`, sha: this.addTree(children) });
    }
    entries.sort((a, b) => Buffer.compare(a.sortKey, b.sortKey));
    const parts = entries.flatMap(({ header, sha }) => [Buffer.from(header), Buffer.from(sha, "hex")]);
    return this.add("tree", Buffer.concat(parts));
  }

  /** Brings the directory up to date for git to read, and returns its path. */
  flush(refs: [name: string, sha: string][]): string {
    const directory = this.#directory;
    if (this.#packedRefs === undefined) {
      for (const folder of ["objects", "refs"]) mkdirSync(join(directory, folder), { recursive: true });
      writeFileSync(join(directory, "HEAD"), "ref: refs/heads/main\n");
      writeFileSync(join(directory, "config"), "[core]\nbare = true\n[uploadpack]\nallowAnySHA1InWant = true\n");
    }
    for (const [sha, object] of this.#unwritten) {
      const folder = join(directory, "objects", sha.slice(0, 2));
      mkdirSync(folder, { recursive: true });
      this.#replace(join(folder, sha.slice(2)), deflateSync(object));
    }
    this.#unwritten.clear();
    const packedRefs = refs.map(([name, sha]) => `${sha} ${name}\n`).join("");
    if (packedRefs !== this.#packedRefs) this.#replace(join(directory, "packed-refs"), packedRefs);
    this.#packedRefs = packedRefs;
    return directory;
  }

  /** By rename, because a git process may be reading the file. */
  #replace(path: string, content: string | Buffer): void {
    const pending = join(this.#directory, "pending");
    writeFileSync(pending, content);
    renameSync(pending, path);
  }
}
