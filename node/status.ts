import type { Address } from "../registry/domain/address.ts";
import type { UnsignedPolicy } from "../registry/domain/trust.ts";
import type { Log } from "../registry/ports/runtime.ts";
import { packageStatus, type StatusPorts } from "../registry/status/package-status.ts";
import { type RegistryStatus, registryStatus } from "../registry/status/registry-status.ts";
import type { PackageStatus } from "../registry/status/status-schema.ts";
import { readOwnerKeys, readSettings } from "../registry/tree/read-tree.ts";
import { withCurrentIndex } from "./current-index.ts";
import type { Workspace } from "./workspace.ts";

const SILENT: Log = { info: () => undefined, warn: () => undefined, error: () => undefined };

/** From the tree itself, which for one package is quicker than bringing the index up to date. */
export function statusOfPackage(
  { ports }: Workspace,
  address: Address,
  policy: UnsignedPolicy,
): Promise<PackageStatus> {
  const index: StatusPorts["index"] = {
    settings: () => readSettings(ports.tree),
    ownerKeys: (owner) => readOwnerKeys(ports.tree, owner),
  };
  return packageStatus({ ...ports, index, policy }, address);
}

export function statusOfRegistry(workspace: Workspace): Promise<RegistryStatus> {
  const { ports } = workspace;
  // The status names the invalid files that indexing would log.
  const quiet = { ...workspace, ports: { ...ports, log: SILENT } };
  return withCurrentIndex(quiet, ({ index }) => registryStatus({ ...ports, index }));
}
