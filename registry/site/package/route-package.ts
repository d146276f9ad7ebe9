import { describePackage, isListed } from "../../catalog/describe-package.ts";
import { findDocs } from "../../docs/find-docs.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import { quoted, RegistryError } from "../../domain/errors.ts";
import type { LinkShapesOf } from "../../domain/repository-links.ts";
import { canonicalVersion, latestOf, newestFirst } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import type { PageRequest } from "../../search/page-request.ts";
import { packageUrl } from "../../web/links.ts";
import { docsPage } from "./docs-page.tsx";
import type { PackageRequest } from "./frame.tsx";
import { modulePage } from "./module-page.tsx";
import { providerPage } from "./provider-page.tsx";
import { statusPage } from "./status-page.tsx";
import { versionsPage } from "./versions-page.tsx";

function redirect(location: string): Response {
  return new Response(null, { status: 302, headers: { location, "cache-control": "private, no-cache" } });
}

/** One of a package's pages. `path` is what follows its address in the URL. */
export async function routePackage(
  { shapesOf, ...outer }: PageRequest & Pick<PackageRequest, "isClosed" | "canSee"> & { shapesOf: LinkShapesOf },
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
  };
  if (path === "versions") return versionsPage(request);
  if (path === "status") return statusPage(request);

  const [first = "", ...rest] = path.split("/");
  if (first === "docs") return redirect(packageUrl(name, "latest", path));
  if (first !== "" && first !== "latest") {
    const version = canonicalVersion(first);
    request.shown = versions.find((entry) => entry.version === version);
    if (!request.shown) {
      throw new RegistryError(
        "not-found",
        `${name} has no version ${quoted(first)}. Its status tab says why a tag is not listed.`,
      );
    }
  }
  if (asked.kind === "provider" && rest.length > 0 && rest[0] !== "docs") {
    throw new RegistryError("not-found", `${name} has no such page.`);
  }
  // A version that does not install has no docs: what it says may be why it was withdrawn.
  if (request.shown?.state === "listed") request.docs = await findDocs(partition, asked, request.shown.version);
  if (asked.kind === "module") return modulePage(request, rest.join("/"));
  return rest.length > 0 ? docsPage(request, rest.slice(1).join("/")) : providerPage(request);
}
