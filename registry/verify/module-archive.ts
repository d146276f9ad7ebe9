import { byteString, readAll } from "../domain/bytes.ts";
import { messageOf, quoted, RegistryError } from "../domain/errors.ts";
import { describeBytes, LIMITS } from "../domain/limits.ts";
import { type Needs, needsOfFolder, readNeeds } from "../domain/modules/module-needs.ts";
import { fileNameOf, folderOf, isConfiguration, resolveWithin } from "../domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { type TarEntry, tarGzEntries } from "../domain/tar.ts";
import { inTurns } from "../domain/turns.ts";
import type { Hasher } from "../ports/runtime.ts";

export interface ModuleArchive {
  /** By path: the file's SHA-256 and whether it is executable, or "" if its content was not read. */
  files: Map<string, string>;
  /** The folders that hold configuration, if their content was read. */
  folders: Map<string, Needs>;
  /** Symbolic links, hard links and devices. tofu and terraform unpack each as an empty file. */
  links: string[];
  /** A `.gitmodules`, and any `.gitattributes` that makes git leave files out of an archive or change them. */
  gitExclusions: string[];
}

/** `names` is for an archive that a code host or another registry made. It is faster, and has wider limits. */
type Depth = "content" | "names";

const DEPTH_LIMITS = {
  content: {
    files: UPLOAD_LIMITS.moduleFiles,
    entries: 2 * UPLOAD_LIMITS.moduleFiles,
    bytes: UPLOAD_LIMITS.moduleUnpackedBytes,
    remedy: "Leave files out with .terraformignore, or split the module.",
  },
  names: {
    files: LIMITS.archiveEntries,
    entries: LIMITS.archiveEntries,
    bytes: LIMITS.unpackedBytes,
    remedy: "Make the module smaller.",
  },
};

export const badArchive = (message: string): Refusal => new Refusal("bad-archive", message);
const tooLarge = (message: string): RegistryError => new RegistryError("too-large", message);

/** Unlike other refusals, this one may be the download's fault. */
export class DamagedArchive extends Refusal {}

/** Clients refuse `..`. The other forms unpack differently on Windows, so what we pack or take in may not have them. */
function pathOf(name: string, depth: Depth): string {
  if (name.length > UPLOAD_LIMITS.pathLength) throw tooLarge(`The path ${quoted(name)} is too long.`);
  if (name.split(/[/\\]/).includes("..") || (depth === "content" && /^(\/|[a-z]:)|[\\\p{Cc}]/iu.test(name))) {
    const remedy = "Use plain, relative paths.";
    throw badArchive(`The archive holds the path ${quoted(name)}, which may unpack outside its folder. ${remedy}`);
  }
  return resolveWithin("", name) ?? "";
}

async function isGitExclusion(path: string, { header, body }: TarEntry): Promise<boolean> {
  if (fileNameOf(path) !== ".gitattributes") return fileNameOf(path) === ".gitmodules";
  if (header.size >= LIMITS.checksumsBytes) return false;
  return /export-(ignore|subst)/.test(byteString(await readAll(body, Infinity, path)));
}

async function readEntries(entries: AsyncIterable<TarEntry>, hasher: Hasher, depth: Depth): Promise<ModuleArchive> {
  const archive: ModuleArchive = { files: new Map(), folders: new Map(), links: [], gitExclusions: [] };
  const configurations = new Map<string, Map<string, Needs>>();
  const limits = DEPTH_LIMITS[depth];
  const left = { ...limits, parsed: UPLOAD_LIMITS.configurationBytes };

  async function readContent(path: string, { header, body }: TarEntry): Promise<string> {
    if (path === "" || archive.files.has(path)) {
      throw badArchive(`The archive holds ${quoted(path)} twice. Pack it again.`);
    }
    const hash = hasher.startSha256();
    if (isConfiguration(path)) {
      left.parsed -= header.size;
      if (left.parsed < 0)
        throw tooLarge(`The configuration is over ${describeBytes(UPLOAD_LIMITS.configurationBytes)}.`);
      const bytes = await readAll(body, UPLOAD_LIMITS.configurationFileBytes, quoted(path));
      const folder = configurations.get(folderOf(path)) ?? new Map<string, Needs>();
      configurations.set(folderOf(path), folder.set(path, await inTurns(readNeeds(path, bytes))));
      hash.update(bytes);
    } else for await (const chunk of body) hash.update(chunk);
    return `${hash.hex()} ${(header.mode ?? 0) & 0o100 ? "x" : "-"}`;
  }

  for await (const entry of entries) {
    const { name, type, size } = entry.header;
    const path = pathOf(name, depth);
    left.bytes -= size;
    if (left.bytes < 0) throw tooLarge(`The archive unpacks to over ${describeBytes(limits.bytes)}.`);
    if (--left.entries < 0 || (type === "file" && --left.files < 0)) {
      throw tooLarge(`The archive has over ${limits.files} files.`);
    }
    if (type === "directory") continue;
    if (type !== "file") archive.links.push(path);
    else if (depth === "content") archive.files.set(path, await readContent(path, entry));
    else {
      archive.files.set(path, "");
      if (await isGitExclusion(path, entry)) archive.gitExclusions.push(path);
    }
  }
  for (const [folder, files] of configurations) archive.folders.set(folder, needsOfFolder(files));
  return archive;
}

/** Reads a tar.gz to its end, in constant memory. Refuses one that is damaged, too large, or would escape. */
export async function readModuleArchive(
  content: ReadableStream<Uint8Array>,
  hasher: Hasher,
  depth: Depth = "content",
): Promise<ModuleArchive> {
  const { bytes, remedy } = DEPTH_LIMITS[depth];
  try {
    // Twice the limit leaves room for the headers, and still bounds an archive that is nothing else.
    return await readEntries(tarGzEntries(content, 2 * bytes, "The unpacked archive"), hasher, depth);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (error instanceof RegistryError && error.code === "too-large") {
      throw new Refusal("too-large", `${error.message} ${remedy}`);
    }
    throw new DamagedArchive(
      "bad-archive",
      `The archive cannot be unpacked: it is not a whole tar.gz (${messageOf(error)}). Make it with: tar -czf module.tar.gz -C DIR .`,
    );
  }
}
