import type { Address } from "../domain/address.ts";
import type { Countersigner } from "../domain/pgp/countersigning.ts";
import type { UnsignedPolicy } from "../domain/trust.ts";
import type { BackgroundJob } from "./background-job.ts";
import type { Blobs } from "./blobs.ts";
import type { DocsStore } from "./docs-store.ts";
import type { Ports } from "./ports.ts";
import type { SearchIndex } from "./search-index.ts";
import type { TreeFiles } from "./tree-files.ts";
import type { IndexReader, TreeIndex } from "./tree-index.ts";
/** What the protocols are answered from. */
export interface Catalog {
  index: IndexReader;
  blobs: Pick<Blobs, "sizeOf" | "open" | "check">;
  policy: UnsignedPolicy;
  countersigner(): Promise<Countersigner>;
  /** The public URL without a final slash, or "" for links relative to the host. */
  baseUrl: string;
  /** Set for a caller who may fetch the versions that wait for approval. */
  servesPending?: boolean;
  /** Told of each download that is sent to its origin for lack of a kept copy. It must return at once. */
  wish?(address: Address, version: string): void;
}

/** What a runtime provides for one partition: the public packages, or the private ones. */
export interface PartitionAdapters {
  /** A write to this tree is indexed before it returns. */
  ports: Ports;
  /** Lookups that work, or wait, while the index is being built. */
  reader(): IndexReader;
  /** The complete index. Until it is built, this waits or fails with `not-ready`. */
  index(): Promise<TreeIndex>;
  isReady(): boolean;
  /** Grows whenever a lookup may give another result. */
  revision(): number;
  search(): SearchIndex | Promise<SearchIndex>;
  docs: DocsStore;
  /** The tree's files as `sync` copies them. */
  files: TreeFiles;
  /** Indexes files that were replaced through `files`. If that fails it is done later. */
  refresh(paths: readonly string[]): Promise<void>;
  /** Where the parts of a large file wait to be joined. */
  parts: Blobs;
  afterJoin?(): Promise<void>;
  /** What a server that keeps running must do to keep these current. */
  jobs?: BackgroundJob[];
}

/** One partition, as the features see it. */
export interface Partition extends PartitionAdapters {
  catalog(): Catalog;
  /** The bytes a day that fetching docs in the background may download. 0 where nothing fetches them. */
  docsBudget: number;
  /** Whether each package's latest docs are fetched without anyone asking. */
  fetchesLatestDocs: boolean;
  /** How long a page waits for docs that are being fetched, in milliseconds. */
  docsWait: number;
  /** `save` returns whether there were unsaved wishes, and `job` keeps calling it. */
  wishes: { save(): Promise<boolean>; job: BackgroundJob };
}
