import { difference } from "es-toolkit";
import type { Administration } from "../../registry/admin/administration.ts";
import { type Name, parseName } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { addressAt } from "../../registry/domain/tree-paths.ts";
import { administerLocally } from "../administration.ts";
import type { ApiClient } from "../net/api-client.ts";
import { output } from "../output.ts";
import { inPrivateWorkspace } from "../private-workspace.ts";
import { remoteAdministration } from "../remote-administration.ts";
import type { Workspace } from "../workspace.ts";
import { listFiles } from "./copy.ts";
import { type Endpoint, localEndpoint, remoteEndpoint } from "./endpoint.ts";
import { hashesIn, removeKeptFiles } from "./remove-kept.ts";

// What is private at the source becomes so at the destination. Nothing is ever made public.

/** One registry of a sync. */
export interface Side {
  administer<T>(work: (admin: Administration) => Promise<T>): Promise<T>;
  publicTree: Endpoint;
  /** The hashes of the kept files that private packages of these namespaces name. */
  privateHashes(namespaces: ReadonlySet<Name>): Promise<string[]>;
}

export function localSide(workspace: Workspace): Side {
  return {
    administer: (work) => administerLocally(workspace, {}, work),
    publicTree: localEndpoint(workspace),
    privateHashes: (namespaces) => inPrivateWorkspace(workspace, (own) => hashesIn(localEndpoint(own), namespaces)),
  };
}

export function remoteSide(api: ApiClient): Side {
  return {
    administer: (work) => work(remoteAdministration(api)),
    publicTree: remoteEndpoint(api),
    privateHashes: (namespaces) => hashesIn(remoteEndpoint(api, true), namespaces),
  };
}

export async function privateNamespacesOf(side: Side): Promise<Name[]> {
  return (await side.administer((admin) => admin.listPrivateNamespaces())).map((name) => parseName(name, "namespace"));
}

export async function isClosed(side: Side): Promise<boolean> {
  return (await side.administer((admin) => admin.isClosed())).closed;
}

/** Closing a registry that has users would lock them out, so that is left to its operator. */
export async function copyClosed(source: Side, target: Side, { dryRun }: { dryRun?: boolean }): Promise<void> {
  if (!(await isClosed(source)) || (await isClosed(target))) return;
  if ([...(await listFiles(target.publicTree)).keys()].some((path) => addressAt(path.toLowerCase()))) {
    throw new RegistryError(
      "conflict",
      "The source is a closed registry and the destination an open one, so nothing was copied. Run `private close` at the destination, or `private open` at the source.",
    );
  }
  if (!dryRun) await target.administer((admin) => admin.closeRegistry());
  output.info(`The destination ${dryRun ? "would be" : "is now"} closed, as the source is.`);
}

export async function copyPrivateNamespaces(source: Side, target: Side): Promise<void> {
  const added = difference(await privateNamespacesOf(source), await privateNamespacesOf(target));
  if (added.length === 0) return;
  // First, so that a run which is interrupted here does it the next time.
  await removeKeptFiles(target.publicTree, await source.privateHashes(new Set(added)));
  for (const namespace of added) await target.administer((admin) => admin.makePrivate({ namespace }));
}
