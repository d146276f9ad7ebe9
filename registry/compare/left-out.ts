import type { DocsManifest } from "../docs/model.ts";

export interface LeftOut {
  paths: string[];
  /** Whether there are others, which the manifest does not name. */
  hasMore: boolean;
  notes: string[];
}

/** The files that a version's docs lack, of those that matter. A note that names no file may be about any. */
export function leftOutOf(manifest: DocsManifest, matters: (path: string) => boolean): LeftOut {
  const found = manifest.notes
    .map((note) => ({ note, path: /^(.+?) was left out[:,] /s.exec(note)?.[1] }))
    .filter(({ path }) => path === undefined || matters(path));
  const paths = found.flatMap(({ path }) => path ?? []);
  return { paths, hasMore: paths.length < found.length, notes: found.map(({ note }) => note) };
}
