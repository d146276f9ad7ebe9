import { encodeText } from "../domain/bytes.ts";
import { gzip } from "../domain/gzip.ts";
import { type TarFile, tarFileOf, tarStream } from "../domain/tar.ts";
import { isProviderDoc, isReadme, placeOfFile, splitFrontMatter } from "./doc-files.ts";
import { DOCS_LIMITS } from "./model.ts";
import { Allowance, type SourceFiles } from "./source-files.ts";

export interface PackedDocs {
  /** A tar.gz. The same files in the same order give the same bytes. */
  archive: ReadableStream<Uint8Array>;
  /** The paths in it, and what was left out. Both are complete once the archive has been read. */
  paths: string[];
  notes: string[];
}

/** Packs those of a provider's files that its pages would show, and no other. */
export function packProviderDocs(files: SourceFiles): PackedDocs {
  const [allowance, paths] = [new Allowance(), [] as string[]];
  async function* shown(): AsyncIterable<TarFile> {
    for await (const file of files) {
      const { path } = file;
      if (!isProviderDoc(path) || /(^|\/)\./.test(path)) continue;
      const text = await allowance.read(file, DOCS_LIMITS.markdownFileBytes);
      if (text === undefined) continue;
      if (!isReadme(path) && !placeOfFile(path, splitFrontMatter(text).fields.has("page_title"))) continue;
      paths.push(path);
      yield tarFileOf(path, encodeText(text));
    }
  }
  return { archive: gzip(tarStream(shown())), paths, notes: allowance.notes };
}
