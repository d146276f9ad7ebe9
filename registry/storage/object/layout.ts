import { blobName } from "../../ports/blobs.ts";

// Every key of the bucket is built here. A root is "" or ends in a slash, and has one tree and its kept files.

export const PRIVATE_ROOT = "private/";
export const UPLOADS_PREFIX = "uploads/";
export const UPSTREAMS_PREFIX = "upstreams/";
export const STAGING_PREFIX = "staging/";
export const SIGNING_KEY = "state/signing-key.asc";

export function upstreamRoot(host: string): string {
  return `${UPSTREAMS_PREFIX}${host}/`;
}

/** Paths match in any case, so keys are in lower case. An object's metadata has its path as it was written. */
export function treeKey(root: string, path: string): string {
  return `${root}tree/${path.toLowerCase()}`;
}

export function recordKey(root: string, name: string): string {
  return root + name;
}

export function blobKey(root: string, sha256: string): string {
  return blobPrefix(root) + blobName(sha256);
}

export function blobPrefix(root: string): string {
  return `${root}blobs/`;
}

/** Where the bytes of a damaged object go. */
export function damagedKey(key: string, time: number): string {
  return damagedPrefix(key) + time;
}

export function damagedPrefix(key: string): string {
  return `damaged/${key}.`;
}
