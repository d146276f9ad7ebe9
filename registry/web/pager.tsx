import type { JSX } from "hono/jsx/jsx-runtime";
import { Empty, formatNumber } from "./parts.tsx";

export type Query = Record<string, string>;

/** Links to the neighbouring pages, which keep the rest of the query. Past the end, it says so. */
export function Pager({
  query,
  page,
  pages,
  path = "",
}: {
  query: Query;
  page: number;
  pages: number;
  path?: string;
}): JSX.Element | null {
  const link = (to: number, label: string, rel?: string): JSX.Element => (
    <a class="button secondary" href={`${path}?${new URLSearchParams({ ...query, page: String(to) })}`} rel={rel}>
      {label}
    </a>
  );
  const last = Math.max(1, pages);
  if (page > last) {
    return (
      <Empty title="That page is past the end">
        <p>There {last === 1 ? "is only one page" : `are ${formatNumber(last)} pages`}.</p>
        <p class="actions">{link(last, "Go to the last page")}</p>
      </Empty>
    );
  }
  if (last === 1) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {page > 1 && link(page - 1, "Previous", "prev")}
      <span class="muted small">
        Page {formatNumber(page)} of {formatNumber(last)}
      </span>
      {page < pages && link(page + 1, "Next", "next")}
    </nav>
  );
}

/** A whole number from a query, brought within bounds. Undefined for anything else. */
export function clamped(text: string | undefined, least: number, most: number): number | undefined {
  const value = Number.parseInt(text ?? "", 10);
  return Number.isNaN(value) ? undefined : Math.min(most, Math.max(least, value));
}

/** The part of a list that `?page=` asks for, and the links to the other parts. Past the end there are no items. */
export function paginate<T>(
  query: Query,
  all: readonly T[],
  size: number,
  path?: string,
): { items: T[]; pager: JSX.Element } {
  const pages = Math.max(1, Math.ceil(all.length / size));
  const page = clamped(query.page, 1, pages + 1) ?? 1;
  return {
    items: all.slice((page - 1) * size, page * size),
    pager: <Pager query={query} page={page} pages={pages} path={path} />,
  };
}
