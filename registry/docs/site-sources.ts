import type { Catalog } from "../catalog/catalog.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { isWithin } from "../domain/package-summary.ts";
import type { DocsStore } from "../ports/docs-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { SearchIndex } from "../ports/search-index.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { indexedPackage } from "../tree/read-index.ts";

/** What the website and its background work read of one registry. The first three are the app's own. */
export interface SiteSources {
  ports: Ports;
  catalog(): Catalog | Promise<Catalog>;
  index(): Promise<TreeIndex>;
  search(): SearchIndex | Promise<SearchIndex>;
  docs: DocsStore;
  /** The bytes a day that fetching docs in the background may download. 0 where nothing fetches them. */
  docsBudget: number;
  /** Whether every reader needs permission. Only then are docs read from repositories that are not public. */
  isPrivate?: boolean;
}

/** The part of a registry of private packages that one caller may see. */
export interface PrivateView {
  site: SiteSources;
  /** Namespaces and packages' addresses. Undefined for all of it. */
  within?: readonly string[];
}

/** The registry that answers this caller for an address: the private one, if it has the package. */
export async function siteFor(
  site: SiteSources,
  view: PrivateView | undefined,
  address: Address,
): Promise<SiteSources> {
  if (!view || !isWithin(formatAddress(address), view.within)) return site;
  const { index } = await view.site.catalog();
  return (await indexedPackage(index, address)) ? view.site : site;
}
