import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { RegistryError } from "../../domain/errors.ts";
import { SITE_PRIVATE_FOLDER, type Site, type SiteContent, type SitePart } from "../../ports/site.ts";
import { removeEmptyFolders } from "./fs-helpers.ts";
import { createDeferredFile, createFile, digestOf, exists, hasContent, isPlain, looksIntact } from "./site-files.ts";
import { LEFTOVER, UNKNOWN_CONTENT, WrittenFiles } from "./written-files.ts";

interface Planned {
  path: string;
  content: SiteContent;
  digest: string;
}

/**
 * A static site in a folder. Everything is made in a staging folder and renamed into place, and a
 * file is recorded before it appears, so a killed run leaves nothing that the next cannot finish.
 */
export class SiteFolder implements Site {
  readonly counts = { written: 0, unchanged: 0, removed: 0 };
  readonly #root: string;
  readonly #staging: string;
  readonly #written: WrittenFiles;
  readonly #takesOver: boolean;
  #drafts = 0;

  /** With `takesOver`, a file that another program wrote at a route's path is replaced, and ours from then on. */
  constructor(root: string, { takesOver = false } = {}) {
    this.#takesOver = takesOver;
    this.#root = root;
    this.#staging = `${root}/${SITE_PRIVATE_FOLDER}/staging`;
    mkdirSync(dirname(this.#staging), { recursive: true });
    this.#written = new WrittenFiles(`${root}/${SITE_PRIVATE_FOLDER}/written.db`);
    rmSync(this.#staging, { recursive: true, force: true });
    mkdirSync(this.#staging);
  }

  async publish(part: SitePart): Promise<void> {
    const { id, folder, needs = [] } = part;
    const location = `${this.#root}/${folder}`;
    const before = this.#written.get(id);
    const planned = Array.from(part.files, ([path, content]) => ({ path, content, digest: digestOf(content) }));
    const isNew = !exists(location);
    const changed = isNew ? planned : await this.#changedAmong(planned, location, before?.files);
    this.counts.unchanged += planned.length - changed.length;

    const files = new Map(planned.map(({ path, digest }) => [path, digest]));
    for (const path of before?.files.keys() ?? []) if (!files.has(path)) files.set(path, LEFTOVER);
    if (changed.length === 0 && [...files].every(([path, digest]) => before?.files.get(path) === digest)) return;
    if (isNew && !before) {
      // A new folder appears whole or not at all, so its entry is true either way.
      this.#written.put(id, { folder, files, needs });
      await this.#writeFolder(location, planned, this.#linkTargetsOf(part));
    } else {
      const recorded = new Map([...files, ...(before?.files ?? [])]);
      for (const { path } of changed) recorded.set(path, UNKNOWN_CONTENT);
      this.#written.put(id, { folder, files: recorded, needs: [...new Set([...needs, ...(before?.needs ?? [])])] });
      await this.#writeFiles(location, changed, this.#linkTargetsOf(part));
      this.#written.put(id, { folder, files, needs });
    }
    this.counts.written += changed.length;
  }

  async removeLeftovers(isGone: (id: string) => boolean): Promise<void> {
    const parts = this.#written.list();
    const needed = new Set(parts.flatMap(({ id, needs }) => (isGone(id) ? [] : needs)));
    for (const { id, hasLeftovers } of parts) {
      const gone = isGone(id) && !needed.has(id);
      const entry = gone || hasLeftovers ? this.#written.get(id) : undefined;
      if (!entry) continue;
      // Backwards, so that a list goes before what it names.
      for (const [path, digest] of [...entry.files].reverse()) {
        if (!gone && digest !== LEFTOVER) continue;
        const location = `${this.#root}/${entry.folder}/${path}`;
        if (exists(location)) this.counts.removed++;
        rmSync(location, { force: true });
        removeEmptyFolders(dirname(location), this.#root);
        entry.files.delete(path);
      }
      if (gone) this.#written.remove(id);
      else this.#written.put(id, entry);
    }
  }

  [Symbol.dispose](): void {
    rmSync(this.#staging, { recursive: true, force: true });
    this.#written.close();
  }

  async #changedAmong(planned: Planned[], folder: string, ours?: Map<string, string>): Promise<Planned[]> {
    const changed: Planned[] = [];
    for (const file of planned) {
      const location = `${folder}/${file.path}`;
      const recorded = ours?.get(file.path);
      if (recorded === undefined && !this.#takesOver && exists(location)) {
        if (await hasContent(location, file.content)) continue;
        throw new RegistryError(
          "conflict",
          `${location} is in the way, and no export wrote it. Move it away, or export into an empty folder.`,
        );
      }
      if (recorded !== file.digest || !looksIntact(location, file.content)) changed.push(file);
    }
    return changed;
  }

  /** Files to make hard links to, by digest. */
  #linkTargetsOf({ resembles }: SitePart): Map<string, string> {
    const other = resembles === undefined ? undefined : this.#written.get(resembles);
    if (!other) return new Map();
    return new Map(Array.from(other.files, ([path, digest]) => [digest, `${this.#root}/${other.folder}/${path}`]));
  }

  #draft(): string {
    return `${this.#staging}/${this.#drafts++}`;
  }

  async #writeFolder(location: string, files: Planned[], linkTargets: Map<string, string>): Promise<void> {
    const draft = this.#draft();
    const folders = new Set<string>();
    const makeFolder = (folder: string): void => {
      if (folders.has(folder)) return;
      if (folder !== draft) makeFolder(dirname(folder));
      mkdirSync(folder);
      folders.add(folder);
    };
    for (const { path, content, digest } of files) {
      const file = `${draft}/${path}`;
      makeFolder(dirname(file));
      if (isPlain(content)) createFile(file, content, linkTargets.get(digest));
      else await createDeferredFile(file, content);
      linkTargets.set(digest, file);
    }
    mkdirSync(dirname(location), { recursive: true });
    renameSync(draft, location);
  }

  async #writeFiles(folder: string, files: Planned[], linkTargets: Map<string, string>): Promise<void> {
    for (const { path, content, digest } of files) {
      const [draft, file] = [this.#draft(), `${folder}/${path}`];
      const target = linkTargets.get(digest);
      if (isPlain(content)) createFile(draft, content, target && looksIntact(target, content) ? target : undefined);
      else await createDeferredFile(draft, content);
      mkdirSync(dirname(file), { recursive: true });
      renameSync(draft, file);
    }
  }
}
