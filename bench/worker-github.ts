import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../registry/domain/limits.ts";
import { defaultRepository, formatRepository, repositoryNameOf } from "../registry/domain/repository.ts";
import { newestFirst, withoutV } from "../registry/domain/version.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";
import { listPackages, readPackage, readSettings } from "../registry/tree/read-tree.ts";
import type { GitHub, Repo } from "../testkit/github/index.ts";
import { providerAssets } from "../testkit/releases.ts";

/** Gives the stand-in a repository for each package, with the tags that its file lists and nothing new. */
export async function mirrorOnGitHub(github: GitHub, corpus: string): Promise<void> {
  const tree = createFileTree(corpus);
  const { aliases } = await readSettings(tree);
  const made = new Set<string>();
  for (const quota of ["core", "graphql"] as const) github.setQuota(quota, { limit: 1_000_000 });
  for (const address of await listPackages(tree, "")) {
    const file = await readPackage(tree, address).catch(() => undefined);
    const repository = (file?.repository && repositoryNameOf(file.repository)) || defaultRepository(address, aliases);
    const name = formatRepository(repository).toLowerCase();
    if (!file || made.has(name)) continue;
    made.add(name);
    const versions = file.versions
      .toSorted(newestFirst)
      .map(({ version }) => version)
      .reverse();
    if (address.kind === "module") github.createLightRepo(name, { tags: versions });
    else {
      const tags = versions.map((version) => `v${withoutV(version)}`);
      github.createLightRepo(name, { tags, releases: () => [{ name: "SHA256SUMS", size: 1 }] });
    }
  }
}

/** A release whose zips are just small enough for a Worker to hash, and a file in the tree that watches it. */
export function addLargeRelease(github: GitHub, data: string): Repo {
  const repo = github.createRepo("bench/terraform-provider-large");
  const options = { version: "1.0.0", platforms: ["linux_amd64", "linux_arm64"], binary: randomBytes(60 * MIB) };
  repo.release("v1.0.0", providerAssets({ ...options, repository: repo.name }));
  mkdirSync(join(data, "providers/b/bench"), { recursive: true });
  writeFileSync(join(data, "providers/b/bench/large.json"), '{"versions": []}');
  return repo;
}
