import { accessEvent } from "../registry/auth/access-ports.ts";
import { filesOfNamespace, markNamespace, rememberedOfNamespace } from "../registry/auth/privacy-changes.ts";
import { awaitChanges } from "../registry/auth/public-tree.ts";
import type { Name } from "../registry/domain/address.ts";
import { textIn } from "../registry/domain/bytes.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { keptHashesIn } from "../registry/domain/kept-files.ts";
import type { RememberedVersion } from "../registry/domain/remembered.ts";
import { addressAt } from "../registry/domain/tree-paths.ts";
import type { NamespaceMove } from "../registry/ports/namespace-move.ts";
import type { TreeContent } from "../registry/ports/tree.ts";
import { createFolderFiles } from "../registry/storage/node/folder-files.ts";
import { settleChanges } from "../registry/tree/logged-change.ts";
import { recoverKeys } from "../registry/tree/recover-tree.ts";
import { moveCounts } from "../registry/usage/move-counts.ts";
import { takeBackupLock } from "./backup/backup-lock.ts";
import { accessPortsOf, openPrivateWorkspace } from "./private-workspace.ts";
import {
  copyKeptFiles,
  forgetFiles,
  keptHashesOf,
  removeDocs,
  removeMovedFiles,
  removePublicLeftovers,
} from "./public-leftovers.ts";
import type { Workspace } from "./workspace.ts";

interface Move {
  namespace: Name;
  toPrivate: boolean;
  from: Workspace;
  to: Workspace;
  /** What each file held when it was copied, by its path. */
  copied: Map<string, { storedAs: string; sha256: string }>;
  keptHashes: Set<string>;
}

/** Each is hashed once, though most are named by a file and by the state. */
async function copyNewFiles({ from, to, keptHashes }: Move, hashes: readonly string[]): Promise<void> {
  await copyKeptFiles(
    from,
    to,
    hashes.filter((hash) => !keptHashes.has(hash)),
  );
  for (const hash of hashes) keptHashes.add(hash);
}

function changedMeanwhile(path: string): RegistryError {
  return new RegistryError(
    "conflict",
    `${path} changed during the move. Stop the server, keep one copy, and move again.`,
  );
}

/** Copies the files that are new or have changed since the last call. It checks all before it writes any. */
async function copyFiles(move: Move, isPrivate: boolean): Promise<void> {
  const { namespace, from, to, copied } = move;
  const { sha256 } = from.ports.hasher;
  const files: { path: string; storedAs: string; bytes: Uint8Array; there?: TreeContent }[] = [];
  for (const { path, storedAs = path, shadows, unreadable } of await filesOfNamespace(from.storedFiles, namespace)) {
    const bytes = unreadable || shadows?.length ? undefined : (await from.storedFiles.read(path))?.bytes;
    if (!bytes || (addressAt(path) && textIn(bytes) === undefined))
      throw new RegistryError("invalid-file", `${storedAs} cannot be moved. \`validate\` says what is wrong.`);
    const earlier = copied.get(path)?.sha256;
    if (earlier === sha256(bytes)) continue;
    const there = await to.storedFiles.read(path);
    if (there && ![sha256(bytes), earlier].includes(sha256(there.bytes))) {
      if (copied.size > 0) throw changedMeanwhile(path);
      throw new RegistryError("conflict", `${path} is in both trees, and differs. Remove one. Nothing was moved.`);
    }
    // For a namespace that is public already, only an interrupted move may be finished.
    if (!there && !move.toPrivate && !isPrivate) {
      throw new RegistryError(
        "conflict",
        `${namespace} is not a private namespace, and ${path} is private for a reason of its own. Nothing was moved. To make all of it public, first run \`private add ${namespace} --move\`.`,
      );
    }
    files.push({ path, storedAs, bytes, there });
  }
  for (const { path, storedAs, bytes, there } of files) {
    if (addressAt(path)) await copyNewFiles(move, keptHashesIn(bytes));
    const isSame = there && sha256(there.bytes) === sha256(bytes);
    if (!isSame && !(await to.storedFiles.write(path, bytes, there?.stamp))) throw changedMeanwhile(path);
    copied.set(path, { storedAs, sha256: sha256(bytes) });
    to.afterWrite();
  }
}

/** Copies what the state remembers of the namespace, and returns that. */
async function copyRemembered(move: Move): Promise<RememberedVersion[]> {
  const { namespace, from, to } = move;
  const remembered = await rememberedOfNamespace(from.ports, namespace);
  // A package whose file is gone is never made public, so its name stays where it is.
  const leaving = remembered.filter(({ path }) => move.toPrivate || move.copied.has(path) || !addressAt(path));
  await to.ports.remembered.add(leaving);
  await copyNewFiles(move, keptHashesOf(leaving));
  return leaving;
}

async function removeOriginals(move: Move, remembered: readonly RememberedVersion[]): Promise<void> {
  const { namespace, toPrivate, from, copied, keptHashes } = move;
  if (toPrivate) await removePublicLeftovers(from);
  // Before the files go, or the health page would name them as missing.
  await forgetFiles(from, [...new Set([...remembered.map(({ path }) => path), ...copied.keys()])]);
  const files = createFolderFiles(from.dataFolder);
  for (const [path, { storedAs, sha256 }] of copied) {
    if (!(await files.replace(storedAs, undefined, sha256))) throw changedMeanwhile(path);
    from.afterWrite();
  }
  if (toPrivate) return;
  // A later `delete` reaches only the public copies.
  await removeMovedFiles(from, keptHashes, remembered);
  await removeDocs(from, new Set([namespace]));
}

/**
 * Takes a namespace's packages, keys and kept files to the other tree, and returns the paths of its files in the tree.
 * It copies everything, switches, and only then removes: run again after an interruption, it finishes.
 */
export async function moveNamespace(
  workspace: Workspace,
  request: NamespaceMove,
  signal?: AbortSignal,
): Promise<string[]> {
  const { namespace, toPrivate, actor, reason } = request;
  using _lock = await takeBackupLock(workspace.state.folder, signal);
  const isPrivate = (await workspace.privacy.read()).namespaces.has(namespace);
  using own = await openPrivateWorkspace(workspace);
  const [from, to] = toPrivate ? [workspace, own] : [own, workspace];
  const move: Move = { namespace, toPrivate, from, to, copied: new Map(), keptHashes: new Set() };
  await settleChanges(from.ports);
  await recoverKeys(from.ports, namespace);
  await copyFiles(move, isPrivate);
  await copyRemembered(move);

  const access = { ...accessPortsOf(workspace), reason };
  if (isPrivate !== toPrivate) await markNamespace(access, namespace, toPrivate, actor);
  else if (move.copied.size > 0)
    await workspace.ports.auditLog.append([accessEvent(access, actor, "namespace-files-moved", namespace)]);
  await workspace.privacy.read();
  workspace.afterWrite();
  // An upload or a crawl may have written since the copy began.
  await awaitChanges(from.ports, namespace);
  await copyFiles(move, isPrivate);
  while (await moveCounts(from.ports, to.ports, namespace));
  await removeOriginals(move, await copyRemembered(move));
  return [...move.copied.keys()];
}
