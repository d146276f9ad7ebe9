// What a module holds, by git and HashiCorp's parser. Nothing here may use the registry's own code.
import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, posix, relative } from "node:path";
import { parse } from "@cdktn/hcl2json";
import { type FileTree, readFileTree } from "../testkit/file-tree.ts";
import { runGit } from "../testkit/git/run-git.ts";

/** Each block's attributes, by its name, as hcl2json gives them. */
export type Blocks = Map<string, Record<string, unknown>>;
export interface Declared extends Record<"variable" | "output" | "module", Blocks> {
  /** Their addresses. */
  resources: Set<string>;
}

const isConfiguration = (name: string): boolean => /^[^.].*\.(tf|tofu)(\.json)?$/.test(name);
const isOverride = (name: string): boolean => /(^|_)override\.(tf|tofu)(\.json)?$/.test(name);
const labelled = (blocks: unknown): [string, unknown][] => [blocks ?? []].flat().flatMap(Object.entries);
const foldersOf = (paths: string[]): string[] => [...new Set(paths.map((path) => posix.dirname(path)))];

/** A clone of one tag. Paths start at the module's folder, which is ".". */
export class Clone {
  /** Of the whole repository. */
  readonly root: string;
  readonly location: string;
  readonly files: FileTree;
  readonly #declared = new Map<string, Promise<Declared>>();

  static async of(gitDirectory: string, tag: string, root: string, directory = "."): Promise<Clone> {
    await runGit(["clone", "--quiet", "--shared", "--branch", tag, gitDirectory, root]);
    return new Clone(root, join(root, directory));
  }

  private constructor(root: string, location: string) {
    this.root = root;
    this.location = location;
    this.files = existsSync(location) ? readFileTree(location) : new Map();
  }

  /** The submodules and examples: at any depth, each folder that holds configuration and is not hidden. */
  innerFolders(): string[] {
    const paths = [...this.files.keys()].filter((path) => isConfiguration(basename(path)));
    return foldersOf(paths).filter((folder) => /^(modules|examples)(\/[^./][^/]*)*$/.test(folder));
  }

  hasConfiguration(folder: string): boolean {
    return readdirSync(join(this.location, folder)).some(isConfiguration);
  }

  /** A folder's configuration files, and those of `others` that it has. Each text is by its path in the folder. */
  code(folder: string, others: string[]): Map<string, string> {
    const at = (name: string): string => join(this.location, folder, name);
    const names = [...readdirSync(at(".")).filter(isConfiguration), ...others.filter((name) => existsSync(at(name)))];
    return new Map(names.map((name) => [name, readFileSync(at(name), "utf8")]));
  }

  /** Without `text` if it is not UTF-8. */
  readme(folder: string): { path: string; text?: string } | undefined {
    const name = readdirSync(join(this.location, folder)).find((entry) => /^readme\.(md|markdown)$/i.test(entry));
    if (!name) return undefined;
    const bytes = readFileSync(join(this.location, folder, name));
    return { path: join(folder, name), text: isUtf8(bytes) ? bytes.toString() : undefined };
  }

  declared(folder: string): Promise<Declared> {
    const declared = this.#declared.get(folder) ?? this.#parse(join(this.location, folder));
    this.#declared.set(folder, declared);
    return declared;
  }

  /** A folder that tofu can load without fetching anything else: the top one if that can be. */
  async selfContainedFolder(): Promise<string> {
    const others = foldersOf([...this.files.keys()]).filter((folder) => /^[\w./-]+$/.test(folder));
    for (const folder of [".", ...others]) if (await this.#callsOnlyLocally(folder)) return folder;
    throw new Error("Every folder calls a module from elsewhere, so tofu cannot install it on loopback alone.");
  }

  /** What docs/publishing/uploading.md says that an upload holds. Git judges the patterns in .terraformignore. */
  async uploadedFiles(): Promise<FileTree> {
    const listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.terraformignore"];
    const ignored = new Set((await runGit(["-C", this.location, ...listing])).toString().split("\0"));
    const isLeftOut = (path: string): boolean =>
      ignored.has(path) || /(^|\/)(\.terraform|\.terragrunt-cache|[^/]*\.tfstate(\.[^/]*)?)(\/|$)/.test(path);
    return new Map([...readFileTree(this.location, { followsLinks: true })].filter(([path]) => !isLeftOut(path)));
  }

  async #callsOnlyLocally(start: string): Promise<boolean> {
    const reached = new Set([start]);
    for (const folder of reached) {
      for (const { source } of (await this.declared(folder)).module.values()) {
        if (typeof source !== "string" || !/^\.\.?\/[^$%]*$/.test(source)) return false;
        const called = posix.join(folder, source, ".");
        const place = join(this.location, called);
        if (relative(this.root, place).split("/")[0] === ".." || !existsSync(place)) return false;
        reached.add(called);
      }
    }
    return true;
  }

  async #parse(location: string): Promise<Declared> {
    const declared = { variable: new Map(), output: new Map(), module: new Map() };
    const resources = new Set<string>();
    const all = readdirSync(location).filter(isConfiguration).sort();
    const names = all.filter((name) => !/\.tf(\.json)?$/.test(name) || !all.includes(name.replace(/\.tf\b/, ".tofu")));
    for (const name of names.sort((a, b) => Number(isOverride(a)) - Number(isOverride(b)))) {
      const text = readFileSync(join(location, name), "utf8");
      const file = name.endsWith(".json") ? JSON.parse(text) : await parse(name, text);
      for (const [mode, prefix] of Object.entries({ resource: "", data: "data.", ephemeral: "ephemeral." })) {
        for (const [type, named] of labelled(file[mode])) {
          for (const [label] of labelled(named)) resources.add(`${prefix}${type}.${label}`);
        }
      }
      for (const [type, blocks] of Object.entries(declared)) {
        for (const [label, bodies] of labelled(file[type])) {
          blocks.set(label, Object.assign({}, blocks.get(label), ...[bodies].flat()));
        }
      }
    }
    return { ...declared, resources };
  }
}
