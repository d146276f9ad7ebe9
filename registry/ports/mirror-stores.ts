import type { Host } from "../domain/host.ts";
import type { Blobs } from "./blobs.ts";
import type { Tree } from "./tree.ts";

export interface FileStores {
  /** Archives that were pulled through. `gc` removes those that can be fetched again. */
  cache: Blobs;
  /** Checksums, signatures and everything imported. `gc` leaves it alone. */
  permanent: Blobs;
}

/** What is stored from one other registry. Nothing is created until something is written. */
export interface UpstreamStore extends FileStores {
  host: Host;
  tree: Tree;
  /** Files about the upstream as a whole, beside its tree. */
  records: Pick<Tree, "read" | "write">;
  /** Whether what is written through this was fetched with a credential. Undefined if that is not known. */
  needsToken?: boolean;
  /** Set if the versions that are added through this wait for approval: how many of one package then may. */
  mostWaiting?: number;
}

export interface EngineStore extends FileStores {
  records: Pick<Tree, "read" | "write">;
}

export interface MirrorStores {
  /** The hosts that something is stored from, in order of name. */
  hosts(): Promise<Host[]>;
  /** Set where those are too costly to find for each request, so that `hosts` names none. */
  findHosts?(): Promise<Host[]>;
  upstream(host: Host): UpstreamStore;
  engine: EngineStore;
}
