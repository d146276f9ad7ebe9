import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { RegistryError } from "../../registry/domain/errors.ts";
import { pathIn } from "../../registry/domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { modeOf, tarStream } from "../../registry/domain/tar.ts";
import { streamFile } from "../../registry/storage/node/stream-file.ts";
import { pathWithin } from "../paths.ts";
import { gzipped } from "./gzip.ts";

export interface LocalFile {
  location: string;
  size: number;
  mode: number;
}

/** Paths are from the boundary. */
export interface WalkRules {
  /** Neither packed, nor reached through a link. */
  isForbidden(path: string): boolean;
  /** A folder is asked about a second time, with a final slash. */
  isIgnored?(path: string): boolean;
  /** Asked last. `entry` is where the name really is, and `target` where it leads. A folder's ends in a slash. */
  isLeftOut?(path: string, entry: string, target?: string): boolean;
  /** For a link that loops, is broken, or leads somewhere forbidden or outside. Unless this throws, it is left out. */
  onBadLink?(path: string): void;
  /** What to do about too many files. */
  remedy: string;
}

/** Lists a module's files below a boundary. Links are replaced by what they lead to. */
export class FolderWalk {
  readonly files = new Map<string, LocalFile>();
  /** Where each folder that was read really is. */
  readonly folders = new Set<string>();
  #entries = 0;

  constructor(
    readonly boundary: string,
    readonly rules: WalkRules,
  ) {}

  /** With `only`, just the entries of the folder whose names it accepts. */
  add(folder: string, only: (name: string) => boolean = () => true, above: readonly string[] = []): void {
    const { isForbidden, isIgnored, isLeftOut, onBadLink, remedy } = this.rules;
    const real = realpathSync(join(this.boundary, folder));
    const realFolder = pathWithin(this.boundary, real);
    if (realFolder === undefined || above.includes(real)) return void onBadLink?.(folder);
    this.folders.add(realFolder);
    for (const name of readdirSync(real).filter(only)) {
      const path = pathIn(folder, name);
      if (isForbidden(path) || isIgnored?.(path)) continue;
      const location = existsSync(join(real, name)) ? realpathSync(join(real, name)) : undefined;
      const stats = location === undefined ? undefined : statSync(location);
      if (stats?.isDirectory() && isIgnored?.(`${path}/`)) continue;
      const target = location && pathWithin(this.boundary, location);
      const [entry, slash] = [pathIn(realFolder, name), stats?.isDirectory() ? "/" : ""];
      if (isLeftOut?.(path + slash, entry === target ? entry + slash : entry, target && target + slash)) continue;
      if (!location || !stats || target === undefined || isForbidden(target)) onBadLink?.(path);
      else if (stats.isDirectory()) this.add(path, undefined, [...above, real]);
      else if (stats.isFile())
        this.files.set(path, { location, size: stats.size, mode: modeOf((stats.mode & 0o100) !== 0) });
      // Folders count too, since a few links can multiply them without end.
      if (this.files.size > UPLOAD_LIMITS.moduleFiles || ++this.#entries > 2 * UPLOAD_LIMITS.moduleFiles) {
        throw new RegistryError("too-large", `The module has over ${UPLOAD_LIMITS.moduleFiles} files. ${remedy}`);
      }
    }
  }

  /** In order, by their paths from a folder that holds them all. */
  filesFrom(top: string): Map<string, LocalFile> {
    const files = [...this.files].map(([path, file]) => [path.slice(top ? top.length + 1 : 0), file] as const);
    return new Map(files.sort(([a], [b]) => (a < b ? -1 : 1)));
  }
}

export function packFiles(files: ReadonlyMap<string, LocalFile>): ReadableStream<Uint8Array> {
  return gzipped(
    tarStream([...files].map(([name, file]) => ({ name, ...file, open: () => streamFile(file.location) }))),
  );
}
