import { isListed } from "../../catalog/describe-package.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import { bannedVersions } from "../../domain/blacklist.ts";
import { RegistryError } from "../../domain/errors.ts";
import { hostOf } from "../../domain/host.ts";
import { latestOf } from "../../domain/version.ts";
import type { Call, Page } from "../../http/route.ts";
import { describeMirrored } from "../../mirror/describe-mirrored.ts";
import type { MirroredDocs } from "../../mirror/docs/mirrored-docs.ts";
import type { Mirror } from "../../mirror/mirror.ts";
import { mayRead } from "../../mirror/mirror-access.ts";
import type { PackageRequest } from "./frame.tsx";
import type { Mirrored } from "./mirrored.tsx";
import type { SiteRequest } from "./route-package.ts";
import { showPackage } from "./show-package.ts";

export interface MirroredWanted {
  mirror: Mirror;
  docs: MirroredDocs;
  call: Call;
  /** As the URL has it. */
  host: string;
  address: Address;
}

/** A page of what is stored from an upstream. `path` is what follows its address in the URL. */
export async function routeMirrored(
  { shapesOf, ...outer }: SiteRequest,
  { mirror, docs, call, address, ...wanted }: MirroredWanted,
  path: string,
): Promise<Page | Response> {
  const [host, isPermitted] = [hostOf(wanted.host), mayRead(call, address)];
  const access = host && (await mirror.storedAt(host, address, isPermitted));
  if (!access) {
    const lack = `Nothing of ${formatAddress(address)} that you may read is stored here from that host.`;
    throw new RegistryError("not-found", `${lack} A mirrored package has a page once it was installed or imported.`);
  }
  const { upstream, isRestricted, isStoredRestricted } = access;
  if (isRestricted) call.restrict();
  const { status, sources, ...found } = await describeMirrored(upstream, address);

  const { index, policy } = outer.partition.catalog();
  const standsIn = (await mirror.storedFallbackFor(outer.partition, address, isPermitted))?.upstream.host === host;
  const bans = bannedVersions((await index.settings()).blacklist, address);
  const mirrored: Mirrored = {
    host,
    isAsked: upstream.client !== undefined,
    needsPermission: isStoredRestricted,
    standsIn: ({ version, trust }) =>
      standsIn && bans?.[version] === undefined && !(trust === "countersigned" && policy === "as-is"),
  };
  const { source, versions } = found;
  const latest = latestOf(versions.filter(isListed));
  const request: PackageRequest = {
    ...outer,
    ...found,
    // The repository may be on any host, as an upload's.
    shapes: source ? shapesOf({ url: source, isUploaded: true }) : undefined,
    latest,
    shown: latest,
    allDocs: docs.of({ upstream, address, sources, visitor: outer.visitor }),
    readStatus: async () => status,
    mirrored,
  };
  return showPackage(request, path);
}
