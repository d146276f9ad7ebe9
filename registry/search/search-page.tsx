import { omit } from "es-toolkit";
import type { Page } from "../http/route.ts";
import { Button, Field } from "../web/forms.tsx";
import { renderPage, SearchField } from "../web/layout.tsx";
import { clamped, Pager, type Query } from "../web/pager.tsx";
import { counted, Empty, Notice, shortened } from "../web/parts.tsx";
import { PackageList } from "./package-list.tsx";
import type { PageRequest } from "./page-request.ts";
import { MAX_OFFSET, searchQueryOf } from "./search-api.ts";
import { searchViews } from "./search-views.ts";
import type { Source } from "./source.ts";
import { showsAllPublic } from "./visible-packages.ts";

const PAGE_SIZE = 20;
const LAST_PAGE = MAX_OFFSET / PAGE_SIZE;
const KINDS = { "": "Everything", provider: "Providers", module: "Modules" };

export async function searchPage({ views, query }: PageRequest, mirrored: Source): Promise<Page> {
  const page = clamped(query.page, 1, LAST_PAGE + 1) ?? 1;
  const search = { ...searchQueryOf(query), limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
  const { text, kind = "", signed, namespace, system } = search;
  const { hits, total, complete, corrected, suggested, partial } = await searchViews(views, search, mirrored);
  const hasFilters = Boolean(kind || signed || namespace || system);
  const pages = Math.min(Math.ceil(total / PAGE_SIZE), LAST_PAGE);
  const urlWith = (changes: Query): string =>
    `/search?${new URLSearchParams({ ...omit(query, ["page"]), ...changes })}`;
  return renderPage(
    { title: text.trim() ? `Search for ${text.slice(0, 80)}` : "Browse", hideSearch: true },
    <form class="search-page" action="/search" data-live>
      <h1 class="visually-hidden">Search</h1>
      <search class="search large">
        <SearchField value={text} />
      </search>
      <details class="sidebar" open data-folds="56rem">
        <summary>Filters</summary>
        <fieldset>
          <legend>Kind</legend>
          {Object.entries(KINDS).map(([value, label]) => (
            <label class="choice">
              <input type="radio" name="kind" value={value} checked={value === kind} /> {label}
            </label>
          ))}
        </fieldset>
        <fieldset>
          <legend>Trust</legend>
          <label class="choice">
            <input type="checkbox" name="signed" value="true" checked={signed} /> Has an author's key
          </label>
        </fieldset>
        <Field name="namespace" label="Namespace" value={namespace} />
        <Field name="system" label="Modules for" value={system} placeholder="aws, azurerm, google" />
        <Button secondary label="Search" />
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
          {corrected && (
            <Notice tone="info">
              Showing results for <strong>{corrected}</strong>. Search instead for{" "}
              <a href={urlWith({ exact: "true" })}>{shortened(text.trim())}</a>.
            </Notice>
          )}
          {suggested && (
            <Notice tone="info">
              Did you mean <a href={urlWith({ q: suggested })}>{suggested}</a>?
            </Notice>
          )}
          {partial && <Notice tone="info">No package matches every word. These match some of them.</Notice>}
          {hits.length > 0 && <PackageList hits={hits} />}
          {total === 0 && (
            <Empty title="Nothing matches">
              <p>
                {hasFilters ? (
                  <>
                    Try other words, or{" "}
                    <a href={`/search?${new URLSearchParams({ q: text })}`}>search without the filters</a>.
                  </>
                ) : (
                  "Try other words."
                )}{" "}
                {showsAllPublic(views) ? (
                  <>
                    If a package is missing, <a href="/submit">submit it</a>.
                  </>
                ) : (
                  <>
                    Search covers only <a href="/account">what you may read</a>.
                  </>
                )}
              </p>
            </Empty>
          )}
          {total > 0 && <Pager query={query} page={page} pages={pages} />}
        </div>
      </div>
    </form>,
  );
}
