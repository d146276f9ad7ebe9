import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { isoDate, isoTime } from "../domain/time.ts";
import { highlightHcl } from "./highlight.ts";
import { Icon } from "./icons.tsx";

export const formatNumber = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

export const counted = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export function Time({ at, exact }: { at: string | number | null | undefined; exact?: boolean }): JSX.Element {
  const time = typeof at === "number" ? at : Date.parse(at ?? "");
  if (Number.isNaN(new Date(time).getTime())) return <span class="muted">unknown</span>;
  return (
    <time datetime={isoTime(time)}>
      {exact ? `${isoDate(time)} ${isoTime(time).slice(11, 16)} UTC` : isoDate(time)}
    </time>
  );
}

/** Code to copy. The button appears where scripts run. */
export function Snippet({ code, label, plain }: { code: string; label: string; plain?: boolean }): JSX.Element {
  return (
    <div class="snippet">
      <pre tabindex={0}>
        <code>{plain ? code : raw(highlightHcl(code))}</code>
      </pre>
      <button type="button" class="button secondary" data-copy hidden>
        <span>Copy</span>
        <span class="visually-hidden"> {label}</span>
      </button>
    </div>
  );
}

/** On a narrow screen, each row is laid out as a block. */
export function Table({ head, rows }: { head: string[]; rows: Child[][] }): JSX.Element {
  return (
    <table class="rows">
      <thead>
        <tr>
          {head.map((name) => (
            <th scope="col">{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells) => (
          <tr>
            {cells.map((cell, at) => (
              <td data-label={head[at]}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Facts({ facts, tiles }: { facts: Record<string, Child>; tiles?: boolean }): JSX.Element {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl class={tiles ? "tiles" : "facts"}>
      {known.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Links to the neighbouring pages, which keep the rest of the query. */
export function Pager({
  query,
  page,
  pages,
}: {
  query: URLSearchParams;
  page: number;
  pages: number;
}): JSX.Element | null {
  const link = (to: number, label: string, rel: string): JSX.Element => {
    const changed = new URLSearchParams(query);
    changed.set("page", String(to));
    return (
      <a class="button secondary" href={`?${changed}`} rel={rel}>
        {label}
      </a>
    );
  };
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

export function Empty({ title, children }: { title: string; children: Child }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Stars({ count }: { count: number | undefined }): JSX.Element | null {
  return count ? (
    <span>
      <Icon name="star" /> {formatNumber(count)}
      <span class="visually-hidden"> stars</span>
    </span>
  ) : null;
}
