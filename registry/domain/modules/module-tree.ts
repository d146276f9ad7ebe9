import { encodeText } from "../bytes.ts";
import { quoted } from "../errors.ts";
import { type GitHasher, MODES, objectId, type TreeEntry, treeId } from "../git/objects.ts";
import { Refusal } from "../refusal.ts";
import { isTurnOver, type Work } from "../turns.ts";
import { fileNameOf, folderOf, pathIn } from "./module-paths.ts";

export interface FileNode {
  kind: "file";
  path: string;
  /** Its number among the entries of its archive. */
  position: number;
  size: number;
  isExecutable: boolean;
  /** Of its content, if that was hashed. */
  hash: string;
}

/** Without a target it leads nowhere, as a device does. */
export interface LinkNode {
  kind: "link";
  path: string;
  target?: string;
}

export interface FolderNode {
  kind: "folder";
  path: string;
  parent?: FolderNode;
  children: Map<string, TreeNode>;
  /** Only a clone has its content. */
  isSubmodule?: boolean;
}

export type TreeNode = FileNode | LinkNode | FolderNode;

/** What is at each path once links are replaced by what they lead to. */
export interface FlatTree {
  files: Map<string, FileNode>;
  folders: Map<string, FolderNode>;
  /** The links that are broken, loop, or lead out of the package. */
  leftOut: string[];
}

/** What file systems allow. */
const LONGEST_NAME = 255;
const LONGEST_CHAIN = 40;

export function requireShortName(path: string): void {
  const name = fileNameOf(path);
  if (3 * name.length <= LONGEST_NAME || encodeText(name).length <= LONGEST_NAME) return;
  throw new Refusal(
    "bad-archive",
    `The name ${quoted(name)} is over ${LONGEST_NAME} bytes, so clients can neither unpack nor clone it. Shorten it.`,
  );
}

function fileAndFolder(path: string): Refusal {
  return new Refusal("bad-archive", `${quoted(path || ".")} is both a file and a folder. Rename one.`);
}

/** A package's files, folders and symbolic links, without their content. */
export class ModuleTree {
  readonly root: FolderNode = { kind: "folder", path: "", children: new Map() };
  readonly #folders = new Map([["", this.root]]);
  readonly #followed = new Map<LinkNode, FileNode | FolderNode | undefined>();

  get folderCount(): number {
    return this.#folders.size;
  }

  addFolder(path: string): FolderNode {
    const known = this.#folders.get(path);
    if (known) return known;
    requireShortName(path);
    const parent = this.addFolder(folderOf(path));
    if (parent.children.has(fileNameOf(path))) throw fileAndFolder(path);
    const folder: FolderNode = { kind: "folder", path, parent, children: new Map() };
    parent.children.set(fileNameOf(path), folder);
    this.#folders.set(path, folder);
    return folder;
  }

  /** Returns whether it took the place of another, as it does when clients unpack. */
  add(node: FileNode | LinkNode): boolean {
    requireShortName(node.path);
    if (this.#folders.has(node.path)) throw fileAndFolder(node.path);
    const { children } = this.addFolder(folderOf(node.path));
    const { size } = children;
    return children.set(fileNameOf(node.path), node).size === size;
  }

  /** Where a path leads, as the system would follow it. One into a submodule gives the submodule. */
  find(path: string, from = this.root, chain = 0): FileNode | FolderNode | undefined {
    let node: FileNode | FolderNode | undefined = path.startsWith("/") ? undefined : from;
    for (const name of path.split("/")) {
      if (node?.kind !== "folder") return undefined;
      if (name === "..") node = node.parent;
      else if (node.isSubmodule) return node;
      else if (name !== "" && name !== ".") node = this.follow(node.children.get(name), chain);
    }
    return node;
  }

  follow(node: TreeNode | undefined, chain = 0): FileNode | FolderNode | undefined {
    if (node?.kind !== "link") return node;
    if (!this.#followed.has(node) && node.target && chain < LONGEST_CHAIN) {
      // A link that is met again on the way to its own target leads nowhere.
      this.#followed.set(node, undefined);
      this.#followed.set(node, this.find(node.target, this.#folders.get(folderOf(node.path)), chain + 1));
    }
    return this.#followed.get(node);
  }

  /** A few links can multiply folders without end, so `check` sees every path and throws at a limit. */
  *flatten(check: (path: string, node: TreeNode) => void): Work<FlatTree> {
    const flat: FlatTree = { files: new Map(), folders: new Map([["", this.root]]), leftOut: [] };
    for (const [path, folder] of flat.folders) {
      const above = new Set([this.root]);
      for (let outer = path; outer !== ""; outer = folderOf(outer)) above.add(flat.folders.get(outer) as FolderNode);
      for (const [name, child] of folder.children) {
        if (isTurnOver(above.size)) yield;
        const [inner, node] = [pathIn(path, name), this.follow(child)];
        check(inner, node ?? child);
        if (node?.kind === "file") flat.files.set(inner, node);
        else if (node && !above.has(node)) flat.folders.set(inner, node);
        else flat.leftOut.push(inner);
      }
    }
    return flat;
  }

  /** The id that git gives to these files, if their hashes are git's. */
  *gitId(hasher: GitHasher, folder = this.root): Work<string> {
    const entries: TreeEntry[] = [];
    for (const [text, node] of folder.children) {
      if (isTurnOver(10)) yield;
      const name = encodeText(text);
      if (node.kind === "folder") entries.push({ name, mode: MODES.folder, id: yield* this.gitId(hasher, node) });
      else if (node.kind === "link") {
        entries.push({ name, mode: MODES.link, id: objectId(hasher, "blob", encodeText(node.target ?? "")) });
      } else entries.push({ name, mode: node.isExecutable ? MODES.executable : MODES.file, id: node.hash });
    }
    return treeId(hasher, entries);
  }
}
