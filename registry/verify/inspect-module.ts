import { messageOf, quoted } from "../domain/errors.ts";
import { LIMITS } from "../domain/limits.ts";
import { type ArchiveFormat, isPlainFolder } from "../domain/modules/module-location.ts";
import { Refusal } from "../domain/refusal.ts";
import { tarGzEntries } from "../domain/tar.ts";
import type { StagedBlob } from "../ports/blobs.ts";
import type { Hasher } from "../ports/runtime.ts";
import { hashZipEntries } from "./zip-entries.ts";

interface Contents {
  files: string[];
  /** Archives lack submodules and export-ignored files, and clients unpack a link as an empty file. */
  differsFromClone: boolean;
}

/** Files that no configuration is likely to read. */
const DOCUMENT = /\.md$|^LICENSE/i;

const refuse = (why: string): Refusal => new Refusal("bad-archive", `The module's archive ${why}. Tell its author.`);

async function contentsOfTar(archive: StagedBlob): Promise<Contents> {
  const contents: Contents = { files: [], differsFromClone: false };
  const entries = tarGzEntries(await archive.stream(), LIMITS.unpackedBytes, "Its content");
  let count = 0;
  for await (const { header, body } of entries) {
    const segments = header.name.split(/[/\\]/).filter((segment) => segment !== "" && segment !== ".");
    if (++count > LIMITS.archiveEntries) throw refuse(`has more than ${LIMITS.archiveEntries} entries`);
    if (segments.includes("..") || header.name.length > 1024) throw refuse(`holds the path ${quoted(header.name)}`);
    if (header.type !== "directory") contents.files.push(segments.join("/"));
    const attributes = segments.at(-1) === ".gitattributes" && header.size < LIMITS.checksumsBytes;
    const text = attributes ? await new Response(body).text() : "";
    contents.differsFromClone ||=
      (header.type === "symlink" && !DOCUMENT.test(segments.at(-1) ?? "")) ||
      segments.at(-1) === ".gitmodules" ||
      /export-(ignore|subst)/.test(text);
  }
  return contents;
}

/** Reads an archive to its end, and finds the module's folder in it. */
export async function inspectModule(
  archive: StagedBlob,
  { format, folder: wanted }: { format: ArchiveFormat; folder: string },
  hasher: Hasher,
): Promise<{ folder: string; differsFromClone: boolean }> {
  const { files, differsFromClone } =
    format === "zip"
      ? { files: [...(await hashZipEntries(archive, "The module's archive", hasher)).keys()], differsFromClone: false }
      : await contentsOfTar(archive).catch((error: unknown) => {
          throw error instanceof Refusal ? error : refuse(`cannot be unpacked (${messageOf(error)})`);
        });
  const [root = "", ...otherRoots] = new Set(files.map((file) => file.split("/", 1)[0]));
  if (wanted.startsWith("*") && otherRoots.length > 0) throw refuse("has no single top folder");
  const folder = wanted.replace(/^\*/, () => root);
  if (!isPlainFolder(folder) || !files.some((file) => folder === "" || file.startsWith(`${folder}/`))) {
    throw refuse(`has no files${folder && ` in ${quoted(folder)}`}`);
  }
  return { folder, differsFromClone };
}
