import { placeInDocs } from "../../docs/doc-files.ts";
import { Prose } from "../../docs/prose.tsx";
import type { Page } from "../../http/route.ts";
import { encodePath } from "../../web/links.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import { Empty } from "../../web/parts.tsx";
import { docsSidebar } from "./docs-sidebar.tsx";
import { documentOf, LeftOut, missingDocs } from "./docs-state.tsx";
import { docsSource, LinkIfKnown, type PackageRequest, packagePage } from "./frame.tsx";
import { VersionNotices } from "./overview.tsx";

/** `path` is what follows `/docs/` in the URL. */
export async function docsPage(request: PackageRequest, path: string): Promise<Page> {
  const { name, shown, docs } = request;
  const frame = { tab: "Docs", place: { path: `docs/${path}`.replace(/\/$/, "") } } as const;
  if (!docs || !shown) return packagePage(request, frame, <VersionNotices {...request} />);
  if (!docs.manifest?.pages.length) {
    return packagePage(request, frame, [<LeftOut {...request} />, await missingDocs(request, docs, frame.place)]);
  }
  const { pages, ref } = docs.manifest;
  const place = placeInDocs(path);
  const current =
    pages.find(({ category, slug }) => category === place?.category && slug === place.slug) ??
    (path === "" ? pages[0] : undefined);
  const document = await documentOf(request, current);
  const before = docsSidebar(pages, current, name, shown.version);
  const after = document && document.outline.length > 1 && (
    <nav class="outline" aria-label="On this page">
      <h2>On this page</h2>
      {fitting(document.outline, PAGE_BYTES.outline, ({ href, text }) => (
        <a href={href}>{text}</a>
      ))}
    </nav>
  );
  return packagePage(
    request,
    { ...frame, title: current?.title ?? "No such page", status: current ? 200 : 404, columns: "docs", before, after },
    <>
      {path === "" && <LeftOut {...request} />}
      {document ? (
        <Prose document={document} query={request.query} />
      ) : (
        <Empty title="No such page">
          <p>Version {shown.version} has no page at this address. The contents list those it has.</p>
        </Empty>
      )}
      {current && (
        <p class="origin">
          <LinkIfKnown url={docsSource(request)?.file(encodePath(current.path))} text={current.path} /> at {ref}
        </p>
      )}
    </>,
  );
}
