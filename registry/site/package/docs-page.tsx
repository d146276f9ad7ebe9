import type { JSX } from "hono/jsx/jsx-runtime";
import { docUrl, placeInDocs } from "../../docs/doc-files.ts";
import type { PagedDocument } from "../../docs/markdown/pages.ts";
import { pageAt } from "../../docs/markdown/resolve-links.ts";
import { Prose } from "../../docs/prose.tsx";
import { decodeText } from "../../domain/bytes.ts";
import type { Page } from "../../http/route.ts";
import { encodePath, placeUrl, redirect } from "../../web/links.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import type { Query } from "../../web/pager.tsx";
import { docsResults } from "./docs-results.tsx";
import { SKIP_TO_DOCS_SEARCH } from "./docs-search.tsx";
import { docsSidebar } from "./docs-sidebar.tsx";
import { documentOf, LeftOut, missingDocs } from "./docs-state.tsx";
import { docsSource, LinkIfKnown, type PackageRequest, packagePage } from "./frame.tsx";
import { missingDocPage } from "./missing-doc-page.tsx";
import { VersionNotices } from "./overview.tsx";

function Outline({ outline }: PagedDocument): JSX.Element | null {
  return outline.length > 1 ? (
    <details class="outline" open data-folds="72rem">
      <summary>On this page</summary>
      <nav aria-label="On this page">
        <h2>On this page</h2>
        {fitting(outline, PAGE_BYTES.outline, ({ href, text }) => (
          <a href={href}>{text}</a>
        ))}
      </nav>
    </details>
  ) : null;
}

/** `?anchor=` chooses the page of a long text that has that anchor. */
function pageQuery({ pages }: PagedDocument, { anchor, ...query }: Query): Query {
  const at = anchor ? pages.findIndex((html) => decodeText(html).includes(` id="${anchor}"`)) : -1;
  return at >= 0 ? { ...query, page: String(at + 1) } : query;
}

/** `path` is what follows `/docs/` in the URL. */
export async function docsPage(request: PackageRequest, path: string): Promise<Page | Response> {
  const { name, shown, docs } = request;
  const searched = path === "" ? request.query.q?.trim() : undefined;
  const place = { path: `docs/${path}`.replace(/\/$/, ""), query: searched ? { q: searched } : undefined };
  if (!docs || !shown) return packagePage(request, { tab: "Docs", place }, <VersionNotices {...request} />);
  const { manifest } = docs;
  if (!manifest?.pages.length) {
    const content = [<LeftOut {...request} />, await missingDocs(request, docs, place)];
    return packagePage(request, { tab: "Docs", place }, content);
  }
  const asked = placeInDocs(path);
  const found = (asked && pageAt(manifest, name, asked)) ?? (path === "" ? manifest.pages[0] : undefined);
  // Between versions, a page's file may gain or lose the provider's prefix.
  if (found && path !== "" && found.slug !== asked?.slug) return redirect(docUrl(name, shown.version, found));
  // A module's resources link here with their type as `q`, since several types may share one page.
  const { q } = request.query;
  if (!found && q) return redirect(placeUrl(name, shown.version, { path: "docs", query: { q } }));
  const current = searched ? undefined : found;
  const before = docsSidebar(manifest.pages, current, name, shown.version, searched);
  const frame = { tab: "Docs", place, columns: "docs", before, skipTo: SKIP_TO_DOCS_SEARCH } as const;
  if (searched) {
    const results = await docsResults(request, shown.version, manifest, searched);
    return packagePage(request, { ...frame, title: "Search the docs" }, results);
  }
  const document = await documentOf(request, current);
  if (!current || !document) {
    const content = [await missingDocPage(request, shown.version, manifest, asked), <LeftOut {...request} />];
    return packagePage(request, { ...frame, title: "No such page", status: 404 }, content);
  }
  return packagePage(
    request,
    { ...frame, title: current.title, before: [before, <Outline {...document} />] },
    <>
      {path === "" && <LeftOut {...request} />}
      <Prose document={document} query={pageQuery(document, request.query)} />
      <p class="origin">
        <LinkIfKnown url={docsSource(request)?.file(encodePath(current.path))} text={current.path} /> at {manifest.ref}
      </p>
    </>,
  );
}
