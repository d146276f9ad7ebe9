import type { PrivateSide } from "../registry/ports/private-side.ts";
import { packagesOfNamespace } from "../registry/tree/read-tree.ts";
import { accessPortsOf, hasPrivateWorkspace, inPrivateWorkspace } from "./private-workspace.ts";
import type { Workspace } from "./workspace.ts";

export function privateSideOf(workspace: Workspace): PrivateSide {
  return {
    hasNamespace: async (namespace) => (await accessPortsOf(workspace).store.privateNamespaces()).includes(namespace),
    packagesIn: async (namespace) =>
      hasPrivateWorkspace(workspace)
        ? inPrivateWorkspace(workspace, ({ ports }) => packagesOfNamespace(ports.tree, namespace))
        : [],
  };
}
