import { readAll } from "../domain/bytes.ts";
import { messageOf, quoted, RegistryError } from "../domain/errors.ts";
import { describeBytes } from "../domain/limits.ts";
import { type Needs, needsOfFile, needsOfFolder } from "../domain/modules/module-needs.ts";
import {
  entryFolders,
  folderOf,
  isConfiguration,
  isLocalSource,
  isNeverPublished,
  resolveWithin,
} from "../domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import { type TarEntry, tarGzEntries } from "../domain/tar.ts";
import type { Hasher } from "../ports/runtime.ts";

export interface ModuleArchive {
  /** By path: the file's SHA-256, and whether it is executable. */
  files: Map<string, string>;
  /** The folders that hold configuration. */
  folders: Map<string, Needs>;
  /** Entries that are neither files nor folders. Clients unpack them as empty files. */
  links: string[];
}

const bad = (message: string): Refusal => new Refusal("bad-archive", message);
const overLimit = (what: string): Refusal =>
  new Refusal("too-large", `${what} Leave files out with .terraformignore, or split the module.`);

function pathOf({ name }: TarEntry["header"]): string {
  if (name.length > UPLOAD_LIMITS.pathLength) throw overLimit(`The path ${quoted(name)} is too long.`);
  if (/^(\/|[a-z]:)|[\\\p{Cc}]/iu.test(name) || name.split("/").includes("..")) {
    throw bad(`The archive holds ${quoted(name)}, which may unpack outside its folder. Use plain, relative paths.`);
  }
  return resolveWithin("", name) ?? "";
}

async function readEntries(entries: AsyncIterable<TarEntry>, hasher: Hasher): Promise<ModuleArchive> {
  const archive: ModuleArchive = { files: new Map(), folders: new Map(), links: [] };
  const configurations = new Map<string, Map<string, Needs>>();
  const left = {
    entries: 2 * UPLOAD_LIMITS.moduleFiles,
    bytes: UPLOAD_LIMITS.moduleUnpackedBytes,
    parsed: UPLOAD_LIMITS.configurationBytes,
  };
  for await (const { header, body } of entries) {
    const path = pathOf(header);
    left.bytes -= header.size;
    if (left.bytes < 0)
      throw overLimit(`The archive unpacks to over ${describeBytes(UPLOAD_LIMITS.moduleUnpackedBytes)}.`);
    if (--left.entries < 0 || (header.type === "file" && archive.files.size >= UPLOAD_LIMITS.moduleFiles)) {
      throw overLimit(`The archive has over ${UPLOAD_LIMITS.moduleFiles} files.`);
    }
    if (header.type !== "file") {
      if (header.type !== "directory") archive.links.push(path);
      continue;
    }
    if (path === "" || archive.files.has(path)) throw bad(`The archive holds ${quoted(path)} twice. Pack it again.`);
    const hash = hasher.startSha256();
    if (isConfiguration(path)) {
      left.parsed -= header.size;
      if (left.parsed < 0)
        throw overLimit(`The configuration is over ${describeBytes(UPLOAD_LIMITS.configurationBytes)}.`);
      const bytes = await readAll(body, UPLOAD_LIMITS.configurationFileBytes, quoted(path));
      const folder = configurations.get(folderOf(path)) ?? new Map<string, Needs>();
      configurations.set(folderOf(path), folder.set(path, needsOfFile(path, bytes)));
      hash.update(bytes);
    } else for await (const chunk of body) hash.update(chunk);
    archive.files.set(path, `${hash.hex()} ${(header.mode ?? 0) & 0o100 ? "x" : "-"}`);
  }
  for (const [folder, files] of configurations) archive.folders.set(folder, needsOfFolder(files));
  return archive;
}

/** Reads a tar.gz to its end, in constant memory. Refuses one that is damaged, too large, or would escape. */
export async function readModuleArchive(content: ReadableStream<Uint8Array>, hasher: Hasher): Promise<ModuleArchive> {
  try {
    // Twice the limit leaves room for the headers, and still bounds an archive that is nothing else.
    const entries = tarGzEntries(content, 2 * UPLOAD_LIMITS.moduleUnpackedBytes, "The unpacked archive");
    return await readEntries(entries, hasher);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (error instanceof RegistryError && error.code === "too-large") throw overLimit(error.message);
    throw bad(`The archive is not a whole tar.gz (${messageOf(error)}). Make it with: tar -czf module.tar.gz -C DIR .`);
  }
}

function requirePlainFiles({ files, links }: ModuleArchive): void {
  if (links[0] !== undefined) {
    throw bad(
      `${quoted(links[0])} is a link or device, which clients unpack as an empty file. Pack its content instead.`,
    );
  }
  const seen = new Set<string>();
  for (const path of files.keys()) {
    if (isNeverPublished(path)) {
      throw bad(
        `${quoted(path)} is state or a working file, and may hold secrets. Leave it out, as \`publish module\` does.`,
      );
    }
    for (let folder = folderOf(path); folder !== "" && !seen.has(folder); folder = folderOf(folder)) {
      if (files.has(folder)) throw bad(`${quoted(folder)} is both a file and a folder. Pack the archive again.`);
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
        throw bad(
          `The module ${quoted(name)} in ${quoted(folder || ".")} comes from ${quoted(source)}, which is not in the archive. Include it, or call it by its registry address.`,
        );
      }
      reached.add(target);
    }
  }
  return [...reached].flatMap((folder) => folders.get(folder)?.problems ?? []);
}

/** Judges an uploaded module whose root is that folder of the archive. */
export function checkModule(archive: ModuleArchive, root: string): Step[] {
  requirePlainFiles(archive);
  const entries = entryFolders(archive.folders.keys(), root);
  if (entries.length === 0) {
    const [other] = [...archive.folders.keys()].sort();
    const remedy =
      other === undefined
        ? "Check the folder, and .terraformignore."
        : `If it is in ${quoted(other)}, publish that folder.`;
    throw bad(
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

/** The same for the same files, whatever packed them and when. */
export function contentHash({ files }: ModuleArchive, root: string, hasher: Hasher): string {
  return hasher.sha256(JSON.stringify([root, [...files].sort(([a], [b]) => (a < b ? -1 : 1))]));
}
