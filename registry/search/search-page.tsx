import type { Page } from "../http/route.ts";
import { Notice, renderPage, SearchField } from "../web/layout.tsx";
import { counted, Empty, Pager } from "../web/parts.tsx";
import { PackageList } from "./package-list.tsx";
import { numberIn, type PageRequest } from "./page-request.ts";
import { filtersIn, MAX_OFFSET } from "./search-api.ts";
import { searchVisible } from "./search-visible.ts";

const PAGE_SIZE = 20;
const KINDS = { "": "Everything", provider: "Providers", module: "Modules" };

export async function searchPage({ partition, view, query }: PageRequest): Promise<Page> {
  const [text, filters] = [query.get("q") ?? "", filtersIn(query)];
  const page = numberIn(query, "page", { least: 1, most: MAX_OFFSET / PAGE_SIZE });
  const { hits, total, complete } = await searchVisible(partition, view, {
    ...filters,
    text,
    limit: PAGE_SIZE,
    offset: (page - 1) * PAGE_SIZE,
  });
  return renderPage(
    { title: text.trim() ? `Search for ${text.slice(0, 80)}` : "Browse", hideSearch: true },
    <form class="finder" action="/search" data-live>
      <h1 class="visually-hidden">Search</h1>
      <search class="search large">
        <SearchField value={text} />
      </search>
      <details class="sidebar" open data-sidebar>
        <summary>Filters</summary>
        <fieldset>
          <legend>Kind</legend>
          {Object.entries(KINDS).map(([value, label]) => (
            <label class="choice">
              <input type="radio" name="kind" value={value} checked={value === (filters.kind ?? "")} /> {label}
            </label>
          ))}
        </fieldset>
        <fieldset>
          <legend>Trust</legend>
          <label class="choice">
            <input type="checkbox" name="signed" value="true" checked={filters.signed} /> Has an author's key
          </label>
        </fieldset>
        <div class="field">
          <label for="namespace">Namespace</label>
          <input id="namespace" name="namespace" value={filters.namespace} autocapitalize="none" />
        </div>
        <div class="field">
          <label for="system">Modules for</label>
          <input
            id="system"
            name="system"
            value={filters.system}
            placeholder="aws, azurerm, google"
            autocapitalize="none"
          />
        </div>
        <button type="submit" class="button secondary">
          Search
        </button>
      </details>
      <div class="body">
        <p id="count" class="muted small" role="status">
          {counted(total, "package")}
        </p>
        <div id="results">
          {!complete && (
            <Notice tone="info">
              The search index is still being built, so some packages are missing here. They all install.
            </Notice>
          )}
          {hits.length > 0 ? (
            <PackageList hits={hits} />
          ) : (
            <Empty title="Nothing matches">
              <p>
                Try fewer words or filters. If a package is missing, <a href="/submit">submit it</a>.
              </p>
            </Empty>
          )}
          <Pager query={query} page={page} pages={Math.ceil(total / PAGE_SIZE)} />
        </div>
      </div>
    </form>,
  );
}
