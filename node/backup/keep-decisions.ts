import { partition } from "es-toolkit";
import { isInNamespaces } from "../../registry/auth/public-tree.ts";
import type { Name } from "../../registry/domain/address.ts";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { type RememberedVersion, rememberedOfEarlier, wasDeleted } from "../../registry/domain/remembered.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { statOf } from "../../registry/storage/node/fs-helpers.ts";
import { openMirrorFolders, upstreamFolder } from "../../registry/storage/node/mirror-folders.ts";
import { stateFolderAt } from "../../registry/storage/node/state-folder.ts";
import { createSqlRememberedVersions } from "../../registry/storage/sql/sql-remembered-versions.ts";
import { rememberedOfEarlierKeys } from "../../registry/tree/key-losses.ts";
import { packageJsonIn } from "../../registry/tree/losses.ts";
import { recoverTree } from "../../registry/tree/recover-tree.ts";
import { administerLocally } from "../administration.ts";
import { finishDeletionsAt } from "../finish-deletions.ts";
import { moveNamespace } from "../move-namespace.ts";
import { output } from "../output.ts";
import type { Folders } from "../paths.ts";
import { openPrivateWorkspace } from "../private-workspace.ts";
import { removePublicLeftovers } from "../public-leftovers.ts";
import { connect } from "../state/state-database.ts";
import { commandActor, openWorkspace, type Workspace } from "../workspace.ts";
import { keepMirroredDeletions, tombstonesIn } from "./keep-deletions.ts";

// A restore undoes no deletion, withdrawal, key revocation or retirement, or move to the private tree, that its target knows of.

/** Undefined if that state is missing or cannot be read. */
async function withdrawalsIn(folder: string): Promise<RememberedVersion[] | undefined> {
  const state = stateFolderAt(folder);
  if (!statOf(state.database)?.size) return undefined;
  try {
    const connection = await connect(state);
    using _connection = { [Symbol.dispose]: connection.close };
    return await createSqlRememberedVersions(connection).withdrawals();
  } catch {
    return undefined;
  }
}

/** What an operator has withdrawn, revoked or retired in an upstream's tree, of which the state has no record. */
async function decisionsIn(tree: Tree): Promise<RememberedVersion[]> {
  const records: RememberedVersion[] = [];
  const owners = new Set<Name>();
  for (const { path } of await listAll(tree, "")) {
    const file = treeFileAt(path);
    if (file?.kind === "key") owners.add(file.owner);
    if (file?.kind === "namespace") owners.add(file.namespace);
    const content = file?.kind === "package" && (await tree.read(path).catch(() => undefined));
    if (content) records.push(...rememberedOfEarlier(path, packageJsonIn(path, content.bytes)));
  }
  for (const owner of owners) records.push(...(await rememberedOfEarlierKeys(tree, owner)));
  return records.filter(({ isWithdrawn }) => isWithdrawn);
}

/** The mirror reads only its trees, so there the records are written into the files. */
async function keepForUpstreams(target: Folders, draft: Folders): Promise<void> {
  const mirrors = openMirrorFolders(target.state);
  for (const host of await mirrors.hosts()) {
    const decisions = await decisionsIn(mirrors.upstream(host).tree);
    if (decisions.length === 0) continue;
    using upstream = await openWorkspace({ data: upstreamFolder(draft.state, host), create: true });
    await upstream.ports.remembered.put(decisions);
    await recoverTree(upstream.ports);
  }
}

async function moveAgain(workspace: Workspace, namespace: Name): Promise<void> {
  await moveNamespace(workspace, { namespace, toPrivate: true, actor: commandActor() }).catch((error: unknown) => {
    if (!(error instanceof RegistryError)) throw error;
    output.warn(`${namespace} is hidden until \`private add ${namespace} --move\` succeeds: ${messageOf(error)}`);
  });
}

/**
 * Applies those to an unpacked backup. `madePrivate` are the namespaces that were public in it. Returns whether the
 * target had a state to learn from. The caller holds the target's lock.
 */
export async function keepDecisions(target: Folders, draft: Folders, madePrivate: readonly Name[]): Promise<boolean> {
  using workspace = await openWorkspace(draft);
  const { namespaces } = await workspace.privacy.read();
  for (const namespace of madePrivate) await moveAgain(workspace, namespace);
  await removePublicLeftovers(workspace);

  const known = await withdrawalsIn(target.state);
  const { privateFolder, privateTree } = stateFolderAt(target.state);
  const records = [...(await tombstonesIn(createFileTree(target.data))), ...(known ?? [])];
  const [moved, shared] = partition(records, ({ path }) => isInNamespaces(namespaces, path));
  const own = [
    ...moved,
    ...(await tombstonesIn(createFileTree(privateTree))),
    ...((await withdrawalsIn(privateFolder)) ?? []),
  ];
  await workspace.ports.remembered.put(shared);
  if (own.length > 0) {
    using privateWorkspace = await openPrivateWorkspace(workspace);
    await privateWorkspace.ports.remembered.put(own);
  }
  const hasMirroredDeletions = await keepMirroredDeletions(openMirrorFolders(target.state), workspace);
  await keepForUpstreams(target, draft);
  if (hasMirroredDeletions || [...shared, ...own].some(wasDeleted))
    await administerLocally(workspace, {}, finishDeletionsAt);
  return known !== undefined;
}
