import { BUNDLE_FILES, type BundledFile } from "../../registry/admin/file-bundle.ts";
import { fillBundle, keepVerified, type Rejections, replaceFiles } from "../../registry/admin/receive-files.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import type { FilePage, TreeFiles } from "../../registry/ports/tree-files.ts";

/** One end of a copy: a folder here, or a registry behind its admin API. */
export interface Side {
  page(cursor?: string): Promise<FilePage>;
  /** Reads at least one of the files, and at most a bundle. */
  read(paths: readonly string[]): Promise<BundledFile[]>;
  write(files: readonly BundledFile[]): Promise<Rejections>;
  keptSizes(hashes: readonly string[]): Promise<(number | undefined)[]>;
  openKept(sha256: string): Promise<ReadableStream<Uint8Array>>;
  keep(sha256: string, content: ReadableStream<Uint8Array>): Promise<void>;
}

export function localSide(
  files: TreeFiles,
  blobs: Blobs,
  afterWrite: (files: readonly BundledFile[]) => Promise<void>,
): Side {
  return {
    page: files.page,
    read: (paths) => fillBundle(files, paths.slice(0, BUNDLE_FILES)),
    async write(bundle) {
      const rejected = await replaceFiles(files, bundle);
      await afterWrite(bundle.filter(({ path }) => !rejected.some((rejection) => rejection.path === path)));
      return rejected;
    },
    keptSizes: (hashes) => Promise.all(hashes.map((hash) => blobs.sizeOf(hash))),
    async openKept(sha256) {
      const content = await blobs.open(sha256);
      if (!content) throw new Error("It has gone from the state folder.");
      return content;
    },
    keep: (sha256, content) => keepVerified(blobs, sha256, content),
  };
}
