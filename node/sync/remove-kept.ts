import { chunk, difference } from "es-toolkit";
import { BATCH_FILES } from "../../registry/admin/file-batch.ts";
import { isInNamespaces } from "../../registry/auth/public-tree.ts";
import type { Name } from "../../registry/domain/address.ts";
import { listFiles } from "./copy.ts";
import type { Endpoint } from "./endpoint.ts";
import { keptHashesAt } from "./kept-copy.ts";

/** The hashes of the kept files that packages of these namespaces name. */
export async function hashesIn(tree: Endpoint, namespaces: ReadonlySet<Name>): Promise<string[]> {
  return keptHashesAt(
    tree,
    [...(await listFiles(tree)).keys()].filter((path) => isInNamespaces(namespaces, path)),
  );
}

export async function storedAmong(endpoint: Endpoint, hashes: readonly string[]): Promise<string[]> {
  const stored: string[] = [];
  for (const batch of chunk(hashes, BATCH_FILES)) {
    const sizes = await endpoint.keptSizes(batch);
    stored.push(...batch.filter((_, at) => sizes[at] !== null));
  }
  return stored;
}

/** Removes kept files of packages that have left a tree, so that their URLs close. One that another package names stays. */
export async function removeKeptFiles(endpoint: Endpoint, hashes: readonly string[]): Promise<void> {
  const stored = await storedAmong(endpoint, hashes);
  if (stored.length === 0) return;
  const named = await keptHashesAt(endpoint, (await listFiles(endpoint)).keys());
  for (const hash of difference(stored, named)) await endpoint.removeKept(hash);
}
