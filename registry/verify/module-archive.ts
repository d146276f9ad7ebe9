import { streamFrom } from "../domain/bytes.ts";
import { messageOf, quoted, RegistryError } from "../domain/errors.ts";
import { gzip } from "../domain/gzip.ts";
import { groupBy } from "../domain/lists.ts";
import { pathIn } from "../domain/modules/module-paths.ts";
import { Refusal } from "../domain/refusal.ts";
import { modeOf, type TarEntry, type TarFile, tarFileOf, tarGzEntries, tarStream } from "../domain/tar.ts";
import type { Blobs, StagedBlob } from "../ports/blobs.ts";
import type { Hasher } from "../ports/runtime.ts";
import type { ModuleEntries, ModuleEntry, ModuleFiles, Reading } from "./module-files.ts";
import { limitsOf, NoFaithfulCopy, readModuleFiles } from "./module-files.ts";

/** Unlike other refusals, this one may be the download's fault. */
export class DamagedArchive extends Refusal {}

export type Archive = Pick<StagedBlob, "stream">;

/** Twice the limit leaves room for the headers, and still bounds an archive that is nothing else. */
export async function* entriesOfArchive(
  archive: Archive,
  reading: Reading,
  gunzip?: Hasher["gunzip"],
): AsyncGenerator<ModuleEntry & Pick<TarEntry["header"], "pax">> {
  const entries = tarGzEntries(await archive.stream(), 2 * limitsOf(reading).bytes, "The unpacked archive", gunzip);
  for await (const { header, body } of entries) {
    const { name, type, size, mode, linkname, pax } = header;
    yield { name, type, size, mode, linkname, pax, open: () => body };
  }
}

/** Reads a tar.gz to its end, in constant memory. Refuses one that is damaged, too large, or would escape. */
export async function readModuleArchive(
  archive: Archive,
  hasher: Hasher,
  reading: Reading = { limits: "upload", hash: "sha256" },
  entries: ModuleEntries = () => entriesOfArchive(archive, reading),
): Promise<ModuleFiles> {
  try {
    return await readModuleFiles(entries, hasher, reading);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (error instanceof RegistryError && error.code === "too-large") {
      throw new Refusal("too-large", `${error.message} ${limitsOf(reading).remedy}`);
    }
    throw new DamagedArchive(
      "bad-archive",
      `The archive cannot be unpacked: it is not a whole tar.gz (${messageOf(error)}). Make it with: tar -czf module.tar.gz -C DIR .`,
    );
  }
}

async function* copiesOf({ entries, flat }: ModuleFiles, blobs: Blobs, top: string): AsyncGenerator<TarFile> {
  const byPosition = groupBy([...flat.files], ([, { position }]) => position);
  let position = 0;
  for await (const entry of entries()) {
    const open = (): ReadableStream<Uint8Array> => streamFrom(entry.open());
    const copies = byPosition.get(position++) ?? [];
    await using shared = copies.length > 1 ? await blobs.stage(open()) : undefined;
    for (const [path, { size, isExecutable }] of copies) {
      yield { name: pathIn(top, path), size, mode: modeOf(isExecutable), open: shared?.stream ?? open };
    }
  }
  for (const [path, { children }] of flat.folders) {
    const isEmpty = [...children.keys()].every((name) => !flat.files.has(pathIn(path, name)));
    if (isEmpty && path !== "")
      yield { ...tarFileOf(`${pathIn(top, path)}/`, new Uint8Array()), mode: 0o755, type: "directory" };
  }
}

/** Packs the files again under the folder `top`, with copies in place of links, and with usable modes. */
export function repackModule(files: ModuleFiles, blobs: Blobs, top: string): Promise<StagedBlob> {
  // The tar library reads and writes names as UTF-8, so it would change any other.
  const odd = [...files.flat.files.keys()].find((path) => path.includes("\ufffd"));
  if (odd !== undefined) throw new NoFaithfulCopy(`The name ${quoted(odd)} is not UTF-8. Rename it.`);
  return blobs.stage(gzip(tarStream(copiesOf(files, blobs, top))));
}
