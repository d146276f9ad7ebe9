import { bytesOf } from "../domain/bytes.ts";
import { quoted } from "../domain/errors.ts";
import { LONGEST_POINTER, lfsPointerIn } from "../domain/git/lfs.ts";
import { startObject } from "../domain/git/objects.ts";
import { describeBytes, LIMITS } from "../domain/limits.ts";
import type { LoadedPackage } from "../domain/modules/module-loading.ts";
import type { Needs } from "../domain/modules/module-needs.ts";
import { isConfiguration } from "../domain/modules/module-paths.ts";
import { type FileNode, type LinkNode, ModuleTree, requireShortName } from "../domain/modules/module-tree.ts";
import { UPLOAD_LIMITS } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { inTurns, pauseAfter } from "../domain/turns.ts";
import type { Hasher } from "../ports/runtime.ts";
import { ConfigurationReader } from "./module-configuration.ts";

export interface ModuleEntry {
  name: string;
  /** As in a tar, or `submodule`. */
  type?: string;
  size: number;
  mode?: number;
  linkname?: string;
  /** May be called once, until the next entry is asked for. */
  open(): AsyncIterable<Uint8Array>;
}

/** Gives the same entries each time. */
export type ModuleEntries = () => AsyncIterable<ModuleEntry>;

/** A package's entries as they were read. Whatever is by path has links replaced by what they lead to. */
export interface ModuleFiles extends LoadedPackage {
  entries: ModuleEntries;
  /** In order: each file's hash, and whether it is executable. */
  files: Map<string, string>;
  /** The folders that hold configuration. */
  folders: Map<string, Needs>;
  /** Symbolic links, hard links and devices. tofu and terraform unpack each as an empty file. */
  links: string[];
  /** Whether something has a mode with which clients could not read or replace it. */
  hasBadModes: boolean;
  lfsPointers: string[];
}

export interface Reading {
  /** What we pack or take in has narrower limits than what a code host or another registry made. */
  limits: "upload" | "fetched";
  /** `git` gives each file the id of its blob. Without this, only configuration is opened. */
  hash?: "sha256" | "git";
}

interface ReadLimits {
  files: number;
  entries: number;
  bytes: number;
  remedy: string;
}

const READ_LIMITS: Record<Reading["limits"], ReadLimits> = {
  upload: {
    files: UPLOAD_LIMITS.moduleFiles,
    entries: 2 * UPLOAD_LIMITS.moduleFiles,
    bytes: UPLOAD_LIMITS.moduleUnpackedBytes,
    remedy: "Leave files out with .terraformignore, or split the module.",
  },
  fetched: {
    files: LIMITS.archiveEntries,
    entries: LIMITS.archiveEntries,
    bytes: LIMITS.unpackedBytes,
    remedy: "Make the module smaller.",
  },
};

export const limitsOf = ({ limits }: Reading): ReadLimits => READ_LIMITS[limits];

export const badArchive = (message: string): Refusal => new Refusal("bad-archive", message);

/** Clients may be able to clone the version, but no archive of ours would give them the same files. */
export class NoFaithfulCopy extends Refusal {
  constructor(message: string) {
    super("bad-archive", message);
  }
}

function tooLarge(reading: Reading, message: string): Refusal {
  return new Refusal("too-large", `${message} ${limitsOf(reading).remedy}`);
}

/** Counts entries, and throws at the first that is over a limit. */
function tally(reading: Reading): (path: string, size: number | undefined) => void {
  const limits = limitsOf(reading);
  const left = { ...limits };
  return (path, size) => {
    if (path.length > UPLOAD_LIMITS.pathLength) {
      requireShortName(path);
      throw tooLarge(reading, `The path ${quoted(path)} is too long.`);
    }
    left.bytes -= size ?? 0;
    if (left.bytes < 0) throw tooLarge(reading, `The archive unpacks to over ${describeBytes(limits.bytes)}.`);
    if (--left.entries < 0 || (size !== undefined && --left.files < 0)) {
      throw tooLarge(reading, `The archive has over ${limits.files} files.`);
    }
  };
}

export function plainPath(name: string): string {
  if (!/(^|\/)\.?(\/|$)/.test(name)) return name;
  return name
    .split("/")
    .filter((segment) => segment !== "" && segment !== ".")
    .join("/");
}

/** Clients refuse `..`. The other forms unpack differently on Windows, so what we pack or take in may not have them. */
function pathOf(name: string, { limits }: Reading): string {
  if (/(^|[/\\])\.\.([/\\]|$)/.test(name) || (limits === "upload" && /^(\/|[a-z]:)|[\\\p{Cc}]/iu.test(name))) {
    const remedy = "Use plain, relative paths.";
    throw new NoFaithfulCopy(
      `The archive holds the path ${quoted(name)}, which may unpack outside its folder. ${remedy}`,
    );
  }
  return plainPath(name);
}

function linkOf(path: string, { type, linkname = "" }: ModuleEntry): LinkNode {
  if ((type !== "symlink" && type !== "link") || linkname.length > UPLOAD_LIMITS.pathLength)
    return { kind: "link", path };
  // A hard link names its target from the archive's top.
  const top = type === "link" ? "../".repeat(path.split("/").length - 1) : "";
  return { kind: "link", path, target: top + linkname };
}

/** Reads entries to their end, in constant memory. Refuses what is too large, or could not be unpacked. */
export async function readModuleFiles(entries: ModuleEntries, hasher: Hasher, reading: Reading): Promise<ModuleFiles> {
  const [tree, count] = [new ModuleTree(), tally(reading)];
  const configuration = new ConfigurationReader(hasher, (message) => {
    if (reading.limits === "upload") throw tooLarge(reading, message);
  });
  const found = { links: [] as string[], lfsPointers: [] as string[], hasBadModes: false };

  async function readFile(path: string, position: number, { size, mode = 0, open }: ModuleEntry): Promise<FileNode> {
    const file: FileNode = { kind: "file", path, position, size, isExecutable: (mode & 0o100) !== 0, hash: "" };
    const hash = reading.hash && (reading.hash === "git" ? startObject(hasher, "blob", size) : hasher.startSha256());
    const isParsed = isConfiguration(path) && configuration.hasRoomFor(path, size);
    if (isParsed || (hash && size <= LONGEST_POINTER)) {
      const content = await bytesOf(open());
      hash?.update(content);
      if (lfsPointerIn(content)) found.lfsPointers.push(path);
      if (isParsed) await configuration.read(file, path, content);
    } else if (hash) {
      for await (const chunk of open()) {
        hash.update(chunk);
        await pauseAfter(chunk.length / 100);
      }
    }
    file.hash = hash?.hex() ?? "";
    return file;
  }

  let position = 0;
  for await (const entry of entries()) {
    const { name, type, size, mode = 0 } = entry;
    count(name, type === "file" ? size : undefined);
    const path = pathOf(name, reading);
    if (type === "directory" || type === "submodule") {
      tree.addFolder(path).isSubmodule = type === "submodule";
      found.hasBadModes ||= (mode & 0o700) !== 0o700;
    } else {
      if (type === "file") found.hasBadModes ||= (mode & 0o400) === 0;
      else found.links.push(path);
      const isRepeated = tree.add(type === "file" ? await readFile(path, position, entry) : linkOf(path, entry));
      if (isRepeated && reading.limits === "upload")
        throw badArchive(`The archive holds ${quoted(path)} twice. Pack it again.`);
    }
    if (tree.folderCount > limitsOf(reading).entries) {
      throw tooLarge(reading, `The archive has over ${limitsOf(reading).entries} folders.`);
    }
    position++;
    await pauseAfter(100 + size / 100);
  }

  const countCopy = tally(reading);
  const flat = await inTurns(
    tree.flatten((path, node) => countCopy(path, node.kind === "file" ? node.size : undefined)),
  );
  const files = new Map<string, string>();
  for (const [path, { hash, isExecutable }] of [...flat.files].sort(([a], [b]) => (a < b ? -1 : 1)))
    files.set(path, `${hash} ${isExecutable ? "x" : "-"}`);
  return { ...found, ...(await configuration.byFolder(tree, flat, entries)), entries, tree, flat, files };
}
