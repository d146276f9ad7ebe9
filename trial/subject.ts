import type { Tag } from "../testkit/git/history.ts";
import type { DiskRepo } from "../testkit/github/disk-repo.ts";
import type { Registry } from "./registry.ts";
import type { Session } from "./session.ts";

/** The version that is tried, in a registry that has crawled it. */
export interface Subject {
  session: Session;
  registry: Registry;
  repo: DiskRepo;
  tag: string;
  address: string;
}

export const versionOf = (tag: string): string => tag.replace(/^v/, "");

/** The tags that are plainly versions, lowest first. */
export function releaseTags(tags: readonly Tag[]): Tag[] {
  return tags
    .filter(({ name }) => /^v?(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}$/.test(name))
    .sort((a, b) => versionOf(a.name).localeCompare(versionOf(b.name), "en", { numeric: true }));
}
