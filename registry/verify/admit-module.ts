import { quoted } from "../domain/errors.ts";
import { isPlainFolder } from "../domain/modules/module-location.ts";
import {
  entryFolders,
  folderOf,
  isLocalSource,
  isNeverPublished,
  resolveWithin,
} from "../domain/modules/module-paths.ts";
import type { Refusal } from "../domain/refusal.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { Hasher } from "../ports/runtime.ts";
import { badArchive, type ModuleArchive, readModuleArchive } from "./module-archive.ts";

export interface OfferedArchive {
  /** A zip is read at random, so it must be staged. */
  content: { tar: ReadableStream<Uint8Array> } | { zip: StagedBlob };
  /** The module's folder in the archive, or "". Unless uploaded, a leading `*` stands for the one top folder. */
  folder: string;
  isUpload?: boolean;
}

export interface AdmittedModule {
  folder: string;
  /** The paths for which clients would get something else from the archive than from a clone. */
  differences: string[];
  /** For an upload: the same for the same files, whatever packed them and when. */
  contentHash?: string;
  steps: Step[];
}

function requirePlainFiles({ files, links }: ModuleArchive): void {
  if (links[0] !== undefined) {
    throw badArchive(
      `${quoted(links[0])} is a link or device, which clients unpack as an empty file. Pack its content instead.`,
    );
  }
  const seen = new Set<string>();
  for (const path of files.keys()) {
    if (isNeverPublished(path)) {
      throw badArchive(
        `${quoted(path)} is state or a working file, and may hold secrets. Leave it out, as \`publish module\` does.`,
      );
    }
    for (let folder = folderOf(path); folder !== "" && !seen.has(folder); folder = folderOf(folder)) {
      if (files.has(folder)) throw badArchive(`${quoted(folder)} is both a file and a folder. Pack the archive again.`);
      seen.add(folder);
    }
  }
}

/** Follows local calls as `init` would. Returns the files on the way that could not be read. */
function requireLocalCalls({ folders }: ModuleArchive, entries: string[]): string[] {
  const reached = new Set(entries);
  for (const folder of reached) {
    for (const { name, source = "", isComputed } of folders.get(folder)?.calls ?? []) {
      if (isComputed || !isLocalSource(source)) continue;
      const target = resolveWithin(folder, source);
      if (target === undefined || !folders.has(target)) {
        throw badArchive(
          `The module ${quoted(name)} in ${quoted(folder || ".")} comes from ${quoted(source)}, which is not in the archive. Include it, or call it by its registry address.`,
        );
      }
      reached.add(target);
    }
  }
  return [...reached].flatMap((folder) => folders.get(folder)?.problems ?? []);
}

/** The checks that only an upload gets: its author is there to act on them, and no clone can take its place. */
function checkUpload(archive: ModuleArchive, root: string): Step[] {
  requirePlainFiles(archive);
  const entries = entryFolders(archive.folders.keys(), root);
  if (entries.length === 0) {
    const [other] = [...archive.folders.keys()].sort();
    const remedy =
      other === undefined
        ? "Check the folder, and .terraformignore."
        : `If it is in ${quoted(other)}, publish that folder.`;
    throw badArchive(
      `There is no .tf or .tofu file in ${root ? quoted(root) : "the top folder"}, so clients would get an empty module. ${remedy}`,
    );
  }
  const [problem] = requireLocalCalls(archive, entries);
  const caveat =
    problem ?? (entries.includes(root) ? undefined : "The root is empty, so only those in modules/ can be called.");
  return [
    passed("archives", `${archive.files.size} files, which unpack safely.`),
    caveat
      ? warning("configuration", caveat)
      : passed("configuration", "Every local module that it calls is included."),
  ];
}

function findFolder(paths: readonly string[], wanted: string): string {
  const [top = "", ...others] = new Set(paths.map((path) => path.split("/", 1)[0]));
  const refuse = (why: string): Refusal => badArchive(`The archive ${why}. Tell the module's author.`);
  if (wanted.startsWith("*") && others.length > 0) throw refuse("has no single top folder");
  const folder = wanted.replace(/^\*/, () => top);
  if (isPlainFolder(folder) && paths.some((path) => folder === "" || path.startsWith(`${folder}/`))) return folder;
  throw refuse(`has no files${folder && ` in ${quoted(folder)}`}`);
}

/** The one gate for a module's archive, whether crawled, uploaded or mirrored. Throws a `Refusal` if it fails. */
export async function admitModule(
  hasher: Hasher,
  { content, folder, isUpload }: OfferedArchive,
): Promise<AdmittedModule> {
  if ("zip" in content) {
    const { hashZipEntries } = await import("./zip-entries.ts");
    const files = await hashZipEntries(content.zip, "The module's archive", hasher);
    return { folder: findFolder([...files.keys()], folder), differences: [], steps: [] };
  }
  const archive = await readModuleArchive(content.tar, hasher, isUpload ? "content" : "names");
  const { files, links, gitExclusions } = archive;
  const differences = [...links, ...gitExclusions];
  if (!isUpload) return { folder: findFolder([...files.keys(), ...links], folder), differences, steps: [] };
  const contentHash = hasher.sha256(JSON.stringify([folder, [...files].sort(([a], [b]) => (a < b ? -1 : 1))]));
  return { folder, differences, contentHash, steps: checkUpload(archive, folder) };
}
