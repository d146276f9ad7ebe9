import { difference, partition, uniq } from "es-toolkit";
import { rememberedOfNamespace } from "../registry/auth/privacy-changes.ts";
import { docsFilesOf } from "../registry/docs/stored-docs.ts";
import { formatAddress, type Name, parseAddress } from "../registry/domain/address.ts";
import { encodeText } from "../registry/domain/bytes.ts";
import { keptHashesIn } from "../registry/domain/kept-files.ts";
import { type RememberedVersion, wasDeleted } from "../registry/domain/remembered.ts";
import { MINUTE, SECOND } from "../registry/domain/time.ts";
import { filesOfEntry } from "../registry/domain/tombstone.ts";
import { addressAt } from "../registry/domain/tree-paths.ts";
import type { BackgroundJob } from "../registry/ports/background-job.ts";
import { createSqlDocsStore } from "../registry/storage/sql/sql-docs-store.ts";
import { rememberedPaths } from "../registry/tree/losses.ts";
import { keepBlob } from "../registry/verify/staging.ts";
import { takeBackupLock } from "./backup/backup-lock.ts";
import { hasPrivateWorkspace, inPrivateWorkspace, openPrivateWorkspace } from "./private-workspace.ts";
import { localEndpoint } from "./sync/endpoint.ts";
import { hashesIn, removeKeptFiles, storedAmong } from "./sync/remove-kept.ts";
import type { Workspace } from "./workspace.ts";

// Beside its tree, the public partition has records and files of a namespace that was public. Its health page would
// name the packages, and the files would stay at their URLs.

export function keptHashesOf(remembered: readonly RememberedVersion[]): string[] {
  return keptHashesIn(encodeText(JSON.stringify(remembered.map(({ entry }) => entry))));
}

export async function copyKeptFiles(from: Workspace, to: Workspace, hashes: readonly string[]): Promise<void> {
  await to.ports.references.reserve(hashes);
  for (const hash of hashes) {
    const content = (await to.ports.blobs.check(hash)) === "whole" ? undefined : await from.ports.blobs.open(hash);
    if (content) await keepBlob(to.ports.blobs, content);
  }
}

/** Removes a partition's records of these files. */
export async function forgetFiles({ ports }: Workspace, paths: readonly string[]): Promise<void> {
  await ports.remembered.remove(paths);
  for (const address of paths.flatMap((path) => addressAt(path) ?? []).map(formatAddress)) {
    await ports.crawlStore.forget([address]);
    for (const collection of ["packages", "docs"]) await ports.damage.replace(collection, address, []);
  }
}

export async function removeDocs(
  { ports: { blobs }, database }: Workspace,
  namespaces: ReadonlySet<Name>,
): Promise<void> {
  const docs = createSqlDocsStore(database);
  async function hashesOf(addresses: readonly string[]): Promise<string[]> {
    const hashes: string[] = [];
    for (const address of addresses) {
      for (const version of await docs.storedVersions(address))
        hashes.push(...(await docsFilesOf({ blobs, docs }, { address, version })).map(({ sha256 }) => sha256));
    }
    return hashes;
  }
  const isLeftover = (address: string): boolean => namespaces.has(parseAddress(address).namespace);
  const [own, others] = partition(await docs.storedAddresses(), isLeftover);
  if (own.length === 0) return;
  // A manifest names its bundle, so it goes last.
  for (const hash of difference(await hashesOf(own), await hashesOf(others)).reverse()) await blobs.remove(hash);
  for (const address of own) await docs.forget(address);
}

/** Removes the files that the other partition now has, unless a version that stays names them. */
export async function removeMovedFiles(
  workspace: Workspace,
  hashes: Iterable<string>,
  leaving: readonly RememberedVersion[],
): Promise<void> {
  const { ports } = workspace;
  const [moved, paths] = [new Set(hashes), new Set(leaving.map(({ path }) => path))];
  // What an interrupted deletion has left is not copied. Without its tombstone here, it would be served again.
  for (const { entry } of leaving.filter(wasDeleted))
    for (const hash of entry ? filesOfEntry(entry) : []) moved.add(hash);
  // A version that the tree has lost is named only by the state.
  for await (const page of rememberedPaths(ports)) {
    if (moved.size === 0) break;
    const others = await ports.remembered.of(
      page.filter((path) => !paths.has(path)),
      { withEntries: true },
    );
    for (const hash of keptHashesOf(others)) moved.delete(hash);
  }
  await removeKeptFiles(localEndpoint(workspace), [...moved]);
}

/** Takes what the public partition has of the private namespaces to the private one. The caller holds the backup lock. */
export async function removePublicLeftovers(workspace: Workspace): Promise<void> {
  const { ports } = workspace;
  const { namespaces } = await workspace.privacy.read();
  if (namespaces.size === 0) return;
  const leaving = (await Promise.all([...namespaces].map((name) => rememberedOfNamespace(ports, name)))).flat();
  const own = hasPrivateWorkspace(workspace)
    ? await inPrivateWorkspace(workspace, (one) => hashesIn(localEndpoint(one), namespaces))
    : [];
  const stored = uniq(await storedAmong(localEndpoint(workspace), [...own, ...keptHashesOf(leaving)]));
  if (stored.length + leaving.length > 0) {
    using to = await openPrivateWorkspace(workspace);
    await copyKeptFiles(workspace, to, stored);
    await to.ports.remembered.add(leaving);
    await removeMovedFiles(workspace, stored, leaving);
    await forgetFiles(workspace, uniq(leaving.map(({ path }) => path)));
  }
  await removeDocs(workspace, namespaces);
}

/** For what an earlier release's move, or `private add` after `forget`, has left. */
export function publicLeftoversJob(workspace: Workspace): BackgroundJob {
  let done = "";
  return {
    failure: "The public copies of private files could not be removed",
    restAfterFailure: MINUTE,
    async step(signal) {
      const namespaces = [...(await workspace.privacy.read()).namespaces].join();
      if (namespaces === done) return SECOND;
      using _lock = await takeBackupLock(workspace.state.folder, signal);
      await removePublicLeftovers(workspace);
      done = namespaces;
      return SECOND;
    },
  };
}
