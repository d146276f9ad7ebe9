/** Has what an export needs besides the routes. Visitors are never served from it. */
export const SITE_PRIVATE_FOLDER = ".tofu-registry";

/** Content that is costly to produce, and only asked for when its identity has changed. */
export interface DeferredContent {
  identity: string;
  produce(): Promise<Uint8Array | ReadableStream<Uint8Array>>;
}

export type SiteContent = string | Uint8Array | DeferredContent | { linkTo: string };

/** Files of a static site that come and go together, such as those of one package. */
export interface SitePart {
  /** The path of its folder or only file. */
  id: string;
  folder: string;
  /** By path within the folder. They appear in this order, so a list follows what it names. */
  files: Map<string, SiteContent>;
  /** A part published earlier that has many of the same files. */
  resembles?: string;
  /** Shared parts that must stay for as long as this one does. */
  needs?: string[];
}

export interface Site {
  /** Writes what is new or changed. What the part no longer has stays until `removeLeftovers`. */
  publish(part: SitePart): Promise<void>;
  /** Removes files that published parts no longer have, and the parts that are gone unless another needs them. */
  removeLeftovers(isGone: (id: string) => boolean): Promise<void>;
}
