import { quoted } from "../domain/errors.ts";
import { faultsOf, misdirectedCall } from "../domain/modules/module-loading.ts";
import { type ArchiveFormat, isPlainFolder } from "../domain/modules/module-location.ts";
import {
  entryFolders,
  folderOf,
  isAuxiliary,
  isConfiguration,
  isNeverPublished,
  pathIn,
} from "../domain/modules/module-paths.ts";
import type { FolderNode } from "../domain/modules/module-tree.ts";
import type { Refusal } from "../domain/refusal.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import { inTurns } from "../domain/turns.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { Ports } from "../ports/ports.ts";
import { type GitOrigin, readAsCloned, readPack } from "./git-archive.ts";
import { readModuleArchive, repackModule } from "./module-archive.ts";
import { narrowedTo } from "./module-extent.ts";
import { badArchive, type ModuleFiles, NoFaithfulCopy } from "./module-files.ts";

export type ModulePorts = Pick<Ports, "hasher" | "blobs">;

/** An upload's author is there to act on a refusal. A mirror gives what its upstream gives, whether it loads or not. */
export type ModuleRoute = "upload" | "crawl" | "mirror";

export interface OfferedArchive {
  archive: StagedBlob;
  /** Default: tar.gz. */
  format?: ArchiveFormat;
  /** The module's folder in the archive, or "". Unless uploaded, a leading `*` stands for the one top folder. */
  folder: string;
  route: ModuleRoute;
  /** For an archive that a code host made. */
  git?: GitOrigin;
  /** For a host that makes none: `archive` is the pack of this commit. */
  packOf?: Required<GitOrigin>;
  /** No copy will be kept, so none is made. */
  checksOnly?: boolean;
  /** `folder` is the top folder or a directory in it, and must have configuration. */
  isInMonorepo?: boolean;
  /** The copy has only what the module needs, since its readers may not be allowed the rest of the repository. */
  isNarrowed?: boolean;
  /** Clients may be calling a folder in `modules/` already, so it is enough that one of those loads. */
  isListed?: boolean;
}

/** Hold it with `await using`. */
export interface AdmittedModule extends AsyncDisposable {
  /** What clients may be served: the offered archive, or one that was packed in its place. */
  copy: StagedBlob;
  /** The module's folder in the copy. */
  folder: string;
  /** The id of the git tree that the copy was checked against. */
  tree?: string;
  /** For an upload: the same for the same files, whatever packed them and when. */
  contentHash?: string;
  steps: Step[];
}

/** Each may call all the others, so their number is bounded. */
const MOST_FOLDERS_TRIED = 100;

function faultsAt(files: ModuleFiles, path: string): Promise<(string | undefined)[]> {
  return inTurns(faultsOf(files, files.flat.folders.get(path) as FolderNode));
}

/** Refuses a module that neither client could load. If its root has no configuration, one in `modules/` must load. */
async function requireLoadable(files: ModuleFiles, root: string, mayHaveBrokenRoot = false): Promise<void> {
  const folders = files.folders.has(root) && !mayHaveBrokenRoot ? [root] : entryFolders(files.folders.keys(), root);
  let first: string | undefined;
  for (const path of folders.slice(0, MOST_FOLDERS_TRIED)) {
    const faults = await faultsAt(files, path);
    if (faults.includes(undefined)) return;
    first ??= faults[0];
  }
  if (first !== undefined && folders.length <= MOST_FOLDERS_TRIED)
    throw badArchive(`Clients cannot load the module. ${first}`);
}

function requirePlainFiles({ files, flat, lfsPointers }: ModuleFiles, root: string): void {
  const link = flat.leftOut.find((path) => !isAuxiliary(path, root));
  if (link !== undefined) {
    throw badArchive(
      `${quoted(link)} is a link that loops, is broken or leads out of the archive, or is a device. Pack its content instead.`,
    );
  }
  const state = [...files.keys()].find(isNeverPublished);
  if (state !== undefined) {
    throw badArchive(
      `${quoted(state)} is state or a working file, and may hold secrets. Leave it out, as \`publish module\` does.`,
    );
  }
  if (lfsPointers[0] !== undefined) {
    throw badArchive(
      `${quoted(lfsPointers[0])} is a Git LFS pointer, and not the file that it stands for. Run \`git lfs pull\` first, or leave it out.`,
    );
  }
}

/** The first thing that some user of an admitted module may stumble over. */
async function caveatOf(files: ModuleFiles, entries: string[], root: string): Promise<string | undefined> {
  for (const path of entries.slice(0, MOST_FOLDERS_TRIED)) {
    const problem = (await faultsAt(files, path)).find(Boolean) ?? files.folders.get(path)?.problems[0];
    if (problem) return problem;
  }
  return entries.includes(root) ? undefined : "The root is empty, so only those in modules/ can be called.";
}

/** The checks that only an upload gets, since no clone can take its place. */
async function checkUpload(files: ModuleFiles, root: string): Promise<Step[]> {
  requirePlainFiles(files, root);
  const entries = entryFolders(files.folders.keys(), root);
  if (entries.length === 0) {
    const [other] = [...files.folders.keys()].sort();
    const remedy =
      other === undefined
        ? "Check the folder, and .terraformignore."
        : `If it is in ${quoted(other)}, publish that folder.`;
    throw badArchive(
      `There is no .tf or .tofu file in ${root ? quoted(root) : "the top folder"}, so clients would get an empty module. ${remedy}`,
    );
  }
  const [[link], caveat] = [files.flat.leftOut, await caveatOf(files, entries, root)];
  return [
    link === undefined
      ? passed("archives", `${files.files.size} files, which unpack safely.`)
      : warning("archives", `${quoted(link)} is left out, as is any link that leads to no file of the module.`),
    caveat
      ? warning("configuration", caveat)
      : passed("configuration", "Every local module that it calls is included."),
  ];
}

function findFolder(paths: readonly string[], wanted: string): string {
  const [top = "", ...others] = new Set(paths.map((path) => path.split("/", 1)[0]));
  const refuse = (why: string): Refusal => new NoFaithfulCopy(`The archive ${why}. Tell the module's author.`);
  if (wanted.startsWith("*") && others.length > 0) throw refuse("has no single top folder");
  const folder = wanted.replace(/^\*/, () => top);
  if (isPlainFolder(folder) && paths.some((path) => folder === "" || path.startsWith(`${folder}/`))) return folder;
  throw refuse(`has no files${folder && ` in ${quoted(folder)}`}`);
}

/** A tag may be older than its module's directory. A monorepo's root has a `modules/` too, but is no module. */
function requireDirectory(files: ModuleFiles, directory: string): void {
  if (directory ? entryFolders(files.folders.keys(), directory).length > 0 : files.folders.has("")) return;
  throw badArchive(
    `Its commit has no .tf or .tofu file in ${directory ? quoted(directory) : "the root"}. If the module is elsewhere, add it again with that --directory.`,
  );
}

function submoduleProblem({ flat }: ModuleFiles): string | undefined {
  const [path] = [...flat.folders].find(([, { isSubmodule }]) => isSubmodule) ?? [];
  return path && `${quoted(path)} is a git submodule, whose files only a clone has.`;
}

function admitted(
  archive: StagedBlob,
  repacked: StagedBlob | undefined,
  facts: Omit<AdmittedModule, "copy" | typeof Symbol.asyncDispose>,
): AdmittedModule {
  return { ...facts, copy: repacked ?? archive, [Symbol.asyncDispose]: async () => repacked?.[Symbol.asyncDispose]() };
}

/**
 * The one gate for a module's archive, whether crawled, uploaded or mirrored. Throws a `Refusal` if it fails: of those,
 * `NoFaithfulCopy` and the code `too-large` say nothing against a clone.
 */
export async function admitModule(ports: ModulePorts, offered: OfferedArchive): Promise<AdmittedModule> {
  const { archive, route, packOf, git = packOf } = offered;
  if (offered.format === "zip") {
    const { hashZipEntries } = await import("./zip-entries.ts");
    const files = await hashZipEntries(archive, "The module's archive", ports.hasher);
    return admitted(archive, undefined, { folder: findFolder([...files.keys()], offered.folder), steps: [] });
  }
  const isUpload = route === "upload";
  await using cloned = packOf
    ? await readPack(ports, archive, packOf)
    : git && (await readAsCloned(ports, archive, git));
  const files =
    cloned?.files ?? (await readModuleArchive(archive, ports.hasher, isUpload ? undefined : { limits: "fetched" }));
  const top = cloned?.top ?? "";
  if (offered.isInMonorepo) requireDirectory(files, offered.folder.slice(2));
  const paths = [...files.files.keys()].map((path) => pathIn(top, path));
  const folder = isUpload ? offered.folder : findFolder(paths, offered.folder);
  const root = top === "" ? folder : folder.slice(top.length + 1);

  const steps = isUpload ? await checkUpload(files, root) : [];
  // Without a broken link, the copy of a module might load where its clone does not.
  const losesLink = git && files.flat.leftOut.some((path) => folderOf(path) === root && isConfiguration(path));
  if (route !== "mirror" || losesLink) await requireLoadable(files, root, offered.isListed && !losesLink);
  const copied = offered.isNarrowed ? await narrowedTo(files, root) : files;
  const unfaithful =
    submoduleProblem(copied) ??
    cloned?.unfaithful ??
    (await inTurns(misdirectedCall(files, entryFolders(files.folders.keys(), root))));
  // No clone can take the place of an upstream's own archive, so clients get it as they would from there.
  if (unfaithful && route === "mirror" && !git) return admitted(archive, undefined, { folder, steps });
  if (unfaithful) throw new NoFaithfulCopy(unfaithful);

  const contentHash = isUpload ? ports.hasher.sha256(JSON.stringify([folder, [...files.files]])) : undefined;
  const differs = offered.isNarrowed || cloned?.isCheckout || files.links.length > 0 || files.hasBadModes;
  const repacked = differs && !offered.checksOnly ? await repackModule(copied, ports.blobs, top) : undefined;
  return admitted(archive, repacked, { folder, tree: cloned?.tree, contentHash, steps });
}
