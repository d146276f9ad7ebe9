import type { JSX } from "hono/jsx/jsx-runtime";
import { formatNumber } from "./parts.tsx";

export type Query = Record<string, string>;

/** Links to the neighbouring pages, which keep the rest of the query. */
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
  const link = (to: number, label: string, rel: string): JSX.Element => (
    <a class="button secondary" href={`${path}?${new URLSearchParams({ ...query, page: String(to) })}`} rel={rel}>
      {label}
    </a>
  );
  if (pages <= 1 && page === 1) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {page > 1 && link(Math.max(1, Math.min(page - 1, pages)), "Previous", "prev")}
      <span class="muted small">
        Page {formatNumber(page)} of {formatNumber(Math.max(1, pages))}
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

/** The part of a list that `?page=` asks for, and the links to the other parts. */
export function paginate<T>(
  query: Query,
  all: readonly T[],
  size: number,
  path?: string,
): { items: T[]; pager: JSX.Element } {
  const pages = Math.max(1, Math.ceil(all.length / size));
  const page = clamped(query.page, 1, pages) ?? 1;
  return {
    items: all.slice((page - 1) * size, page * size),
    pager: <Pager query={query} page={page} pages={pages} path={path} />,
  };
}
