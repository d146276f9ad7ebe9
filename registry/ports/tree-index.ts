import type { Address, ModuleAddress, Name, ProviderAddress } from "../domain/address.ts";
import type { Aliases } from "../domain/aliases.ts";
import type { Blacklist } from "../domain/blacklist.ts";
import type { FileReference, NamedFile } from "../domain/file-references.ts";
import type { KeyHistory } from "../domain/first-key.ts";
import type { KeyFacts, OwnerKeys } from "../domain/keyring.ts";
import type { NamespaceFile } from "../domain/namespace-file.ts";
import type { InvalidVersion } from "../domain/package-file.ts";
import type { Approval, Deprecation, ModuleVersion, ProviderVersion, Withdrawal } from "../domain/package-schema.ts";
import type { FileState } from "../domain/package-states.ts";
import type { Loss } from "../domain/remembered.ts";
import type { TrustFacts } from "../domain/trust.ts";

// The index holds facts from one file each. Keys, blacklist and policy are applied when a request is
// answered, so that no change to one file makes another's entry stale.

export interface IndexedVersion extends Omit<TrustFacts, "protocols"> {
  /** Canonical. */
  version: string;
  /** A position in the provider's `builds`. */
  build: number;
  discovered?: string;
  approval?: Approval;
  withdrawn?: Withdrawal;
}

interface IndexedPackage {
  repository?: string;
  repositoryKind?: string;
  isReplaced?: boolean;
  isUploaded?: boolean;
  warnings: string[];
  deprecations?: Deprecation[];
  states?: FileState[];
  invalid?: InvalidVersion[];
}

export interface IndexedProvider extends IndexedPackage, KeyHistory {
  /** The few combinations of protocols and `os_arch` platforms that a provider's versions share. */
  builds: { protocols: string[]; platforms: string[] }[];
  versions: IndexedVersion[];
}

export interface IndexedRelease extends KeyHistory {
  /** Its `version` is canonical. */
  record: ProviderVersion;
}

export interface IndexedModule extends IndexedPackage {
  versions: ModuleVersion[];
}

/** It is in the state `pending` if it asks for approval. */
type IndexedNamespace = Pick<NamespaceFile, "keys"> & Pick<IndexedPackage, "states">;

export type IndexedContent = IndexedProvider | IndexedModule | KeyFacts[] | IndexedNamespace | Aliases | Blacklist;

export interface IndexedFile {
  path: string;
  stamp: string;
  /** Undefined when the file is invalid: what was indexed before then stays. */
  content?: IndexedContent;
  releases?: IndexedRelease[];
  /** The stored files that its valid entries name. */
  files?: NamedFile[];
  /** What the file lacks of the versions that the state remembers. */
  losses?: Loss[];
  problem?: string;
}

export interface Settings {
  aliases: Aliases;
  blacklist: Blacklist;
}

export interface FileProblem {
  path: string;
  problem: string;
}

export interface IndexTotals {
  providers: number;
  modules: number;
  providerVersions: number;
  moduleVersions: number;
  keyFiles: number;
  invalidFiles: number;
}

export interface IndexReader {
  settings(): Promise<Settings>;
  ownerKeys(owner: Name): Promise<OwnerKeys>;
  provider(address: ProviderAddress): Promise<IndexedProvider | undefined>;
  release(address: ProviderAddress, version: string): Promise<IndexedRelease | undefined>;
  module(address: ModuleAddress): Promise<IndexedModule | undefined>;
  /** What is wrong with a package's file, if it has one and anything is. */
  problem(address: Address): Promise<string | undefined>;
}

export interface TreeIndex extends IndexReader {
  /** The next indexed paths after the given one, in path order. */
  stampsAfter(path: string, limit: number): Promise<{ path: string; stamp: string }[]>;
  /** The files whose path starts with any of these texts, in path order, with how many versions each has. */
  filesUnder(prefixes: readonly string[]): Promise<{ path: string; versions: number }[]>;
  /** The next paths under a prefix, in path order. With a state, only the files that are in it. */
  pathsUnder(prefix: string, options: { after?: string; state?: FileState; limit: number }): Promise<string[]>;
  /** Each file's rows change together. */
  put(files: Iterable<IndexedFile> | AsyncIterable<IndexedFile>): Promise<void>;
  remove(paths: readonly string[]): Promise<void>;
  /** Grows with every change, whichever process made it. */
  generation(): Promise<number>;
  problems(): Promise<FileProblem[]>;
  /** The first files that have any, in path order. */
  losses(limit: number): Promise<{ path: string; losses: Loss[] }[]>;
  /** Those of the paths that are not indexed. */
  absent(paths: readonly string[]): Promise<string[]>;
  /** Who names these stored files. An invalid file has the references that it had when it was last valid. */
  references(hashes: readonly string[]): Promise<FileReference[]>;
  totals(): Promise<IndexTotals>;
  allKeys(): Promise<{ path: string; keys: KeyFacts[] }[]>;
}
