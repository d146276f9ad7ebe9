import { mapAsync } from "es-toolkit";
import type { JSX } from "hono/jsx/jsx-runtime";
import { docUrl } from "../../docs/doc-files.ts";
import { ID_PREFIX } from "../../docs/markdown/sanitize.ts";
import { DOC_CATEGORIES, type DocsManifest } from "../../docs/model.ts";
import { type DocsHit, docsTermsOf, excerptOf, searchDocs } from "../../docs/search-docs.ts";
import { readText } from "../../docs/stored-docs.ts";
import { clipped } from "../../domain/errors.ts";
import { KIB } from "../../domain/limits.ts";
import { paginate } from "../../web/pager.tsx";
import { counted, Empty } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";

const RESULTS_PER_PAGE = 20;
const EXCERPT_LENGTH = 240;
/** Compressed. A text this long may go on over several pages, and only rendering it tells which has an anchor. */
const LONG_TEXT = 16 * KIB;

function urlOf(name: string, version: string, { page, argument }: DocsHit): string {
  const anchor = argument && encodeURIComponent(ID_PREFIX + argument);
  return (
    docUrl(name, version, page) + (anchor ? `${page.length > LONG_TEXT ? `?anchor=${anchor}` : ""}#${anchor}` : "")
  );
}

/** The pages of one version's docs that answer `text`. */
export async function docsResults(
  { name, query, allDocs }: PackageRequest,
  version: string,
  manifest: DocsManifest,
  text: string,
): Promise<JSX.Element> {
  const hits = await searchDocs(allDocs.blobs, manifest, text);
  if (hits.length === 0) {
    return (
      <Empty title="No page matches">
        <p>
          No page of version {version} has every word of “{clipped(text, 200)}”. Try fewer words, or{" "}
          <a href={`/search?${new URLSearchParams({ q: text })}`}>search the whole registry</a>.
        </p>
      </Empty>
    );
  }
  const { items, pager } = paginate(query, hits, RESULTS_PER_PAGE);
  async function result(hit: DocsHit): Promise<JSX.Element> {
    const { page, argument } = hit;
    const excerpt = excerptOf(await readText(allDocs.blobs, manifest, page), docsTermsOf(text), argument);
    return (
      <li>
        <div class="title">
          <a class="name" href={urlOf(name, version, hit)}>
            {page.title}
            {argument && <span class="owner"> · {argument}</span>}
          </a>
          <span class="badge">{DOC_CATEGORIES[page.category].replace(/s$/, "")}</span>
        </div>
        {excerpt && <p class="muted small">{clipped(excerpt, EXCERPT_LENGTH)}</p>}
      </li>
    );
  }
  return (
    <>
      <h2>
        {counted(hits.length, "page")} for “{clipped(text, 200)}”
      </h2>
      <ul class="packages">{await mapAsync(items, result, { concurrency: 1 })}</ul>
      {pager}
    </>
  );
}
