import { defaultRepository, formatRepository, PUBLIC_GITHUB, repositoryNameOf } from "../registry/domain/repository.ts";
import { DAY } from "../registry/domain/time.ts";
import { addressAt, TREE_ROOTS } from "../registry/domain/tree-paths.ts";
import { listAll } from "../registry/ports/tree.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";
import { listPackages, readPackage, readSettings } from "../registry/tree/read-tree.ts";
import { folderWith } from "../testkit/files.ts";
import type { GitHub } from "../testkit/github/index.ts";

const ZIP_BYTES = 10_000_000;

/** Copies a tree, with its URLs pointing at the stand-in. */
export async function copyCorpus(corpus: string, data: string, github: GitHub): Promise<void> {
  const tree = createFileTree(corpus);
  for (const root of TREE_ROOTS) {
    for (const { path } of await listAll(tree, root)) {
      const bytes = (await tree.read(path))?.bytes;
      if (!bytes) continue;
      const copy = addressAt(path) ? String(Buffer.from(bytes)).replaceAll(PUBLIC_GITHUB, github.url) : bytes;
      folderWith({ [path]: copy }, data);
    }
  }
}

/** Gives the stand-in a repository with the tags, releases and asset names of each package. Returns their names. */
export async function addRepositories(corpus: string, github: GitHub): Promise<string[]> {
  const tree = createFileTree(corpus);
  const { aliases } = await readSettings(tree);
  const names: string[] = [];
  for (const address of await listPackages(tree, "")) {
    const file = await readPackage(tree, address).catch(() => undefined);
    if (!file) continue;
    const name = formatRepository(repositoryNameOf(file.repository ?? "") ?? defaultRepository(address, aliases));
    if (github.site.model.findRepo(name)) continue;
    const assets = new Map<string, string[]>();
    for (const entry of file.versions.toReversed()) {
      const urls = "targets" in entry ? [entry.shasums_url, entry.shasums_signature_url] : [];
      if ("targets" in entry) urls.push(...entry.targets.map(({ download_url }) => download_url));
      const segments = urls.map((url) => url.split("/").map(decodeURIComponent));
      const files = segments.map((parts) => parts.at(-1) ?? "");
      assets.set(segments[0]?.at(-2) ?? entry.version, files);
    }
    github.createLightRepo(name, {
      tags: [...assets.keys()],
      // The crawler downloads the signature of a release that is older than its provider's keys, and there is none.
      releasedFrom: new Date(Date.now() - 60 * DAY),
      releases: (tag) => assets.get(tag)?.map((asset) => ({ name: asset, size: ZIP_BYTES })),
    });
    names.push(name);
  }
  return names;
}
