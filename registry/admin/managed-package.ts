import * as z from "zod";
import { belongsInPrivate } from "../auth/partitions.ts";
import { permits, requireScope } from "../auth/permissions.ts";
import { unknownPackage } from "../catalog/catalog.ts";
import { EVERYTHING, namespaceOf } from "../domain/access/grants.ts";
import { type Address, formatAddress, type Name, parseAddress, parseName } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Host, hostOf, splitHost } from "../domain/host.ts";
import type { PackageChange, PackageEdit } from "../domain/package-edit.ts";
import type { PackageFile } from "../domain/package-file.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { mirroredStatus } from "../mirror/mirror-status.ts";
import type { Upstream } from "../mirror/upstream.ts";
import { editMirroredPackage } from "../mirror/upstream-tree.ts";
import type { Partition } from "../ports/partition.ts";
import { statusIn } from "../status/routes.ts";
import type { PackageStatus } from "../status/status-schema.ts";
import { editPackage } from "../tree/edit-tree.ts";
import { readPackage } from "../tree/read-tree.ts";
import { recoverPackage } from "../tree/recover-tree.ts";
import { type AdminContext, parsedBy } from "./operation.ts";

/** A package as an operator names it. With a host, it is that upstream's. */
export interface PackageName {
  address: Address;
  host?: Host;
}

export function parsePackageName(text: string): PackageName {
  const { host, address } = splitHost(text);
  return { host, address: parseAddress(address) };
}

/** A package, a namespace or an upstream, as the audit log names it. */
export function parseSubject(text: string): string {
  if (!text.includes("/")) return (text.includes(":") && hostOf(text.trim())) || parseName(text, "namespace");
  const { host, address } = parsePackageName(text);
  return host ? `${host}/${formatAddress(address)}` : formatAddress(address);
}

export const packageNameSchema = parsedBy(parsePackageName).describe(
  "NAMESPACE/NAME or NAMESPACE/NAME/SYSTEM, after its upstream's host for a mirrored package.",
);

/** A package that the caller may manage, whichever tree it is in. */
export interface ManagedPackage {
  /** As the audit log names it. */
  name: string;
  address: Address;
  /** The public one for a mirrored package. */
  partition: Partition;
  upstream?: Upstream;
  /** Its file, with what that had lost put back. Throws if there is none. */
  read(): Promise<PackageFile>;
  /** Changes its file in the caller's name. */
  edit(change: (edit: PackageEdit) => void): Promise<PackageChange[]>;
}

/** The partition that a package's file, or a namespace's keys and settings, belong in. */
export async function partitionOf({ partitions }: AdminContext, target: Address | Name): Promise<Partition> {
  const isPrivate = await belongsInPrivate(await partitions.placement(), target);
  return isPrivate ? partitions.requirePrivate() : partitions.public;
}

async function upstreamsWith({ mirror }: AdminContext, address: Address): Promise<Upstream[]> {
  const found: Upstream[] = [];
  for (const upstream of await mirror().upstreams(0))
    if (await upstream.store.tree.read(packagePath(address))) found.push(upstream);
  return found;
}

/** The one upstream that an address without a host can mean, if this registry has no package of its own there. */
async function soleUpstream(
  context: AdminContext,
  partition: Partition,
  address: Address,
): Promise<Upstream | undefined> {
  const [path, { tree, remembered }] = [packagePath(address), partition.ports];
  const [upstream, ...others] = await upstreamsWith(context, address);
  if (!upstream || (await tree.read(path)) || (await remembered.of([path])).length > 0) return undefined;
  if (others.length === 0) return upstream;
  const names = [upstream, ...others].map((one) => one.addressOf(address)).join(" or ");
  throw new RegistryError("conflict", `Several upstreams have ${formatAddress(address)}. Write ${names}.`);
}

export async function upstreamAt({ mirror }: AdminContext, host: Host): Promise<Upstream> {
  const upstream = (await mirror().upstreams(0)).find((one) => one.host === host);
  if (upstream) return upstream;
  const remedy = "For what is this registry's own, leave out the host. `list` shows what there is.";
  throw new RegistryError("not-found", `Nothing is mirrored or imported from ${host}. ${remedy}`);
}

export const warningSchema = z.string().optional().describe("Why it may not cover what was meant.");

/** A rule may come before the first pull or import, so an unknown host is no error. */
export async function warnOfUnknownHost({ mirror }: AdminContext, host: Host): Promise<string | undefined> {
  if ((await mirror().upstreams(0)).some((one) => one.host === host)) return undefined;
  return `Nothing is mirrored or imported from ${host} so far. Check its spelling.`;
}

function mirroredPackage(
  { partitions, principal, mirror }: AdminContext,
  upstream: Upstream,
  address: Address,
): ManagedPackage {
  const name = upstream.nameOf(address);
  return {
    name,
    address,
    partition: partitions.public,
    upstream,
    async read() {
      const file = await readPackage(upstream.store.tree, address);
      if (file) return file;
      throw new RegistryError("not-found", `Nothing of ${name} is stored here. \`list\` shows what is.`);
    },
    async edit(change) {
      // A decision adds nothing that was fetched with a token.
      const store = { ...upstream.store, needsToken: undefined };
      const changes = await editMirroredPackage(upstream.ports, store, address, principal.actor, change);
      await mirror().settings.policy.noteDecision();
      return changes;
    },
  };
}

/** The right is checked first, so that a refusal says nothing of what exists. An upstream's packages need it for everything. */
export async function openPackage(
  context: AdminContext,
  { address, host }: PackageName,
  scope: "admin" | "approve" = "admin",
): Promise<ManagedPackage> {
  const { principal } = context;
  requireScope(principal, scope, host ? EVERYTHING : scope === "admin" ? namespaceOf(address) : address);
  if (host) return mirroredPackage(context, await upstreamAt(context, host), address);
  const partition = await partitionOf(context, address);
  const upstream = permits(principal, scope, EVERYTHING) && (await soleUpstream(context, partition, address));
  if (upstream) return mirroredPackage(context, upstream, address);
  const { ports } = partition;
  return {
    name: formatAddress(address),
    address,
    partition,
    async read() {
      await recoverPackage(ports, address);
      const file = await readPackage(ports.tree, address);
      if (file) return file;
      throw unknownPackage(address);
    },
    edit: (change) => editPackage(ports, address, { actor: principal.actor }, change),
  };
}

/** For what applies only to this registry's own packages. */
export function requireOwn(found: ManagedPackage): ManagedPackage {
  if (!found.upstream) return found;
  throw new RegistryError(
    "conflict",
    `${found.name} is mirrored, and this works only on this registry's own packages.`,
  );
}

export async function statusOfPackage({ partition, address, upstream, read }: ManagedPackage): Promise<PackageStatus> {
  return upstream ? read().then(() => mirroredStatus(upstream, address)) : statusIn(partition, address);
}
