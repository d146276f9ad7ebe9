import type { Host } from "../domain/host.ts";
import type { BlobCache, Blobs } from "./blobs.ts";
import type { Tree } from "./tree.ts";

export interface FileStores {
  /** Archives that were pulled through. `gc` removes those that can be fetched again. */
  cache: BlobCache;
  /** Checksums, signatures and everything imported. It has no way to remove a file. */
  permanent: Blobs;
}

/** What is stored from one other registry. Nothing is created until something is written. */
export interface UpstreamStore extends FileStores {
  host: Host;
  tree: Tree;
}

export interface EngineStore extends FileStores {
  records: Pick<Tree, "read" | "write">;
}

export interface MirrorStores {
  /** The hosts that something is stored from, in order of name. */
  hosts(): Promise<Host[]>;
  upstream(host: Host): UpstreamStore;
  engine: EngineStore;
}
