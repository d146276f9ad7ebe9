import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { type DescribedVersion, isListed, type PackageDescription } from "../../catalog/describe-package.ts";
import type { FoundDocs } from "../../docs/find-docs.ts";
import type { PackageDocs } from "../../docs/package-docs.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import { type LinkShapes, type VersionLinks, versionLinks } from "../../domain/repository-links.ts";
import type { Page } from "../../http/route.ts";
import { KindBadges } from "../../search/package-list.tsx";
import type { PageRequest } from "../../search/page-request.ts";
import type { PackageStatus } from "../../status/status-schema.ts";
import { Icon } from "../../web/icons.tsx";
import { type PageOptions, renderPage } from "../../web/layout.tsx";
import { compareUrl, namespaceUrl, type Place, packageUrl } from "../../web/links.ts";
import { formatNumber, Stars } from "../../web/parts.tsx";
import { type Mirrored, MirroredFrom } from "./mirrored.tsx";
import { NotLatest, VersionMenu } from "./version-menu.tsx";

const REFRESH_WHILE_WAITING = 4;

/** A request for one of a package's pages. `partition` holds the package, and `versions` has the newest first. */
export interface PackageRequest extends PageRequest, PackageDescription {
  /** The address, as text. A mirrored package's starts with its host. */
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
  /** Set for a mirrored or imported package. `partition` is then the public one, and does not hold it. */
  mirrored?: Mirrored;
  /** Whether even the public packages need permission. */
  isClosed: boolean;
  readStatus(): Promise<PackageStatus>;
  /** Whether another package has a page for this reader. */
  canSee(address: Address): Promise<boolean>;
}

export interface FrameOptions extends Partial<Pick<PageOptions, "title" | "status" | "skipTo">> {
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

function Tabs({ name, address, versions, latest, shown, current }: PackageRequest & { current: string }): JSX.Element {
  const isOther = shown && latest && shown !== latest && isListed(shown);
  const tabs = {
    Overview: packageUrl(name, shown === latest ? "" : (shown?.version ?? "")),
    Docs: address.kind === "provider" && shown && packageUrl(name, shown.version, "docs"),
    Versions: packageUrl(name, "versions"),
    Compare:
      versions.filter(isListed).length > 1 &&
      (isOther ? compareUrl(name, shown.version, latest.version) : packageUrl(name, "compare")),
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
  const { name, address, description, source, stars, docs, shown, latest } = request;
  const { tab, place = { path: "" }, columns, before, after, isWaiting = docs?.state === "waiting", ...page } = options;
  const subject = shown && shown !== latest ? `${name} ${shown.version}` : name;
  const feed = packageUrl(name, "releases.atom");
  const title = [page.title ?? (tab === "Overview" ? "" : tab), subject].filter(Boolean).join(" · ");
  const refreshSeconds = isWaiting ? REFRESH_WHILE_WAITING : undefined;
  const skipTo = { content: "content", ...page.skipTo, ...(shown && { "the versions": "version-menu" }) };
  return renderPage(
    { ...page, title, description, refreshSeconds, feed, skipTo },
    <>
      <div class="package-head">
        <div class="title">
          <h1>
            {request.mirrored ? address.namespace : <a href={namespaceUrl(address.namespace)}>{address.namespace}</a>}
            <span class="slash">/</span>
            <wbr />
            {formatAddress(address).slice(address.namespace.length + 1)}
          </h1>
          {request.shown && <VersionMenu {...request} place={place} />}
        </div>
        {description && <p class="lead">{description}</p>}
        <p class="meta">
          <KindBadges
            kind={address.kind}
            isPrivate={request.mirrored?.needsPermission ?? request.partition.ports.isPrivate}
          />
          <Stars count={stars} />
          {source && (
            <span class="source">
              <Icon name="source" /> <SourceLink url={source} />
            </span>
          )}
          {request.isReplaced && <span class="source">Its repository is gone, and another has taken the name.</span>}
        </p>
        <MirroredFrom {...request} />
      </div>
      <Tabs {...request} current={tab} />
      <NotLatest {...request} place={place} />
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
