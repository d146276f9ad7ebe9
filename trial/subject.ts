import type { FoundRepository } from "./find-repositories.ts";
import type { Registry } from "./registry.ts";
import type { Session } from "./session.ts";

/** One of a monorepo's modules. */
export interface Part {
  directory: string;
  tagPrefix: string;
}

export interface Release {
  tag: string;
  version: string;
}

/** The version that is tried, in a registry that has crawled it. */
export interface Subject extends Release {
  session: Session;
  registry: Registry;
  repository: FoundRepository;
  /** The module's folder in the repository, or ".". */
  directory: string;
  address: string;
}

/** The tags that are plainly versions, lowest first. */
export function releasesAmong(tags: readonly string[], prefix = ""): Release[] {
  return tags
    .filter((tag) => tag.startsWith(prefix) && /^v?(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}$/.test(tag.slice(prefix.length)))
    .map((tag) => ({ tag, version: tag.slice(prefix.length).replace(/^v/, "") }))
    .sort((a, b) => a.version.localeCompare(b.version, "en", { numeric: true }));
}
