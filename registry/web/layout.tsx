import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { type Bytes, encodeText } from "../domain/bytes.ts";
import { clipped } from "../domain/errors.ts";
import { inTurns } from "../domain/turns.ts";
import type { Page, Viewer } from "../http/route.ts";
import { assetUrl } from "./assets/assets.ts";
import { Icon } from "./icons.tsx";
import { ViewerContext } from "./next-steps.tsx";
import { PAGE_BYTES, SHOWN_LENGTH, splitHtml } from "./page-size.ts";
import { Notice } from "./parts.tsx";

export const SITE_NAME = "Tofu Registry";

export interface PageOptions {
  title: string;
  description?: string;
  status?: number;
  /** One column of text, as for a form, with the title as its heading. */
  narrow?: boolean;
  /** For a page that has a search box of its own. */
  hideSearch?: boolean;
  /** The links before all else, as the id that each skips to, by its name. Default: the start of the page. */
  skipTo?: Record<string, string>;
  /** The path of an Atom feed. */
  feed?: string;
  /** Loads the page again after so many seconds, where scripts run. */
  refreshSeconds?: number;
  /** Origins, besides this one, that a form may post or be redirected to. */
  formTargets?: readonly string[];
  headers?: Record<string, string>;
}

/** Nothing inline runs, and nothing is loaded from another host. */
function contentSecurityPolicy(formTargets: readonly string[]): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    ["form-action 'self'", ...formTargets].join(" "),
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

export function SearchField({ value }: { value?: string }): JSX.Element {
  return (
    <>
      <Icon name="search" />
      <input
        type="search"
        name="q"
        value={value}
        placeholder="Search packages and resources"
        aria-label="Search the registry"
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
      />
    </>
  );
}

export function SearchBox({ large }: { large?: boolean }): JSX.Element {
  return (
    // biome-ignore lint/a11y/useSemanticElements: the form itself is the landmark
    <form class={large ? "search large" : "search"} action="/search" role="search" data-suggest>
      <SearchField />
    </form>
  );
}

function layout(page: PageOptions, viewer: Viewer, content: Child): JSX.Element {
  const { maySubmit } = viewer;
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{page.title === SITE_NAME ? SITE_NAME : `${page.title} · ${SITE_NAME}`}</title>
        {page.description && <meta name="description" content={clipped(page.description, SHOWN_LENGTH)} />}
        <link rel="icon" href={assetUrl("logo.svg")} type="image/svg+xml" />
        {page.feed && <link rel="alternate" href={page.feed} type="application/atom+xml" title="Releases" />}
        <link rel="stylesheet" href={assetUrl("site.css")} />
        <script type="module" src={assetUrl("site.js")} />
      </head>
      <body data-refresh={page.refreshSeconds}>
        <header class="site-header">
          {Object.entries(page.skipTo ?? { content: "main" }).map(([name, id]) => (
            <a class="skip" href={`#${id}`}>
              Skip to {name}
            </a>
          ))}
          <div class="wrap">
            <a class="brand" href="/">
              <img src={assetUrl("logo.svg")} alt="" width="28" height="28" />
              {SITE_NAME}
            </a>
            {!page.hideSearch && <SearchBox />}
            <nav aria-label="Site">
              <a href="/search">Browse</a>
              <a href="/health">Health</a>
              {viewer.isAdmin ? <a href="/admin">Admin</a> : maySubmit && <a href="/submit">Submit</a>}
              {viewer.name === undefined ? (
                <a href="/login">Sign in</a>
              ) : (
                <a class="viewer" href="/account">
                  <span class="visually-hidden">Signed in as </span>
                  {viewer.name}
                </a>
              )}
            </nav>
          </div>
        </header>
        <main id="main" class={page.narrow ? "wrap narrow" : "wrap"} tabindex={-1}>
          {page.narrow && <h1>{page.title}</h1>}
          <ViewerContext.Provider value={viewer}>{content}</ViewerContext.Provider>
        </main>
        <footer class="site-footer">
          <div class="wrap">
            <span>Providers and modules for OpenTofu and Terraform</span>
            <a href="/#use">Use this registry</a>
            {maySubmit && <a href="/submit">Add a package</a>}
          </div>
        </footer>
      </body>
    </html>
  );
}

async function htmlOf(page: PageOptions, viewer: Viewer, content: Child): Promise<Bytes> {
  // `Response` would first check a string for lone surrogates, which takes longer than encoding it.
  return encodeText(`<!doctype html>${await layout(page, viewer, content).toString()}`);
}

/** Each list and text has its own limit. This holds the page's where several are at theirs. */
async function beginningOf(content: Child): Promise<Child> {
  const [first = ""] = await inTurns(splitHtml(String(<div>{content}</div>), PAGE_BYTES.whole / 2));
  return [raw(first), <Notice tone="info">This page is too long, and the rest of it is left out.</Notice>];
}

export function renderPage(page: PageOptions, content: Child): Page {
  return async (viewer) => {
    let html = await htmlOf(page, viewer, content);
    if (html.length > PAGE_BYTES.whole) html = await htmlOf(page, viewer, await beginningOf(content));
    return new Response(html, {
      status: page.status ?? 200,
      headers: {
        "content-type": "text/html; charset=utf-8",
        "content-security-policy": contentSecurityPolicy(page.formTargets ?? []),
        "x-content-type-options": "nosniff",
        "referrer-policy": "same-origin",
        // What a page shows may depend on who asks.
        "cache-control": "private, no-cache",
        ...page.headers,
      },
    });
  };
}
