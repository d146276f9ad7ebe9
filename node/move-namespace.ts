import { filesOfNamespace, markNamespace } from "../registry/auth/privacy-changes.ts";
import { formatAddress, type Name } from "../registry/domain/address.ts";
import { encodeText, textIn } from "../registry/domain/bytes.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { keptHashesIn } from "../registry/domain/kept-files.ts";
import { addressAt, keyFolder, namespacePath, packageFolder } from "../registry/domain/tree-paths.ts";
import type { Blobs } from "../registry/ports/blobs.ts";
import { createFolderFiles } from "../registry/storage/node/folder-files.ts";
import { recoverKeys } from "../registry/tree/edit-tree.ts";
import { settleChanges } from "../registry/tree/logged-change.ts";
import { keepBlob } from "../registry/verify/staging.ts";
import { accessPortsOf, openPrivateWorkspace } from "./private-workspace.ts";
import { commandActor, type Workspace } from "./workspace.ts";

async function copyKeptFiles(file: Uint8Array, from: Blobs, to: Blobs): Promise<void> {
  for (const sha256 of keptHashesIn(file)) {
    const content = (await to.check(sha256)) === "whole" ? undefined : await from.open(sha256);
    if (content) await keepBlob(to, content);
  }
}

/**
 * Takes a namespace's packages, keys and kept files to the other tree, and returns the number of files in the tree.
 * It copies everything, switches, and only then removes: run again after an interruption, it finishes.
 */
export async function moveNamespace(workspace: Workspace, namespace: Name, toPrivate: boolean): Promise<number> {
  const access = accessPortsOf(workspace);
  const isPrivate = (await access.store.privacy()).namespaces.includes(namespace);
  using own = await openPrivateWorkspace(workspace);
  const [from, to] = toPrivate ? [workspace, own] : [own, workspace];
  await settleChanges(from.ports);
  await recoverKeys(from.ports, namespace);
  const source = createFolderFiles(from.dataFolder);
  const { sha256 } = from.ports.hasher;
  const files: { path: string; storedAs: string; bytes: Uint8Array; isThere: boolean }[] = [];
  for (const { path, storedAs = path, shadows, unreadable } of await filesOfNamespace(from.storedFiles, namespace)) {
    const bytes = unreadable || shadows?.length ? undefined : (await from.storedFiles.read(path))?.bytes;
    if (!bytes || (addressAt(path) && textIn(bytes) === undefined))
      throw new RegistryError("invalid-file", `${storedAs} cannot be moved. \`validate\` says what is wrong.`);
    const there = await to.storedFiles.read(path);
    if (there && sha256(there.bytes) !== sha256(bytes)) {
      throw new RegistryError("conflict", `${path} is in both trees, and differs. Remove one. Nothing was moved.`);
    }
    // For a namespace that is public already, only an interrupted move may be finished.
    if (!there && !toPrivate && !isPrivate) {
      throw new RegistryError(
        "conflict",
        `${namespace} is not a private namespace, and ${path} is private for a reason of its own. Nothing was moved. To make all of it public, first run \`private add ${namespace} --move\`.`,
      );
    }
    files.push({ path, storedAs, bytes, isThere: there !== undefined });
  }
  const changed = (path: string): RegistryError =>
    new RegistryError("conflict", `${path} changed during the move. Stop the server, keep one copy, and move again.`);
  const folders = [packageFolder("provider", namespace), packageFolder("module", namespace), keyFolder(namespace)];
  const remembered = [
    ...(await Promise.all(folders.map(from.ports.remembered.under))).flat(),
    ...(await from.ports.remembered.of([namespacePath(namespace)], { withEntries: true })),
  ];
  // A package whose file is gone is never made public, so its name stays where it is.
  const moved = new Set(files.map(({ path }) => path));
  const leaving = remembered.filter(({ path }) => toPrivate || moved.has(path) || !addressAt(path));
  await to.ports.remembered.add(leaving);
  for (const { entry } of leaving)
    await copyKeptFiles(encodeText(JSON.stringify(entry)), from.ports.blobs, to.ports.blobs);
  for (const { path, bytes, isThere } of files) {
    if (addressAt(path)) await copyKeptFiles(bytes, from.ports.blobs, to.ports.blobs);
    if (!isThere && !(await to.storedFiles.write(path, bytes, undefined))) throw changed(path);
    to.afterWrite();
  }
  if (isPrivate !== toPrivate) await markNamespace(access, namespace, toPrivate, commandActor());
  // Before the files go, or the health page would name them as missing.
  await from.ports.remembered.remove(leaving.map(({ path }) => path));
  for (const { path, storedAs, bytes } of files) {
    if (!(await source.replace(storedAs, undefined, sha256(bytes)))) throw changed(path);
    from.afterWrite();
    // Or a failure that the crawler remembers would go on naming it on the health page.
    const address = addressAt(path);
    if (address) await from.ports.crawlStore.put([{ address: formatAddress(address) }]);
  }
  return files.length;
}
