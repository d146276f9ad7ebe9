import type { Partitions } from "../auth/partitions.ts";
import { permits } from "../auth/permissions.ts";
import type { Principal } from "../domain/access/grants.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { requireAddressable, type UploadQuery } from "../domain/publication.ts";
import { parseVersion } from "../domain/version.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
import { requireConsent, type WouldHide } from "./first-upload.ts";
import type { PublishRequest } from "./record-version.ts";

/** Someone who may publish a package, and the partition that it belongs in. */
export interface Uploader {
  principal: Principal;
  partition: Partition;
  partitions: Partitions;
  wouldHide: WouldHide;
}

function importedIn({ imported_from: from, revision, released }: UploadQuery): PublishRequest["imported"] {
  if (from) return { from, revision, released: released === undefined ? undefined : Date.parse(released) };
  if (!revision && !released) return undefined;
  throw new RegistryError("invalid-input", "Only an imported version has a revision or a date. Add imported_from.");
}

/** What every upload starts with, over HTTP or on the server's machine. */
export async function beginUpload<A extends Address>(
  { principal, partition, partitions, wouldHide }: Uploader,
  address: A,
  spelling: string,
  query: UploadQuery,
): Promise<[Ports, PublishRequest<A>]> {
  const { ports } = partition;
  const [name, version, imported] = [formatAddress(address), parseVersion(spelling), importedIn(query)];
  requireAddressable(address);
  if (query.private && !ports.isPrivate) {
    const remedy = `Have the operator run \`private add ${address.namespace}\`.`;
    throw new RegistryError("conflict", `${name} is not private, and the upload asks for that. ${remedy}`);
  }
  await requireConsent(partition, address, query, wouldHide);
  async function confirmPartition(): Promise<void> {
    if ((await partitions.forPublishing(address)) === partition) return;
    const message = `${name} was made ${ports.isPrivate ? "public" : "private"} during the upload, so nothing was stored. Send it again.`;
    throw new RegistryError("not-ready", message, { retryAfter: 1 });
  }
  const { actor, identity } = principal;
  const by = { actor, job: identity?.provenance, isAdmin: permits(principal, "admin", address.namespace) };
  const request = { address, version, ...by, source: query.source, imported, confirmPartition };
  // No code host's digest vouches for an uploaded zip, so it is checked whatever its size.
  return [{ ...ports, hasher: { ...ports.hasher, largestArchive: undefined } }, request];
}
