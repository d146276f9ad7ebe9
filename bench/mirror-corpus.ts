import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { decodeText } from "../registry/domain/bytes.ts";
import { defaultRepository, formatRepository, PUBLIC_GITHUB, repositoryNameOf } from "../registry/domain/repository.ts";
import { addressAt, TREE_ROOTS } from "../registry/domain/tree-paths.ts";
import { listAll } from "../registry/ports/tree.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";
import { readPackage, readSettings } from "../registry/tree/read-tree.ts";
import type { GitHub } from "../testkit/github/index.ts";

const ZIP_BYTES = 10_000_000;

/**
 * Copies a tree, with its URLs pointing at the stand-in, and gives the stand-in a repository with the tags, releases
 * and asset names of each package. Returns the repositories' names.
 */
export async function mirrorCorpus(corpus: string, data: string, github: GitHub): Promise<string[]> {
  const tree = createFileTree(corpus);
  const { aliases } = await readSettings(tree);
  const names: string[] = [];
  for (const root of TREE_ROOTS) {
    for (const { path } of await listAll(tree, root)) {
      const content = await tree.read(path);
      if (!content) continue;
      const address = addressAt(path);
      mkdirSync(dirname(join(data, path)), { recursive: true });
      const text = address && decodeText(content.bytes).replaceAll(PUBLIC_GITHUB, github.url);
      writeFileSync(join(data, path), text ?? content.bytes);
      const file = address && (await readPackage(tree, address));
      if (!address || !file) continue;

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
        releases: (tag) => assets.get(tag)?.map((asset) => ({ name: asset, size: ZIP_BYTES })),
      });
      names.push(name);
    }
  }
  return names;
}
