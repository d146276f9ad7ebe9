import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { packageUrl } from "../../web/links.ts";

export const SKIP_TO_DOCS_SEARCH = { "the search of these docs": "docs-search" };

interface DocsSearchProps {
  address: string;
  version: string;
  searched?: string;
  /** The contents, which the field narrows as one types. */
  children?: Child;
}

export function DocsSearch({ address, version, searched, children }: DocsSearchProps): JSX.Element {
  return (
    <form
      class={children ? "docs-side" : "docs-search"}
      action={packageUrl(address, version, "docs")}
      aria-label="Search these docs"
    >
      <input
        id="docs-search"
        type="search"
        name="q"
        value={searched}
        placeholder="Search these docs"
        aria-label="Search these docs"
        aria-describedby="docs-search-hint"
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
        data-filter={children ? "" : undefined}
      />
      <p class="hint" id="docs-search-hint">
        Enter searches arguments and text.
      </p>
      {children}
    </form>
  );
}
