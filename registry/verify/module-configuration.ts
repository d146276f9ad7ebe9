import { LRUCache } from "lru-cache";
import { bytesOf } from "../domain/bytes.ts";
import { quoted } from "../domain/errors.ts";
import { describeBytes, MIB } from "../domain/limits.ts";
import { groupBy } from "../domain/lists.ts";
import { type Needs, needsOfFolder, readNeeds, unreadable } from "../domain/modules/module-needs.ts";
import { folderOf, isConfiguration } from "../domain/modules/module-paths.ts";
import type { FileNode, FlatTree, ModuleTree } from "../domain/modules/module-tree.ts";
import { UPLOAD_LIMITS } from "../domain/publication.ts";
import { inTurns, pauseAfter } from "../domain/turns.ts";
import type { Hasher } from "../ports/runtime.ts";
import type { ModuleEntries, ModuleFiles } from "./module-files.ts";

/** Most files are the same from one tag to the next. */
const parsed = new LRUCache<string, Needs>({
  maxSize: 4 * MIB,
  sizeCalculation: (needs, key) => 300 + key.length + JSON.stringify(needs).length,
});

const syntaxOf = (path: string): string => (path.endsWith(".json") ? "json" : "native");
const keyOf = ({ position }: FileNode, path: string): string => `${position} ${syntaxOf(path)}`;

/** Parses a package's configuration, up to our limits. What is past them is taken to be in order. */
export class ConfigurationReader {
  readonly #needs = new Map<string, Needs>();
  #bytesLeft: number = UPLOAD_LIMITS.configurationBytes;

  /** `onLimit` may throw. */
  constructor(
    private readonly hasher: Hasher,
    private readonly onLimit: (message: string) => void,
  ) {}

  hasRoomFor(path: string, size: number): boolean {
    const { configurationFileBytes, configurationBytes } = UPLOAD_LIMITS;
    if (size > configurationFileBytes)
      this.onLimit(`${quoted(path)} is over the limit of ${describeBytes(configurationFileBytes)}.`);
    else if (size > this.#bytesLeft) this.onLimit(`The configuration is over ${describeBytes(configurationBytes)}.`);
    else {
      this.#bytesLeft -= size;
      return true;
    }
    return false;
  }

  /** `path` is the name under which clients load the file. */
  async read(file: FileNode, path: string, content: Uint8Array): Promise<void> {
    const key = `${this.hasher.sha256(content)} ${path}`;
    const needs = parsed.get(key) ?? (await inTurns(readNeeds(path, content)));
    if (!parsed.has(key)) parsed.set(key, needs);
    this.#needs.set(keyOf(file, path), needs);
  }

  /** A link may give a configuration file's name to a file that has none, which then takes a second pass. */
  async #readLinked(links: readonly (readonly [string, FileNode])[], entries: ModuleEntries): Promise<void> {
    const unread = links.filter(([path, file]) => !this.#needs.has(keyOf(file, path)));
    const byPosition = groupBy(unread, ([, { position }]) => position);
    let position = 0;
    for await (const { open } of unread.length > 0 ? entries() : []) {
      let content: Uint8Array | undefined;
      for (const [path, file] of byPosition.get(position++) ?? []) {
        content ??= await bytesOf(open());
        if (!this.#needs.has(keyOf(file, path))) await this.read(file, path, content);
      }
    }
  }

  async byFolder(
    tree: ModuleTree,
    flat: FlatTree,
    entries: ModuleEntries,
  ): Promise<Pick<ModuleFiles, "configuration" | "folders">> {
    const named = [...new Set(flat.folders.values())].flatMap(({ children }) =>
      [...children.values()].filter(({ kind, path }) => kind !== "folder" && isConfiguration(path)),
    );
    const links = named.flatMap((node) => {
      const file = tree.follow(node);
      return node.kind === "link" && file?.kind === "file" && this.hasRoomFor(node.path, file.size)
        ? [[node.path, file] as const]
        : [];
    });
    await this.#readLinked(links, entries);
    const isRead = new Set(links.map(([path]) => path));

    const configuration: ModuleFiles["configuration"] = new Map();
    for (const node of named) {
      const [{ path }, file] = [node, tree.follow(node)];
      let needs =
        file?.kind === "file" && (node === file || isRead.has(path)) ? this.#needs.get(keyOf(file, path)) : undefined;
      if (!file || (file.kind === "folder" && !file.isSubmodule)) {
        needs = unreadable(
          `${quoted(path)} is a link that leads to no file of the module. Mend it, or remove it.`,
          true,
        );
      }
      const folder = tree.addFolder(folderOf(path));
      const files = configuration.get(folder) ?? new Map<string, Needs>();
      configuration.set(folder, files.set(path, needs ?? unreadable(`${path} was not read.`, false)));
      await pauseAfter(5);
    }
    const joined = new Map([...configuration].map(([folder, files]) => [folder, needsOfFolder(files)]));
    const folders = new Map<string, Needs>();
    for (const [path, folder] of flat.folders) if (joined.has(folder)) folders.set(path, joined.get(folder) as Needs);
    return { configuration, folders };
  }
}
