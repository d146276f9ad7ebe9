import { docsForPage } from "../../docs/package-docs.ts";
import { RegistryError } from "../../domain/errors.ts";
import { canonicalVersion } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import { placeUrl, redirect } from "../../web/links.ts";
import { comparePage } from "./compare-page.tsx";
import { docsPage } from "./docs-page.tsx";
import type { PackageRequest } from "./frame.tsx";
import { modulePage } from "./module-page.tsx";
import { providerPage } from "./provider-page.tsx";
import { releasesFeed } from "./releases-feed.ts";
import { statusPage } from "./status-page.tsx";
import { unknownVersionPage } from "./unknown-version.tsx";
import { versionsPage } from "./versions-page.tsx";

/** One of a package's pages. `path` is what follows its address in the URL. */
export async function showPackage(request: PackageRequest, path: string): Promise<Page | Response> {
  const { name, address, versions, allDocs } = request;
  if (path === "versions") return versionsPage(request);
  if (path === "releases.atom") return releasesFeed(request);
  if (path === "status") return statusPage(request);
  if (path === "compare") return comparePage(request);

  const [first = "", ...rest] = path.split("/");
  if (first === "docs") return redirect(placeUrl(name, "latest", { path, query: request.query }));
  if (first !== "" && first !== "latest") {
    const version = canonicalVersion(first);
    request.shown = versions.find((entry) => entry.version === version);
    if (!request.shown) return unknownVersionPage(request, path);
  }
  if (address.kind === "provider" && rest.length > 0 && rest[0] !== "docs") {
    throw new RegistryError("not-found", `${name} has no such page.`, { next: [{ to: "package", address: name }] });
  }
  // A version that does not install has no docs: what it says may be why it was withdrawn.
  if (request.shown?.state === "listed")
    request.docs = await docsForPage(allDocs, request.shown.version, request.partition.docsWait);
  if (address.kind === "module") return modulePage(request, rest.join("/"));
  return rest.length > 0 ? docsPage(request, rest.slice(1).join("/")) : providerPage(request);
}
