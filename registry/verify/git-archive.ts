import { byteString, bytesOf, limitedTo, streamFrom } from "../domain/bytes.ts";
import { quoted } from "../domain/errors.ts";
import { OBJECT_ID } from "../domain/git/objects.ts";
import { DamagedPack, firstTreeIn, objectsInPack, PACK_START_BYTES, Pack } from "../domain/git/pack.ts";
import { type GitRemote, packIn, shallowFetch, startOfPack } from "../domain/git/protocol.ts";
import { LIMITS } from "../domain/limits.ts";
import { fileNameOf } from "../domain/modules/module-paths.ts";
import type { Refusal } from "../domain/refusal.ts";
import { inTurns } from "../domain/turns.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { Hasher } from "../ports/runtime.ts";
import type { ModulePorts } from "./admit-module.ts";
import { Checkout } from "./git-checkout.ts";
import { type Archive, DamagedArchive, entriesOfArchive, readModuleArchive } from "./module-archive.ts";
import type { ModuleEntry, ModuleFiles, Reading } from "./module-files.ts";
import { badArchive, NoFaithfulCopy, plainPath, readModuleFiles } from "./module-files.ts";

/** The repository that a host made an archive from. */
export interface GitOrigin {
  remote: GitRemote;
  /** Without it, the archive names its commit itself, and is trusted if it names none or its host has no git. */
  commit?: string;
}

/** The files of a clone. Paths are from the archive's one top folder. */
export interface ClonedFiles extends AsyncDisposable {
  files: ModuleFiles;
  top: string;
  /** The id of the commit's tree, if git could be asked. */
  tree?: string;
  /** Whether they came from git, since the archive has others. */
  isCheckout?: boolean;
  /** Why no archive can hold them all, submodules aside. */
  unfaithful?: string;
}

/** The top folder where no archive names one. It stays the same through a rename, and so do the bytes of a copy. */
const TOP = "module";
const READING: Reading = { limits: "fetched", hash: "git" };

interface HostArchive {
  files: ModuleFiles;
  top: string;
  commit?: string;
}

async function readHostArchive(archive: Archive, hasher: Hasher): Promise<HostArchive> {
  let [top, commit]: (string | undefined)[] = [];
  async function* unwrapped(): AsyncGenerator<ModuleEntry> {
    for await (const entry of entriesOfArchive(archive, READING, hasher.gunzip)) {
      const path = plainPath(entry.name);
      const [first = ""] = path.split("/", 1);
      const name = path.slice(first.length + 1);
      top ??= first;
      commit ??= entry.pax?.comment?.match(OBJECT_ID)?.[0];
      if (first !== top || (name === "" && entry.type !== "directory")) {
        throw new NoFaithfulCopy("The archive has no single top folder. Tell the module's author.");
      }
      yield { ...entry, name };
    }
  }
  const files = await readModuleArchive(archive, hasher, READING, unwrapped);
  return { files, top: top ?? TOP, commit };
}

/** Whether the archive itself shows that a clone may have other files. */
async function showsDifferences({ lfsPointers, entries }: ModuleFiles): Promise<boolean> {
  for await (const { name, size, open } of entries()) {
    if (name === ".gitmodules") return true;
    if (fileNameOf(name) !== ".gitattributes") continue;
    if (size > LIMITS.gitAttributesBytes || /export-(ignore|subst)/.test(byteString(await bytesOf(open()))))
      return true;
  }
  return lfsPointers.length > 0;
}

/** Clients run `git submodule update`, which fails for a submodule that has no URL. */
function requireNamedSubmodules({ submodules, gitmodules }: Checkout): void {
  const orphan = submodules.find((path) => !gitmodules.includes(path));
  if (orphan === undefined) return;
  throw badArchive(
    `${quoted(orphan)} is a submodule that .gitmodules does not name, so clones fail. Remove it with: git rm --cached`,
  );
}

async function checkOut(
  { hasher, blobs }: ModulePorts,
  staged: StagedBlob,
  { remote, commit }: Required<GitOrigin>,
  top: string,
): Promise<ClonedFiles> {
  try {
    const pack = await Pack.open(staged, hasher, LIMITS.unpackedBytes, commit);
    const checkout = new Checkout(pack, remote, blobs);
    const files = await readModuleFiles(() => checkout.entries(), hasher, { limits: "fetched" });
    requireNamedSubmodules(checkout);
    const { unfaithful } = checkout;
    const tree = await pack.rootTree();
    return {
      files,
      top,
      tree,
      isCheckout: true,
      unfaithful,
      [Symbol.asyncDispose]: () => staged[Symbol.asyncDispose](),
    };
  } catch (error) {
    await staged[Symbol.asyncDispose]();
    if (!(error instanceof DamagedPack)) throw error;
    throw new DamagedArchive("bad-archive", `Git sent a damaged pack: ${error.message}.`);
  }
}

/** Downloads a commit without its history. Undefined if git turns the request away. */
export function fetchPack(
  { blobs }: ModulePorts,
  { remote, commit }: Required<GitOrigin>,
): Promise<StagedBlob | undefined> {
  return remote.post(shallowFetch(commit), (answer) =>
    blobs.stage(streamFrom(packIn(answer)).pipeThrough(limitedTo(LIMITS.archiveBytes, "Its commit"))),
  );
}

/** The files of a clone, from the pack of its commit. The pack is disposed of with them. */
export function readPack(ports: ModulePorts, pack: StagedBlob, origin: Required<GitOrigin>): Promise<ClonedFiles> {
  return checkOut(ports, pack, origin, TOP);
}

/**
 * A host's archive lacks what is marked `export-ignore`, and that may be the marks themselves. So its files are
 * compared with the commit's tree by their id, and the commit is downloaded from git only if they differ.
 */
export async function readAsCloned(ports: ModulePorts, archive: Archive, origin: GitOrigin): Promise<ClonedFiles> {
  const { files, top, commit: named } = await readHostArchive(archive, ports.hasher);
  const { remote, commit = named } = origin;
  const asArchived = { files, top, [Symbol.asyncDispose]: async (): Promise<void> => undefined };
  if (commit !== undefined) {
    const first = shallowFetch(commit, { withoutFiles: remote.hasFilters });
    const start = await remote.post(first, (answer) => startOfPack(answer, PACK_START_BYTES));
    const tree = (start && firstTreeIn(start)) ?? (await remote.treeOf?.(commit));
    const isSame = files.lfsPointers.length === 0 && tree === (await inTurns(files.tree.gitId(ports.hasher)));
    if (isSame) return { ...asArchived, tree };
    const pack = start && objectsInPack(start) && (await fetchPack(ports, { remote, commit }));
    if (pack) return checkOut(ports, pack, { remote, commit }, top);
    if (tree !== undefined || origin.commit !== undefined) throw gitIsSilent();
  }
  if (await showsDifferences(files)) throw gitIsSilent();
  return asArchived;
}

function gitIsSilent(): Refusal {
  return new GitUnavailable("Its host's archive may differ from a clone, and git does not give out its commit.");
}

/** Nothing is known of the version, and git may answer another time. */
export class GitUnavailable extends NoFaithfulCopy {}
