import type { PackageStatus } from "./status-schema.ts";

/** Where in which repository a crawled package's new versions are looked for. */
export function originFacts(status: PackageStatus): Record<string, string | undefined> {
  const { repository_host: host, repository_kind: kind, directory, tag_prefix } = status;
  return { Host: host && kind ? `${host} (${kind})` : host, Directory: directory, "Tag prefix": tag_prefix };
}
