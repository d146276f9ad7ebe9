import { placeInDocs } from "../../docs/doc-files.ts";
import { Prose } from "../../docs/prose.tsx";
import type { Page } from "../../http/route.ts";
import { encodePath } from "../../web/links.ts";
import { Empty } from "../../web/parts.tsx";
import { Sidebar } from "./docs-sidebar.tsx";
import { docsOf, documentOf, LeftOut, MissingDocs, REFRESH_WHILE_WAITING } from "./docs-state.tsx";
import { type PackageRequest, packagePage, SourceLink } from "./frame.tsx";
import { Advice } from "./overview-parts.tsx";

/** `path` is what follows `/docs/` in the URL. */
export async function docsPage(request: PackageRequest, path: string): Promise<Page> {
  const { subject, shown } = request;
  const frame = { tab: "Docs", within: `docs/${path}`.replace(/\/$/, "") } as const;
  const docs = await docsOf(request);
  if (!docs || !shown) return packagePage(request, frame, <Advice request={request} />);
  if (docs.state !== "stored" || docs.manifest.pages.length === 0) {
    const refreshSeconds = docs.state === "waiting" ? REFRESH_WHILE_WAITING : undefined;
    return packagePage(
      request,
      { ...frame, refreshSeconds },
      <>
        <LeftOut docs={docs} />
        <MissingDocs request={request} docs={docs} within={frame.within} />
      </>,
    );
  }
  const { pages, ref } = docs.manifest;
  const place = placeInDocs(path);
  const current =
    pages.find(({ category, slug }) => category === place?.category && slug === place.slug) ??
    (path === "" ? pages[0] : undefined);
  const document = await documentOf(request, docs, current);
  return packagePage(
    request,
    { ...frame, title: current?.title ?? "No such page", status: current ? 200 : 404 },
    <div class="docs">
      <Sidebar pages={pages} current={current} address={subject.name} version={shown.version} />
      <div class="body">
        {path === "" && <LeftOut docs={docs} />}
        {document ? (
          <Prose document={document} />
        ) : (
          <Empty title="No such page">
            <p>Version {shown.version} has no page at this address. The contents list those it has.</p>
          </Empty>
        )}
        {current && subject.source && (
          <p class="origin">
            <SourceLink url={`${subject.source}/blob/${encodePath(`${ref}/${current.path}`)}`}>
              {current.path}
            </SourceLink>{" "}
            at {ref}
          </p>
        )}
      </div>
      {document && document.outline.length > 1 && (
        <nav class="outline" aria-label="On this page">
          <h2>On this page</h2>
          {document.outline.map(({ id, text }) => (
            <a href={`#${id}`}>{text}</a>
          ))}
        </nav>
      )}
    </div>,
  );
}
