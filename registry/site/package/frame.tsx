import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { type DescribedVersion, isListed, type PackageDescription } from "../../catalog/describe-package.ts";
import type { FoundDocs } from "../../docs/find-docs.ts";
import type { PackageDocs } from "../../docs/package-docs.ts";
import type { Address } from "../../domain/address.ts";
import { type LinkShapes, type VersionLinks, versionLinks } from "../../domain/repository-links.ts";
import type { Page } from "../../http/route.ts";
import { KindBadges } from "../../search/package-list.tsx";
import type { PageRequest } from "../../search/page-request.ts";
import { Icon } from "../../web/icons.tsx";
import { type PageOptions, renderPage } from "../../web/layout.tsx";
import { namespaceUrl, type Place, packageUrl, placeUrl } from "../../web/links.ts";
import { formatNumber, Stars } from "../../web/parts.tsx";

const VERSIONS_IN_MENU = 12;
const REFRESH_WHILE_WAITING = 4;

/** A request for one of a package's pages. `partition` holds the package, and `versions` has the newest first. */
export interface PackageRequest extends PageRequest, PackageDescription {
  /** The address, as text. */
  name: string;
  description?: string;
  stars?: number;
  /** Those of its code host. Without them, nothing inside the repository is linked to. */
  shapes?: LinkShapes;
  latest?: DescribedVersion;
  /** The version that the URL names, or else the latest. Undefined when the package has none. */
  shown?: DescribedVersion;
  /** Those of the version shown, if it installs and the page shows any. */
  docs?: FoundDocs;
  allDocs: PackageDocs;
  /** Whether even the public packages need permission. */
  isClosed: boolean;
  /** Whether another package has a page for this reader. */
  canSee(address: Address): Promise<boolean>;
}

export interface FrameOptions extends Partial<Pick<PageOptions, "title" | "status">> {
  tab: "Overview" | "Docs" | "Versions" | "Compare" | "Status";
  /** So that the menu of versions leads to the same page. */
  place?: Place;
  /** The class that lays out `before`, the content and `after`. "Skip to content" passes over `before`. */
  columns?: string;
  before?: Child;
  after?: Child;
  /** Whether the page waits for docs, and so loads again by itself. Default: whether the version shown does. */
  isWaiting?: boolean;
}

/** The pages on the code host of what the docs were read from. */
export function docsSource({ source, shapes, docs }: PackageRequest): VersionLinks | undefined {
  return docs?.manifest && versionLinks(source, shapes, docs.manifest.ref);
}

export function SourceLink({ url, children }: { url: string; children?: Child }): JSX.Element {
  return (
    <a href={url} rel="nofollow noopener">
      {children ?? url.replace(/^https?:\/\//, "")}
    </a>
  );
}

export function LinkIfKnown({ url, text }: { url?: string; text: string }): JSX.Element {
  return url ? <SourceLink url={url}>{text}</SourceLink> : <span>{text}</span>;
}

function versionMenu({ name, versions, latest, shown }: PackageRequest, place: Place = { path: "" }): JSX.Element {
  const listed = versions.filter(isListed);
  return (
    <details class="menu">
      <summary>
        <span class="visually-hidden">Version </span>
        {shown?.version}
        {shown === latest && <span class="badge latest">latest</span>}
      </summary>
      <div class="suggestions">
        {listed.slice(0, VERSIONS_IN_MENU).map((entry) => (
          <a href={placeUrl(name, entry.version, place)} aria-current={entry === shown ? "true" : undefined}>
            <span>{entry.version}</span>
            {entry === latest && <span class="badge latest">latest</span>}
          </a>
        ))}
        <a href={packageUrl(name, "versions")}>
          <span class="muted">All versions</span>
        </a>
      </div>
    </details>
  );
}

function Tabs({ name, address, versions, latest, shown, current }: PackageRequest & { current: string }): JSX.Element {
  const tabs = {
    Overview: packageUrl(name, shown === latest ? "" : (shown?.version ?? "")),
    Docs: address.kind === "provider" && shown && packageUrl(name, shown.version, "docs"),
    Versions: packageUrl(name, "versions"),
    Status: packageUrl(name, "status"),
  };
  return (
    <nav class="tabs" aria-label="Package">
      {Object.entries(tabs).map(
        ([label, url]) =>
          url && (
            <a href={url} aria-current={label === current ? "page" : undefined}>
              {label} {label === "Versions" && <span class="badge">{formatNumber(versions.length)}</span>}
            </a>
          ),
      )}
    </nav>
  );
}

/** A package's heading and tabs, around one of its pages. */
export function packagePage(request: PackageRequest, options: FrameOptions, content: Child): Page {
  const { name, address, description, source, stars, docs } = request;
  const { tab, place, columns, before, after, isWaiting = docs?.state === "waiting", ...page } = options;
  const title = [page.title ?? (tab === "Overview" ? "" : tab), name].filter(Boolean).join(" · ");
  const refreshSeconds = isWaiting ? REFRESH_WHILE_WAITING : undefined;
  return renderPage(
    { ...page, title, description, refreshSeconds, contentId: "content" },
    <>
      <div class="package-head">
        <div class="title">
          <h1>
            <a href={namespaceUrl(address.namespace)}>{address.namespace}</a>
            <span class="slash">/</span>
            <wbr />
            {name.slice(address.namespace.length + 1)}
          </h1>
          {request.shown && versionMenu(request, place)}
        </div>
        {description && <p class="lead">{description}</p>}
        <p class="meta">
          <KindBadges kind={address.kind} isPrivate={request.partition.ports.isPrivate} />
          <Stars count={stars} />
          {source && (
            <span class="source">
              <Icon name="source" /> <SourceLink url={source} />
            </span>
          )}
          {request.isReplaced && <span class="source">Its repository is gone, and another has taken the name.</span>}
        </p>
      </div>
      <Tabs {...request} current={tab} />
      <div class={columns}>
        {before}
        <div id="content" class="body" tabindex={-1}>
          {content}
        </div>
        {after}
      </div>
    </>,
  );
}
