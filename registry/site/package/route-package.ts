import { permits } from "../../auth/permissions.ts";
import { siteFor } from "../../docs/site-sources.ts";
import type { Address } from "../../domain/address.ts";
import { quoted, RegistryError } from "../../domain/errors.ts";
import { canonicalVersion } from "../../domain/version.ts";
import type { Visit } from "../../search/page-request.ts";
import { pathAnswering, summariesAt } from "../../search/search-packages.ts";
import { packageUrl } from "../../web/links.ts";
import { describePackage } from "../describe-package.ts";
import { docsPage } from "./docs-page.tsx";
import { modulePage } from "./module-page.tsx";
import { providerPage } from "./provider-page.tsx";
import { statusPage } from "./status-page.tsx";
import { versionsPage } from "./versions-page.tsx";

function redirect(location: string): Response {
  return new Response(null, { status: 302, headers: { location, "cache-control": "private, no-cache" } });
}

async function hasPage({ site, view, closed }: Visit, address: Address): Promise<boolean> {
  if (closed && !permits(closed.reader, "read", address)) return false;
  const holder = await siteFor(site, view, address);
  return (await summariesAt(holder, await pathAnswering(holder, address))).length > 0;
}

/** One of a package's pages. `path` is what follows its address in the URL. */
export async function routePackage(outer: Visit, address: Address, path: string): Promise<Response> {
  const site = await siteFor(outer.site, outer.view, address);
  const subject = await describePackage(site, address);
  const canSee = (other: Address): Promise<boolean> => hasPage(outer, other);
  const visit = { ...outer, site, subject, shown: subject.latest, isPrivate: site !== outer.site, canSee };
  if (subject.address.namespace !== address.namespace || subject.address.name !== address.name) {
    return redirect(packageUrl(subject.name, path));
  }
  if (path === "versions") return versionsPage(visit);
  if (path === "status") return statusPage(visit);

  const [first = "", ...rest] = path.split("/");
  if (first === "docs") return redirect(packageUrl(subject.name, "latest", path));
  if (first !== "" && first !== "latest") {
    const version = canonicalVersion(first);
    visit.shown = subject.versions.find((entry) => entry.version === version);
    if (!visit.shown) {
      throw new RegistryError(
        "not-found",
        `${subject.name} has no version ${quoted(first)}. Its status tab says why a tag is not listed.`,
      );
    }
  }
  if (address.kind === "module") return modulePage(visit, rest.join("/"));
  if (rest[0] === "docs") return docsPage(visit, rest.slice(1).join("/"));
  if (rest.length === 0) return providerPage(visit);
  throw new RegistryError("not-found", `${subject.name} has no such page.`);
}
