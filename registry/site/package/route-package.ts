import { describePackage, isListed } from "../../catalog/describe-package.ts";
import { packageDocs } from "../../docs/package-docs.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import type { LinkShapesOf } from "../../domain/repository-links.ts";
import { latestOf, newestFirst } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import type { PageRequest } from "../../search/page-request.ts";
import { statusIn } from "../../status/routes.ts";
import { packageUrl, redirect } from "../../web/links.ts";
import type { PackageRequest } from "./frame.tsx";
import { showPackage } from "./show-package.ts";

export type SiteRequest = PageRequest & Pick<PackageRequest, "isClosed" | "canSee"> & { shapesOf: LinkShapesOf };

/** A page of one of this registry's own packages. `path` is what follows its address in the URL. */
export async function routePackage(
  { shapesOf, ...outer }: SiteRequest,
  asked: Address,
  path: string,
): Promise<Page | Response> {
  const { partition } = outer;
  const found = await describePackage(partition.catalog(), asked);
  const name = formatAddress(found.address);
  if (name !== formatAddress(asked)) return redirect(packageUrl(name, path));
  const { description, stars } = (await partition.ports.crawlStore.get([name])).get(name) ?? {};
  const latest = latestOf(found.versions.filter(isListed));
  const versions = found.versions.toSorted(newestFirst);
  // A link would vouch for a stranger's code.
  const source = found.isReplaced ? "" : found.source;
  const shapes = source ? shapesOf({ url: source, kind: found.sourceKind, isUploaded: found.isUploaded }) : undefined;
  const request: PackageRequest = {
    ...outer,
    ...found,
    source,
    shapes,
    name,
    description,
    stars,
    versions,
    latest,
    shown: latest,
    readStatus: () => statusIn(partition, asked),
    allDocs: packageDocs(partition, asked, outer.visitor),
  };
  return showPackage(request, path);
}
