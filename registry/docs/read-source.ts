import { mapAsync } from "es-toolkit";
import type { Address } from "../domain/address.ts";
import { bytesOf, encodeText, limitedTo, streamOf, textIn } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeBytes } from "../domain/limits.ts";
import { fileNameOf, isConfiguration } from "../domain/modules/module-paths.ts";
import { tarGzEntries } from "../domain/tar.ts";
import { inTurns } from "../domain/turns.ts";
import type { Blobs } from "../ports/blobs.ts";
import { keepBlob } from "../verify/staging.ts";
import { isReadme, moduleFolderOf, placeOfFile, splitFrontMatter, titleOf } from "./doc-files.ts";
import { DOCS_FORMAT, DOCS_LIMITS, type DocPage, type DocsManifest, type StoredText } from "./model.ts";
import { readModuleFacts } from "./module-facts.ts";
import { PackedTexts } from "./stored-docs.ts";

const NOTES_KEPT = 20;
const MAX_PATH_LENGTH = 300;

/** A version's source, as a tar.gz. */
export interface Source {
  archive: ReadableStream<Uint8Array>;
  /** The tag or commit. */
  ref: string;
  /** The folder that holds it. Left out, it is the one wrapper folder of a code host's archive, or `directory` in that. */
  root?: string;
  directory?: string;
  /** Ends the reading. */
  signal?: AbortSignal;
}

type SourceFiles = AsyncIterable<{ path: string; text: string }>;
type Content = Pick<DocsManifest, "readme" | "pages" | "folders">;

/** The wanted files of a source. Nothing else is kept in memory, and links are not followed. */
async function* filesIn(
  { archive, root, directory, signal }: Source,
  wanted: (path: string) => boolean,
  notes: string[],
): SourceFiles {
  const packed = archive.pipeThrough(limitedTo(DOCS_LIMITS.archiveBytes, "The source archive"), { signal });
  const entries = tarGzEntries(packed, DOCS_LIMITS.unpackedBytes, "The unpacked source");
  let [seen, files, bytes] = [0, 0, 0];
  for await (const { header, body } of entries) {
    if (++seen > DOCS_LIMITS.archiveEntries) {
      throw new RegistryError("too-large", `The source has more than ${DOCS_LIMITS.archiveEntries} files.`);
    }
    const name = header.name.replace(/^\.\//, "");
    const prefix =
      root === undefined
        ? name.slice(0, name.indexOf("/") + 1) + (directory ? `${directory}/` : "")
        : root && `${root}/`;
    const path = name.startsWith(prefix) ? name.slice(prefix.length) : "";
    const isWanted = header.type === "file" && path.length <= MAX_PATH_LENGTH && wanted(path);
    const limit = isConfiguration(path) ? DOCS_LIMITS.codeFileBytes : DOCS_LIMITS.markdownFileBytes;
    const excess =
      header.size > limit
        ? `it is over ${describeBytes(limit)}`
        : (files >= DOCS_LIMITS.files || bytes + header.size > DOCS_LIMITS.textBytes) &&
          `the docs are over ${DOCS_LIMITS.files} files or ${describeBytes(DOCS_LIMITS.textBytes)}`;
    if (isWanted && excess) notes.push(`${path} was left out: ${excess}.`);
    if (!isWanted || excess) continue;
    [files, bytes] = [files + 1, bytes + header.size];
    const text = textIn(await bytesOf(body));
    if (text === undefined) notes.push(`${path} was left out: it is not valid UTF-8. Save it as UTF-8.`);
    else yield { path, text };
  }
}

async function providerContent(files: SourceFiles, bundle: PackedTexts, provider: string): Promise<Content> {
  let readme: StoredText | undefined;
  const pages: DocPage[] = [];
  for await (const { path, text } of files) {
    const { fields, body } = splitFrontMatter(text);
    const place = placeOfFile(path, fields.has("page_title"));
    if (isReadme(path)) readme = await bundle.add(path, body);
    else if (place) {
      const stored = await bundle.add(path, body);
      const title = titleOf(place, provider, fields.get("page_title"), body);
      pages.push({ ...stored, ...place, title, subcategory: fields.get("subcategory") || undefined });
    }
  }
  // A repository with both folders often keeps notes for contributors in docs/, so the fuller one counts.
  const legacy = pages.filter(({ path }) => path.startsWith("website/"));
  const chosen = 2 * legacy.length > pages.length ? legacy : pages.filter(({ path }) => path.startsWith("docs/"));
  const distinct = new Map(chosen.map((page) => [`${page.category}/${page.slug}`, page]));
  return { readme, pages: [...distinct.values()].sort((a, b) => (a.title < b.title ? -1 : 1)), folders: [] };
}

async function moduleContent(files: SourceFiles, bundle: PackedTexts, notes: string[]): Promise<Content> {
  const found = new Map<string, { readme?: StoredText; code: Map<string, string> }>([["", { code: new Map() }]]);
  let codeSize = 0;
  for await (const { path, text } of files) {
    const folderPath = moduleFolderOf(path) ?? "";
    const folder = found.get(folderPath) ?? { readme: undefined, code: new Map<string, string>() };
    found.set(folderPath, folder);
    if (isReadme(fileNameOf(path))) folder.readme = await bundle.add(path, splitFrontMatter(text).body);
    else if (codeSize + text.length > DOCS_LIMITS.codeBytes) {
      notes.push(`${path} was left out: the module's code is over ${describeBytes(DOCS_LIMITS.codeBytes)}.`);
    } else {
      codeSize += text.length;
      folder.code.set(path, text);
    }
  }
  const folders: Content["folders"] = [];
  for (const [path, { readme, code }] of [...found].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (path !== "" && code.size === 0) continue;
    const read = await inTurns(readModuleFacts(code));
    notes.push(...read.notes);
    const shown = path.startsWith("examples")
      ? await mapAsync([...code], ([file, text]) => bundle.add(file, text), { concurrency: 1 })
      : undefined;
    folders.push({ path, readme, code: shown, ...read.facts });
  }
  return { pages: [], folders };
}

/** Reads the docs out of a version's source archive and stores them. Returns the hash of their manifest. */
export async function storeDocs(blobs: Blobs, address: Address, source: Source): Promise<string> {
  const [bundle, notes] = [new PackedTexts(), [] as string[]];
  const isProvider = address.kind === "provider";
  const isWanted = (path: string): boolean =>
    isProvider ? isReadme(path) || placeOfFile(path, true) !== undefined : moduleFolderOf(path) !== undefined;
  const files = filesIn(source, isWanted, notes);
  const content = await (isProvider
    ? providerContent(files, bundle, address.name)
    : moduleContent(files, bundle, notes));
  const more = notes.length > NOTES_KEPT ? [`${notes.length - NOTES_KEPT} more files were left out.`] : [];
  const manifest: DocsManifest = {
    format: DOCS_FORMAT,
    ref: source.ref,
    bundle: await keepBlob(blobs, new Blob(bundle.parts).stream()),
    ...content,
    notes: [...notes.slice(0, NOTES_KEPT), ...more],
  };
  return keepBlob(blobs, streamOf(encodeText(JSON.stringify(manifest))));
}
