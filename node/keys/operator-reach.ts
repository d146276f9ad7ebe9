import type { Name } from "../../registry/domain/address.ts";
import type { Host } from "../../registry/domain/host.ts";
import type { KeyPorts, KeyTree, Reach } from "../../registry/keys/reach.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { listAll } from "../../registry/ports/tree.ts";
import { openMirrorFolders, upstreamFolder } from "../../registry/storage/node/mirror-folders.ts";
import { withCurrentIndex } from "../current-index.ts";
import { hasPrivateWorkspace, inPrivateWorkspace, placementOf } from "../private-workspace.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../workspace.ts";

export function keyTreeOf(workspace: Workspace, ports: KeyPorts): KeyTree {
  return {
    ports,
    allKeys: () => withCurrentIndex(workspace, ({ index }) => index.allKeys()),
    mayChange: async () => true,
    maySee: () => true,
  };
}

/** The trees of the upstreams that have served a key. Each is opened once, and closed with this. */
function upstreamTrees({ state }: Workspace): Disposable & { holding: Reach } {
  const mirrors = openMirrorFolders(state.folder);
  const opened = new Map<Host, Workspace>();
  async function holding(fingerprint: string): Promise<KeyTree[]> {
    const trees: KeyTree[] = [];
    for (const host of await mirrors.hosts()) {
      const files = await listAll(mirrors.upstream(host).tree, "keys/");
      if (!files.some(({ path }) => path.toUpperCase().includes(fingerprint))) continue;
      const workspace = opened.get(host) ?? (await openWorkspace({ data: upstreamFolder(state.folder, host) }));
      opened.set(host, workspace);
      trees.push({ ...keyTreeOf(workspace, workspace.ports), upstream: host });
    }
    return trees;
  }
  function close(): void {
    for (const workspace of opened.values()) workspace[Symbol.dispose]();
  }
  return { holding, [Symbol.dispose]: close };
}

/** Works on a namespace's keys as the operator, whose revocations reach every tree of the registry. */
export async function withOperatorReach<T>(
  options: WorkspaceOptions,
  namespace: Name,
  withHost: (ports: Ports) => KeyPorts,
  work: (ports: KeyPorts, reach: Reach) => Promise<T>,
): Promise<T> {
  using workspace = await openWorkspace(options);
  const shared = keyTreeOf(workspace, withHost(workspace.ports));
  using upstreams = upstreamTrees(workspace);
  const reachOf =
    (...trees: KeyTree[]): Reach =>
    async (fingerprint) => [...trees, ...(await upstreams.holding(fingerprint))];
  const isPrivate = (await placementOf(workspace)).privateNamespaces.has(namespace);
  if (!isPrivate && !hasPrivateWorkspace(workspace)) return await work(shared.ports, reachOf(shared));
  return await inPrivateWorkspace(workspace, (privateWorkspace) => {
    const own = keyTreeOf(privateWorkspace, withHost(privateWorkspace.ports));
    return work((isPrivate ? own : shared).ports, reachOf(shared, own));
  });
}
