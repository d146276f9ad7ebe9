import { tryDecode } from "hono/utils/url";
import { pathUnder } from "../../domain/modules/module-paths.ts";
import type { VersionLinks } from "../../domain/repository-links.ts";
import { encodePath, packageUrl } from "../../web/links.ts";
import { categoryOf, type DocPlace, docUrl, insideDocsFolder, isReadme, placeInDocs } from "../doc-files.ts";
import type { DocPage, DocsManifest } from "../model.ts";
import { ID_PREFIX, idOf, type LinkResolver } from "./sanitize.ts";
import { declarationUrl, isTab } from "./tab-links.ts";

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
const OLD_SITE = /^\/(docs|intro|language|cli|internals|plugin)\/(?!.*\.(md|markdown|png|jpe?g|gif|svg)$)/i;

function anchor(hash: string): string {
  const id = idOf(decoded(hash));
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
  // On terraform.io, guides were beside the index.
  const spellings = inner === undefined ? [] : [inner, `guides/${inner}`, inner.replace(/^guides\/(?=index\b)/, "")];
  return [...spellings, ...(categoryOf(folder) ? [`${folder}/${slug}`] : [])].map(placeInDocs);
}

/** The folder that a path of the public registry names, if it is one of this module's. */
function insideRegistryModule(path: string, address: string): string | undefined {
  const [, named, kind, name] =
    /^\/modules\/((?:[^/]+\/){2}[^/]+)\/latest\/(?:sub)?(modules|examples)\/(.+)$/.exec(path) ?? [];
  return `/${address}`.endsWith(`/${named?.toLowerCase()}`) ? `/${kind}/${name}` : undefined;
}

/** The path that a URL names on the main branch of the repository that has `ownFile`. */
function onMainBranch(url: URL, ownFile = ""): string | undefined {
  const [, repository, path] =
    /^(.*?)\/(?:-\/)?(?:tree|blob|src\/branch)\/(?:main|master|HEAD)(\/.+)$/.exec(url.origin + url.pathname) ?? [];
  return repository && ownFile.toLowerCase().startsWith(`${repository.toLowerCase()}/`) ? path : undefined;
}

/** Kept, since a large provider has thousands of pages. */
const indexes = new WeakMap<DocsManifest, { prefix: string; pages: Map<string, DocPage> }>();

export function pageAt(manifest: DocsManifest, address: string, place: DocPlace): DocPage | undefined {
  // A resource's page is named with or without the provider's prefix, in files and in links alike.
  const prefix = `${address.split("/").at(-1)}_`;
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
  const folders = new Map(manifest.folders.map((folder) => [folder.path, folder]));
  const inModule = (path: string): string | undefined => pathUnder(directory && `/${directory}`, path);

  function folderAt(path: string): string {
    const segments = path.split("/").filter(Boolean);
    if (isReadme(segments.at(-1) ?? "")) segments.pop();
    return segments.join("/");
  }

  function ownPage(path: string, { hash, searchParams }: URL): string | undefined {
    const [place] = placesFor(path, address).flatMap((found) => (found && pageAt(manifest, address, found)) ?? []);
    if (place) return docUrl(address, version, place) + anchor(hash);
    const [name, tab] = [folderAt(path), searchParams.get("tab")];
    const [folder, url] = [folders.get(name), packageUrl(address, version, name)];
    if (!folder) return name === "" ? url + anchor(hash) : undefined;
    if (isTab(tab)) return `${url}?tab=${tab}`;
    return declarationUrl(url, folder, idOf(decoded(hash))) ?? url + anchor(hash);
  }

  /** Authors link to submodules and examples in full, since relative links break on the public registry. */
  function ownFolder(url: URL): string | undefined {
    const inRepository = onMainBranch(url, source?.file(""));
    const path = PUBLIC_REGISTRIES.test(url.href)
      ? insideRegistryModule(decoded(url.pathname), address)
      : inRepository && inModule(decoded(inRepository));
    return path && folderAt(path) && folders.has(folderAt(path)) ? ownPage(path, url) : undefined;
  }

  return (written) => {
    // Authors leave quotes, or a second pair of parentheses, around an address.
    const href = written.replace(/^(?:%22(.*)%22|\((.*)\))$/, "$1$2");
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
    const inside = inModule(path);
    const own = mayBeOwn ? inside !== undefined && ownPage(inside, url) : ownFolder(url);
    if (own) return own;
    if (!isRelative) return url.href;
    if (path.startsWith("/providers/")) return url.pathname + anchor(url.hash);
    const isForOldSite = isAboutRegistry || (href.startsWith("/") && insideDocsFolder(filePath) && OLD_SITE.test(path));
    if (isForOldSite) return `https://www.terraform.io${url.pathname}${url.hash}`;
    return source && source.file(url.pathname.slice(1)) + url.hash;
  };
}
