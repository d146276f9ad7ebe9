import type { Address } from "../../domain/address.ts";
import { quoted, RegistryError } from "../../domain/errors.ts";
import { canonicalVersion } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import { packageUrl } from "../../web/links.ts";
import { describePackage } from "../describe-package.ts";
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
  outer: Omit<PackageRequest, "subject" | "isPrivate">,
  address: Address,
  path: string,
): Promise<Page | Response> {
  const subject = await describePackage(outer.partition, address);
  const request = { ...outer, subject, shown: subject.latest, isPrivate: outer.partition.ports.isPrivate === true };
  if (subject.address.namespace !== address.namespace || subject.address.name !== address.name) {
    return redirect(packageUrl(subject.name, path));
  }
  if (path === "versions") return versionsPage(request);
  if (path === "status") return statusPage(request);

  const [first = "", ...rest] = path.split("/");
  if (first === "docs") return redirect(packageUrl(subject.name, "latest", path));
  if (first !== "" && first !== "latest") {
    const version = canonicalVersion(first);
    request.shown = subject.versions.find((entry) => entry.version === version);
    if (!request.shown) {
      throw new RegistryError(
        "not-found",
        `${subject.name} has no version ${quoted(first)}. Its status tab says why a tag is not listed.`,
      );
    }
  }
  if (address.kind === "module") return modulePage(request, rest.join("/"));
  if (rest[0] === "docs") return docsPage(request, rest.slice(1).join("/"));
  if (rest.length === 0) return providerPage(request);
  throw new RegistryError("not-found", `${subject.name} has no such page.`);
}
