import { OBJECT_ID } from "./git/objects.ts";

/** A commit's id, or a tag's whole name. */
export type GitRef = { commit: string } | { tag: string };

export const refName = (ref: GitRef): string => ("commit" in ref ? ref.commit : ref.tag);

/** Where one kind of code host has its pages. Each function gives what follows the repository's URL and a slash. */
export interface LinkShapes {
  /** `path` is percent-encoded. The host must also show a folder or an image there, as a README's links do not say which. */
  file(ref: GitRef, path: string): string;
  folder(ref: GitRef, path: string): string;
  tag(name: string): string;
  release(tag: string): string;
  /** What changed from one tag or commit to another. */
  comparison(from: string, to: string): string;
}

/** What a package's file says about where its code is. */
export interface LinkedRepository {
  url: string;
  kind?: string;
  /** Its publisher gave the URL, and it may be on any host. */
  isUploaded?: boolean;
}

/** Undefined for a host whose pages are not known. */
export type LinkShapesOf = (repository: LinkedRepository) => LinkShapes | undefined;

/** One version's pages on its code host. */
export interface VersionLinks {
  /** `path` is percent-encoded, and starts at the repository's root. */
  file(path: string): string;
  folder(path: string): string;
}

export function versionLinks(url: string, shapes: LinkShapes | undefined, ref: string): VersionLinks | undefined {
  const at = OBJECT_ID.test(ref.toLowerCase()) ? { commit: ref } : { tag: ref };
  return (
    shapes && {
      file: (path) => pageOf(url, shapes.file(at, path)),
      folder: (path) => pageOf(url, shapes.folder(at, path)),
    }
  );
}

/** `url` may be a clone's. */
export function pageOf(url: string, rest: string): string {
  return `${url.replace(/(\.git)?\/?$/i, "")}/${rest}`;
}
