import { groupBy, mapAsync } from "es-toolkit";
import type { Address } from "../domain/address.ts";
import { encodeText, streamOf } from "../domain/bytes.ts";
import { describeBytes } from "../domain/limits.ts";
import { fileNameOf, folderOf, isConfiguration } from "../domain/modules/module-paths.ts";
import { inTurns } from "../domain/turns.ts";
import type { Blobs } from "../ports/blobs.ts";
import { keepBlob } from "../verify/staging.ts";
import {
  isExample,
  isExampleFile,
  isProviderDoc,
  isReadme,
  moduleFolderOf,
  placeOfFile,
  splitFrontMatter,
  titleOf,
} from "./doc-files.ts";
import { DOCS_FORMAT, DOCS_LIMITS, type DocPage, type DocsManifest, type StoredText } from "./model.ts";
import { readModuleFacts } from "./module-facts.ts";
import { Allowance, filesInArchive, type SourceArchive, type SourceFiles } from "./source-files.ts";
import { PackedTexts } from "./stored-docs.ts";

const NOTES_KEPT = 20;
const MAX_PATH_LENGTH = 300;

export interface Source extends SourceArchive {
  /** The tag or commit. */
  ref: string;
}

type Content = Pick<DocsManifest, "readme" | "pages" | "folders" | "notes"> & { bundle: PackedTexts };

async function providerContent(files: SourceFiles, provider: string): Promise<Content> {
  // Each folder has the limits to itself, since only one is shown.
  const newFolder = (): { allowance: Allowance; bundle: PackedTexts; pages: DocPage[] } => ({
    allowance: new Allowance(),
    bundle: new PackedTexts(),
    pages: [],
  });
  const [top, modern, legacy] = [new Allowance(), newFolder(), newFolder()];
  let readme: { path: string; body: string } | undefined;
  for await (const file of files) {
    const { path } = file;
    if (!isProviderDoc(path)) continue;
    const { allowance, bundle, pages } = path.startsWith("website/") ? legacy : modern;
    const text = await (isReadme(path) ? top : allowance).read(file, DOCS_LIMITS.markdownFileBytes);
    if (text === undefined) continue;
    const { fields, body } = splitFrontMatter(text);
    const place = placeOfFile(path, fields.has("page_title"));
    if (isReadme(path)) readme = { path, body };
    else if (place) {
      const stored = await bundle.add(path, body);
      const title = titleOf(place, provider, fields.get("page_title"), body);
      pages.push({ ...stored, ...place, title, subcategory: fields.get("subcategory") || undefined });
    }
  }
  // A repository with both folders often keeps notes for contributors in docs/, so the fuller one counts.
  const [legacyFiles = 0, modernFiles = 0] = [legacy, modern].map(
    (one) => one.pages.length + one.allowance.notes.length,
  );
  const { allowance, bundle, pages } = legacyFiles > modernFiles ? legacy : modern;
  const distinct = new Map(pages.map((page) => [`${page.category}/${page.slug}`, page]));
  return {
    bundle,
    readme: readme && (await bundle.add(readme.path, readme.body)),
    pages: [...distinct.values()].sort((a, b) => (a.title < b.title ? -1 : 1)),
    folders: [],
    notes: [...top.notes, ...allowance.notes],
  };
}

/** The nearest folder with configuration that a file of an example is in. */
function exampleOf(path: string, hasCode: (folder: string) => boolean): string {
  const folder = folderOf(path);
  return folder === "" || hasCode(folder) ? folder : exampleOf(folder, hasCode);
}

async function moduleContent(files: SourceFiles): Promise<Content> {
  const [bundle, allowance] = [new PackedTexts(), new Allowance()];
  const { notes } = allowance;
  // These never crowd out the module itself, and one that is left out is not worth a notice.
  const forExamples = new Allowance({ files: DOCS_LIMITS.exampleFiles, bytes: DOCS_LIMITS.exampleBytes });
  const exampleFiles: [path: string, text: string][] = [];
  const found = new Map<string, { readme?: StoredText; code: Map<string, string> }>([["", { code: new Map() }]]);
  let codeSize = 0;
  for await (const file of files) {
    const { path } = file;
    const folderPath = moduleFolderOf(path);
    if (folderPath === undefined) {
      const text = isExampleFile(path) ? await forExamples.read(file, DOCS_LIMITS.exampleFileBytes) : undefined;
      if (text) exampleFiles.push([path, text]);
      continue;
    }
    const largest = isConfiguration(path) ? DOCS_LIMITS.codeFileBytes : DOCS_LIMITS.markdownFileBytes;
    const text = await allowance.read(file, largest);
    if (text === undefined) continue;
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
  const others = groupBy(exampleFiles, ([path]) => exampleOf(path, (folder) => !!found.get(folder)?.code.size));
  const folders: Content["folders"] = [];
  for (const [path, { readme, code }] of [...found].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (path !== "" && code.size === 0) continue;
    const read = await inTurns(readModuleFacts(code));
    notes.push(...read.notes);
    const shown = isExample(path)
      ? await mapAsync([...code, ...(others[path] ?? [])], ([file, text]) => bundle.add(file, text), { concurrency: 1 })
      : undefined;
    folders.push({ path, readme, code: shown, ...read.facts });
  }
  return { bundle, pages: [], folders, notes };
}

/** Reads the docs out of a version's files and stores them. Returns the hash of their manifest. */
export async function storeDocsIn(
  blobs: Blobs,
  address: Address,
  source: SourceFiles,
  { ref, signal }: Pick<Source, "ref" | "signal">,
): Promise<string> {
  async function* files(): SourceFiles {
    for await (const file of source) {
      signal?.throwIfAborted();
      if (file.path.length <= MAX_PATH_LENGTH) yield file;
    }
  }
  const { bundle, notes, ...content } = await (address.kind === "provider"
    ? providerContent(files(), address.name)
    : moduleContent(files()));
  const more = notes.length > NOTES_KEPT ? [`${notes.length - NOTES_KEPT} more files were left out.`] : [];
  const manifest: DocsManifest = {
    format: DOCS_FORMAT,
    ref,
    bundle: await keepBlob(blobs, new Blob(bundle.parts).stream()),
    ...content,
    notes: [...notes.slice(0, NOTES_KEPT), ...more],
  };
  return keepBlob(blobs, streamOf(encodeText(JSON.stringify(manifest))));
}

/** As `storeDocsIn`, from an archive. */
export function storeDocs(blobs: Blobs, address: Address, source: Source): Promise<string> {
  return storeDocsIn(blobs, address, filesInArchive(source), source);
}
