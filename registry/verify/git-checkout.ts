import { sumBy } from "es-toolkit";
import { byteString, limitedTo, streamOf } from "../domain/bytes.ts";
import { quoted } from "../domain/errors.ts";
import { type AttributeFile, attributesOf, comparisonsPerByte, readAttributeFile } from "../domain/git/attributes.ts";
import { checkedOut } from "../domain/git/conversions.ts";
import { downloadLfsObject, type LfsPointer, lfsPointerIn } from "../domain/git/lfs.ts";
import { entriesOfTree, MODES } from "../domain/git/objects.ts";
import type { Pack } from "../domain/git/pack.ts";
import type { GitRemote } from "../domain/git/protocol.ts";
import { describeBytes, KIB, LIMITS } from "../domain/limits.ts";
import { pathIn } from "../domain/modules/module-paths.ts";
import { Refusal } from "../domain/refusal.ts";
import { modeOf } from "../domain/tar.ts";
import { inTurns } from "../domain/turns.ts";
import type { Blobs } from "../ports/blobs.ts";
import { badArchive, type ModuleEntry, NoFaithfulCopy } from "./module-files.ts";

const nameDecoder = new TextDecoder("utf-8", { ignoreBOM: true });
const FILE_TYPE = 0o170000;
/** Enough for 200 rules and 20,000 files. */
const MOST_COMPARISONS = 3e9;
/** Reading a byte of `.gitattributes` takes as long as this many comparisons. */
const READING_COST = 100;

const sizeOf = (files: readonly AttributeFile[]): number => sumBy(files, ({ size }) => size);

interface Place {
  path: string;
  /** The same, with one character for each byte. */
  segments: string[];
  /** The nearest first. */
  attributeFiles: AttributeFile[];
}

/** The entries that a clone of a pack's commit has, whatever its attributes keep out of an archive. */
export class Checkout {
  /** Those that the last pass has met. */
  submodules: string[] = [];
  /** The text of `.gitmodules`. */
  gitmodules = "";
  /** The first file whose content in a clone we cannot give, with the reason. */
  unfaithful?: string;
  #lfs = { files: 0, bytes: 0 };
  #treeBytes = 0;
  #comparisons = 0;

  constructor(
    private readonly pack: Pack,
    private readonly remote: GitRemote,
    private readonly blobs: Blobs,
  ) {}

  async *entries(): AsyncGenerator<ModuleEntry> {
    [this.submodules, this.#lfs, this.#treeBytes, this.#comparisons] = [[], { files: 0, bytes: 0 }, 0, 0];
    yield* this.#entriesOf(await this.pack.rootTree(), { path: "", segments: [], attributeFiles: [] });
  }

  #countComparisons(comparisons: number): void {
    this.#comparisons += comparisons;
    if (this.#comparisons > MOST_COMPARISONS)
      throw new Refusal("too-large", "Its .gitattributes have too many rules for so many files.");
  }

  async #attributeFilesOf(tree: Uint8Array, { path, segments, attributeFiles }: Place): Promise<AttributeFile[]> {
    for (const { name, mode, id } of entriesOfTree(tree, this.pack.idBytes)) {
      if ((mode & FILE_TYPE) !== (MODES.file & FILE_TYPE) || nameDecoder.decode(name) !== ".gitattributes") continue;
      const content = await this.pack.content(id);
      if (content.length + sizeOf(attributeFiles) > LIMITS.gitAttributesBytes) {
        const limit = describeBytes(LIMITS.gitAttributesBytes);
        const file = quoted(pathIn(path, ".gitattributes"));
        throw new Refusal("too-large", `${file}, with those above it, is over the limit of ${limit}.`);
      }
      this.#countComparisons(content.length * READING_COST);
      return [await inTurns(readAttributeFile(content, segments.length)), ...attributeFiles];
    }
    return attributeFiles;
  }

  async *#entriesOf(treeId: string, folder: Place): AsyncGenerator<ModuleEntry> {
    const tree = await this.pack.content(treeId);
    // A folder's tree stays in memory while the folders in it are read.
    this.#treeBytes += tree.length;
    if (this.#treeBytes > LIMITS.gitTreesBytes)
      throw new Refusal("too-large", `Its folders list over ${describeBytes(LIMITS.gitTreesBytes)} of names.`);
    const attributeFiles = await this.#attributeFilesOf(tree, folder);
    for (const { name, mode, id } of entriesOfTree(tree, this.pack.idBytes)) {
      const text = nameDecoder.decode(name);
      const path = pathIn(folder.path, text);
      if (/^(\.git|\.\.?|)$|\//i.test(text)) throw badArchive(`Git refuses to check out ${quoted(path)}. Remove it.`);
      const place = { path, segments: [...folder.segments, byteString(name.subarray(0, KIB))], attributeFiles };
      const empty = { name: path, size: 0, mode: 0o755, open: () => streamOf(new Uint8Array()) };
      if (mode === MODES.folder) {
        yield { ...empty, type: "directory" };
        yield* this.#entriesOf(id, place);
      } else if (mode === MODES.submodule) {
        this.submodules.push(path);
        yield { ...empty, type: "submodule" };
      } else if (mode === MODES.link) {
        yield { ...empty, type: "symlink", linkname: nameDecoder.decode(await this.pack.content(id)) };
      } else
        yield { name: path, type: "file", mode: modeOf((mode & 0o100) !== 0), ...(await this.#contentOf(id, place)) };
    }
  }

  async #contentOf(id: string, { path, segments, attributeFiles }: Place): Promise<Pick<ModuleEntry, "size" | "open">> {
    const blob = await this.pack.content(id);
    if (path === ".gitmodules") this.gitmodules = nameDecoder.decode(blob);
    this.#countComparisons(sizeOf(attributeFiles) * comparisonsPerByte(segments));
    const attributes = await inTurns(attributesOf(segments, attributeFiles));
    const pointer = attributes.get("filter") === "lfs" && lfsPointerIn(blob);
    if (pointer) {
      this.#lfs.bytes += pointer.size;
      if (++this.#lfs.files > LIMITS.lfsFiles || this.#lfs.bytes > LIMITS.lfsBytes) {
        this.unfaithful ??= `It has over ${LIMITS.lfsFiles} files or ${describeBytes(LIMITS.lfsBytes)} in Git LFS.`;
      }
      return { size: pointer.size, open: () => this.#lfsObject(path, pointer) };
    }
    const converted = await inTurns(checkedOut(blob, id, attributes));
    if (typeof converted === "string")
      this.unfaithful ??= `Only git can apply the attribute ${converted} to ${quoted(path)}.`;
    const content = typeof converted === "string" ? blob : converted;
    return { size: content.length, open: () => streamOf(content) };
  }

  async *#lfsObject(path: string, pointer: LfsPointer): AsyncGenerator<Uint8Array> {
    await using staged = await downloadLfsObject(this.remote, pointer, (content) =>
      this.blobs.stage(content.pipeThrough(limitedTo(pointer.size, quoted(path)))),
    );
    if (staged?.sha256 !== pointer.oid || staged.size !== pointer.size) {
      throw new NoFaithfulCopy(
        `${quoted(path)} is in Git LFS, which does not give it out. Push it, or commit it without LFS.`,
      );
    }
    yield* await staged.stream();
  }
}
