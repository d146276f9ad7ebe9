import * as z from "zod";
import { ADMIN_PATH } from "../../registry/admin/file-bundle.ts";
import { makePrivate } from "../../registry/auth/private-namespaces.ts";
import { parseName } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { accessPortsOf, hasPrivateWorkspace, inPrivateWorkspace } from "../private-workspace.ts";
import { interruptSignal } from "../signals.ts";
import { commandActor, inWorkspace, type Workspace } from "../workspace.ts";
import { adminClient } from "./admin-client.ts";
import { remoteSide } from "./remote-side.ts";
import { type Sync, type SyncFlags, syncTree } from "./sync-tree.ts";

const NAMESPACES_PATH = "/api/v1/access/namespaces";
const PRIVATE_ADMIN_PATH = `/private${ADMIN_PATH}`;

function adminToken(): string {
  const token = (process.env.TOFU_REGISTRY_ADMIN_TOKEN || process.env.TOFU_REGISTRY_TOKEN)?.trim() ?? "";
  // An invalid header value would be repeated in fetch's error.
  if (/^[\x20-\x7e]+$/.test(token)) return token;
  throw new RegistryError("invalid-input", "Set TOFU_REGISTRY_ADMIN_TOKEN to the registry's admin token.");
}

/** A namespace that is private at the source becomes so at the destination. None is ever made public. */
async function syncNamespaces(workspace: Workspace, { isPush, client }: Sync): Promise<void> {
  const ports = accessPortsOf(workspace);
  const here: string[] = await ports.store.privateNamespaces();
  const there = await client.json(z.array(z.string()), `GET ${NAMESPACES_PATH}`);
  for (const name of isPush ? here : there) {
    if ((isPush ? there : here).includes(name)) continue;
    if (isPush) await client.send(`PUT ${NAMESPACES_PATH}/${name}`);
    else await makePrivate(ports, workspace.ports.tree, parseName(name, "namespace"), commandActor());
  }
}

async function hasPrivateTree(workspace: Workspace, { isPush, client }: Sync): Promise<boolean> {
  if (isPush) return hasPrivateWorkspace(workspace);
  try {
    return (await remoteSide(client, PRIVATE_ADMIN_PATH).page()).files.length > 0 || hasPrivateWorkspace(workspace);
  } catch (error) {
    // That is the answer of a deployment with no storage for private packages.
    if (error instanceof RegistryError && error.code === "conflict") return false;
    throw error;
  }
}

export function runSync(direction: "push" | "pull", flags: SyncFlags): Promise<void> {
  const signal = interruptSignal();
  const sync: Sync = {
    isPush: direction === "push",
    flags,
    signal,
    client: adminClient(flags.registry, adminToken(), signal),
  };
  return inWorkspace({ ...flags, create: !sync.isPush }, async (workspace) => {
    await syncTree(workspace, ADMIN_PATH, sync);
    if (!flags.dryRun) await syncNamespaces(workspace, sync);
    if (await hasPrivateTree(workspace, sync))
      await inPrivateWorkspace(workspace, (own) => syncTree(own, PRIVATE_ADMIN_PATH, sync));
  });
}
