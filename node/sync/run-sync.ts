import type { Administration } from "../../registry/auth/administration.ts";
import { parseName } from "../../registry/domain/address.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { administerWorkspace, remoteAdministration } from "../administration.ts";
import { ApiClient, ApiError } from "../net/api-client.ts";
import { adminToken } from "../net/api-tokens.ts";
import { hasPrivateWorkspace, inPrivateWorkspace } from "../private-workspace.ts";
import { interruptSignal } from "../signals.ts";
import { openWorkspace, type Workspace } from "../workspace.ts";
import { remoteEndpoint } from "./endpoint.ts";
import { type Sync, type SyncFlags, syncTree } from "./sync-tree.ts";

/** A namespace that is private at the source becomes so at the destination. None is ever made public. */
async function copyPrivateNamespaces(source: Administration, target: Administration): Promise<void> {
  const known = await target.privateNamespaces();
  for (const name of await source.privateNamespaces()) {
    if (!known.includes(name)) await target.makePrivate(parseName(name, "namespace"));
  }
}

async function hasPrivateTree(workspace: Workspace, { isPush, api }: Sync): Promise<boolean> {
  if (isPush) return hasPrivateWorkspace(workspace);
  try {
    return (await remoteEndpoint(api, true).page()).files.length > 0 || hasPrivateWorkspace(workspace);
  } catch (error) {
    // That is the answer of a deployment with no storage for private packages.
    if (error instanceof ApiError && error.refusal && error.httpStatus === 409) return false;
    throw error;
  }
}

/** Returns whether everything arrived. */
export async function runSync(direction: "push" | "pull", flags: SyncFlags): Promise<boolean> {
  const [isPush, signal] = [direction === "push", interruptSignal()];
  const tokens = adminToken("TOFU_REGISTRY_ADMIN_TOKEN");
  const retrying = { attempts: 5, timeout: 10 * MINUTE, signal };
  const api = new ApiClient({ url: flags.registry, tokens, ...retrying });
  const sync: Sync = { isPush, flags, signal, api };
  using workspace = await openWorkspace({ ...flags, create: !isPush });
  const isWhole = await syncTree(workspace, sync);
  if (!flags.dryRun) {
    const remote = remoteAdministration(api);
    await administerWorkspace(workspace, (local) =>
      isPush ? copyPrivateNamespaces(local, remote) : copyPrivateNamespaces(remote, local),
    );
  }
  if (!(await hasPrivateTree(workspace, sync))) return isWhole;
  return (await inPrivateWorkspace(workspace, (own) => syncTree(own, sync))) && isWhole;
}
