import { tryDecode } from "hono/utils/url";
import { pathUnder } from "../../domain/modules/module-paths.ts";
import type { VersionLinks } from "../../domain/repository-links.ts";
import { encodePath, packageUrl } from "../../web/links.ts";
import { categoryOf, type DocPlace, docUrl, insideDocsFolder, isReadme, placeInDocs } from "../doc-files.ts";
import type { DocPage, DocsManifest } from "../model.ts";
import { ID_PREFIX, type LinkResolver } from "./sanitize.ts";

export interface LinkScope {
  address: string;
  version: string;
  manifest: DocsManifest;
  /** The module's folder in its repository. The manifest's paths start there. */
  directory?: string;
  source?: VersionLinks;
}

/** Stands for the repository's root while a relative link is resolved. It is never requested. */
const ROOT = "https://repository.invalid";
const PUBLIC_REGISTRIES = /^https?:\/\/(registry\.terraform\.io|(www\.)?terraform\.io)(?=\/)/i;

const decoded = (text: string): string => tryDecode(text, decodeURIComponent);

/** Sections of terraform.io, where providers' docs used to be published, and so linked to without a host. */
const OLD_SITE = /^\/(docs|language|cli|internals|plugin)\/(?!.*\.(md|markdown|png|jpe?g|gif|svg)$)/i;

function anchor(hash: string): string {
  const id = decoded(hash.slice(1))
    .toLowerCase()
    .replace(/^user-content-/, "");
  return id && `#${ID_PREFIX}${id.replace(/[\s%]/g, encodeURIComponent)}`;
}

/** The part of a path that is inside this provider's docs, as the public registry and its predecessor spell it. */
function insideRegistryDocs(path: string, address: string): string | undefined {
  const [, named, inner] =
    /^\/providers\/([^/]+\/[^/]+)\/latest\/docs\/?(.*)$/.exec(path) ??
    /^\/docs\/providers\/([^/]+)\/?(.*)$/.exec(path) ??
    [];
  return `/${address}`.endsWith(`/${named?.toLowerCase()}`) ? inner : undefined;
}

/** Authors write links for the repository's layout or for the registry's, so both are tried. */
function placesFor(path: string, address: string): (DocPlace | undefined)[] {
  const inner = insideRegistryDocs(path, address) ?? insideDocsFolder(path.slice(1));
  // `examples/resources/NAME` is where generated docs keep their code.
  const [slug = "", folder = ""] = /^\/(examples|templates)\//.test(path) ? [] : path.split("/").reverse();
  return [inner === undefined ? undefined : placeInDocs(inner), categoryOf(folder) && placeInDocs(`${folder}/${slug}`)];
}

/** Kept, since a large provider has thousands of pages. */
const indexes = new WeakMap<DocsManifest, { prefix: string; pages: Map<string, DocPage> }>();

export function pageAt(manifest: DocsManifest, address: string, place: DocPlace): DocPage | undefined {
  // A resource's page is named with or without the provider's prefix, in files and in links alike.
  const prefix = `${address.split("/")[1]}_`;
  const keyOf = ({ category, slug }: DocPlace): string => `${category}/${slug}`;
  const looseKeyOf = (page: DocPlace): string => `~${keyOf(page).toLowerCase().replace(`/${prefix}`, "/")}`;
  let index = indexes.get(manifest);
  if (index?.prefix !== prefix) {
    const entries = manifest.pages.flatMap((page) => [keyOf, looseKeyOf].map((key) => [key(page), page] as const));
    index = { prefix, pages: new Map(entries) };
    indexes.set(manifest, index);
  }
  return index.pages.get(keyOf(place)) ?? index.pages.get(looseKeyOf(place));
}

/** Links to pages that this site has stay here. Other relative ones go to the repository, at the same version. */
export function linkResolver(
  { address, version, manifest, directory, source }: LinkScope,
  filePath: string,
): LinkResolver {
  const folders = new Set(manifest.folders.map(({ path }) => path));

  function ownPage(path: string): string | undefined {
    const [place] = placesFor(path, address).flatMap((found) => (found && pageAt(manifest, address, found)) ?? []);
    if (place) return docUrl(address, version, place);
    const segments = path.split("/").filter(Boolean);
    if (isReadme(segments.at(-1) ?? "")) segments.pop();
    return segments.length === 0 || folders.has(segments.join("/"))
      ? packageUrl(address, version, ...segments)
      : undefined;
  }

  return (href) => {
    if (href.startsWith("#")) return anchor(href) || "#main";
    const base = `${ROOT}/${encodePath(directory ? `${directory}/${filePath}` : filePath)}`;
    if (href === "" || !URL.canParse(href, base)) return undefined;
    const url = new URL(href, base);
    const path = decoded(url.pathname);
    const isRelative = url.origin === ROOT;
    const isAboutRegistry = /^\/(docs\/)?providers\//.test(path);
    const mayBeOwn = isAboutRegistry
      ? (isRelative || PUBLIC_REGISTRIES.test(url.href)) && insideRegistryDocs(path, address) !== undefined
      : isRelative;
    const inside = pathUnder(directory && `/${directory}`, path);
    const own = mayBeOwn && inside !== undefined && ownPage(inside);
    if (own) return own + anchor(url.hash);
    if (!isRelative) return url.href;
    if (path.startsWith("/providers/")) return url.pathname + anchor(url.hash);
    const isForOldSite = isAboutRegistry || (href.startsWith("/") && insideDocsFolder(filePath) && OLD_SITE.test(path));
    if (isForOldSite) return `https://www.terraform.io${url.pathname}${url.hash}`;
    return source && source.file(url.pathname.slice(1)) + url.hash;
  };
}
