import { existsSync, mkdirSync } from "node:fs";
import type { AccessPorts } from "../registry/auth/access-ports.ts";
import type { Placement } from "../registry/auth/partitions.ts";
import { privatePorts } from "../registry/auth/views.ts";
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

/** Works in the public workspace, and then in the private one if there is one. */
export async function inEachWorkspace(
  options: WorkspaceOptions,
  work: (workspace: Workspace) => Promise<void>,
): Promise<void> {
  using workspace = await openWorkspace(options);
  await work(workspace);
  if (hasPrivateWorkspace(workspace)) await inPrivateWorkspace(workspace, work);
}
