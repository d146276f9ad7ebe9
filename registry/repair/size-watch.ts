import { LRUCache } from "lru-cache";
import type { Blobs } from "../ports/blobs.ts";
import type { LostFile } from "../ports/damage-store.ts";
import type { FileStores, MirrorStores } from "../ports/mirror-stores.ts";
import type { Suspects } from "./inspect.ts";

const FILES_REMEMBERED = 100_000;

/** Notices when a file that was stored has gone or changed its size. Requests ask for sizes anyway. */
export class SizeWatch {
  readonly #sizes = new LRUCache<string, number>({ max: FILES_REMEMBERED });
  readonly #changed = new Map<string, LostFile["condition"]>();

  /** The files that have changed since the last call. */
  take(): Suspects {
    const changed = new Map(this.#changed);
    this.#changed.clear();
    return changed;
  }

  /** The same store, watched. A cache is not expected to keep its files. */
  over(name: string, blobs: Blobs, { isCache = false } = {}): Blobs {
    const note = (sha256: string, size: number | undefined): void => void this.#sizes.set(`${name} ${sha256}`, size);
    const sizeOf: Blobs["sizeOf"] = async (sha256) => {
      const size = await blobs.sizeOf(sha256);
      const known = this.#sizes.get(`${name} ${sha256}`);
      if (known === size) return size;
      if (known !== undefined && size !== undefined) this.#changed.set(sha256, "damaged");
      if (known !== undefined && size === undefined && !isCache) this.#changed.set(sha256, "missing");
      note(sha256, size);
      return size;
    };
    const stage: Blobs["stage"] = async (content) => {
      const staged = await blobs.stage(content);
      return { ...staged, keep: () => staged.keep().then(() => note(staged.sha256, staged.size)) };
    };
    const remove: Blobs["remove"] = (sha256, options) =>
      blobs.remove(sha256, options).then(() => note(sha256, undefined));
    return { ...blobs, sizeOf, stage, remove };
  }

  overMirrors(stores: MirrorStores): MirrorStores {
    const watched = <T extends FileStores>(name: string, files: T): T => ({
      ...files,
      permanent: this.over(name, files.permanent),
      cache: this.over(`${name} cache`, files.cache, { isCache: true }),
    });
    return {
      ...stores,
      upstream: (host) => watched(host, stores.upstream(host)),
      engine: watched("engine", stores.engine),
    };
  }
}
