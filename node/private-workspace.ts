import { existsSync, mkdirSync } from "node:fs";
import type { AccessPorts } from "../registry/auth/access-ports.ts";
import { belongsInPrivate, type Placement } from "../registry/auth/partitions.ts";
import { privatePorts } from "../registry/auth/views.ts";
import type { Address, Name } from "../registry/domain/address.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";
import { openPrivateState } from "./state/open-state.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions, workspaceOver } from "./workspace.ts";

// Private packages have a workspace of their own, inside the public one's state folder.

export function accessPortsOf({ ports, accessStore }: Workspace): AccessPorts {
  return { ...ports, store: accessStore };
}

export function hasPrivateWorkspace(workspace: Workspace): boolean {
  return existsSync(workspace.state.privateTree);
}

/** Makes it if there is none. Its ports are its own alone, without the public keys that `privatePorts` adds. */
export async function openPrivateWorkspace({ state, database, ports }: Workspace): Promise<Workspace> {
  if (!existsSync(state.privateTree)) {
    // Taking the lock checks the state: first for a tree that was lost, and then to record the new one.
    await database.exclusively(async () => mkdirSync(state.privateTree, { recursive: true }));
    await database.exclusively(async () => undefined);
  }
  return workspaceOver(state.privateTree, await openPrivateState(state.privateFolder, ports.log), ports);
}

export async function inPrivateWorkspace<T>(workspace: Workspace, work: (own: Workspace) => Promise<T>): Promise<T> {
  using own = await openPrivateWorkspace(workspace);
  const ports = privatePorts(own.ports, workspace.ports, workspace.privacy);
  return await work({ ...own, ports });
}

export async function placementOf(workspace: Workspace): Promise<Placement> {
  return {
    publicTree: workspace.storedFiles,
    privateTree: hasPrivateWorkspace(workspace) ? createFileTree(workspace.state.privateTree) : undefined,
    privateNamespaces: (await workspace.privacy.read()).namespaces,
  };
}

/** Works in the workspace, public or private, that a package or namespace belongs in. */
export async function inWorkspaceOf<T>(
  options: WorkspaceOptions,
  target: Address | Name,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  using workspace = await openWorkspace(options);
  const isPrivate = await belongsInPrivate(await placementOf(workspace), target);
  return await (isPrivate ? inPrivateWorkspace(workspace, work) : work(workspace));
}

/** As `inWorkspaceOf`. Without a target it works in the public workspace, and then in the private one if there is one. */
export async function inWorkspacesOf(
  options: WorkspaceOptions,
  target: Address | Name | undefined,
  work: (workspace: Workspace) => Promise<void>,
): Promise<void> {
  if (target) return inWorkspaceOf(options, target, work);
  using workspace = await openWorkspace(options);
  await work(workspace);
  if (hasPrivateWorkspace(workspace)) await inPrivateWorkspace(workspace, work);
}
