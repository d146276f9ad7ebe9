import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { clipped } from "../domain/errors.ts";
import type { Step } from "../domain/steps.ts";
import { isoDate, isoTime } from "../domain/time.ts";
import { highlightHcl } from "./highlight.ts";
import { Icon } from "./icons.tsx";
import { fitting, PAGE_BYTES, SHOWN_LENGTH } from "./page-size.ts";

export const formatNumber = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

export const counted = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatMinute = (time: number): string => `${isoTime(time).slice(0, 16).replace("T", " ")} UTC`;

export function Time({ at, exact }: { at: string | number | null | undefined; exact?: boolean }): JSX.Element {
  const time = typeof at === "number" ? at : Date.parse(at ?? "");
  if (Number.isNaN(new Date(time).getTime())) return <span class="muted">unknown</span>;
  return <time datetime={isoTime(time)}>{exact ? formatMinute(time) : isoDate(time)}</time>;
}

const LINES_SHOWN = 30;

/** Other people's texts may be of any length. */
export const shortened = (text: Child): Child => (typeof text === "string" ? clipped(text, SHOWN_LENGTH) : text);

export function lines(texts: readonly Child[]): Child {
  const more = texts.length > LINES_SHOWN && `And ${formatNumber(texts.length - LINES_SHOWN)} more.`;
  return [...texts.slice(0, LINES_SHOWN), more].map((text) => text && <div>{shortened(text)}</div>);
}

export function FirstOf({ shown, total }: { shown: number; total: number }): JSX.Element | null {
  return shown < total ? (
    <p class="hint">
      The first {formatNumber(shown)} of {formatNumber(total)} are shown.
    </p>
  ) : null;
}

export type Tone = "info" | Step["outcome"];

export function Notice({ tone, children }: { tone: Tone; children: Child }): JSX.Element {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

/** The states of keys, submissions, packages, versions and upstreams. The rest, such as `expiring` and `pending`, are warnings. */
const STATE_TONES: Record<string, Tone | ""> = {
  active: "passed",
  accepted: "passed",
  listed: "passed",
  retired: "info",
  ignored: "",
  revoked: "failed",
  unreadable: "failed",
  rejected: "failed",
  refused: "failed",
  withdrawn: "failed",
  deleted: "failed",
  failing: "failed",
  invalid: "failed",
  up: "passed",
  down: "failed",
  "stored only": "info",
};

export function StateBadge({ state, label = state }: { state: string; label?: string }): JSX.Element {
  return <span class={`badge ${STATE_TONES[state] ?? "warning"}`}>{label}</span>;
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

interface TableProps {
  title?: string;
  head: string[];
  rows: Child[][];
  /** How many there are, if `rows` has only the first. */
  total?: number;
  bytes?: number;
}

/** Without rows, not even its title is shown. On a narrow screen, each row is laid out as a block. */
export function Table({
  title,
  head,
  rows,
  total = rows.length,
  bytes = PAGE_BYTES.table,
}: TableProps): JSX.Element | null {
  if (rows.length === 0) return null;
  const shown = fitting(rows, bytes, (cells) => (
    <tr>
      {cells.map((cell, at) => (
        <td data-label={head[at]}>{shortened(cell)}</td>
      ))}
    </tr>
  ));
  return (
    <>
      {title && <h2>{title}</h2>}
      <table class="rows">
        <thead>
          <tr>
            {head.map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{shown}</tbody>
      </table>
      <FirstOf shown={shown.length} total={total} />
    </>
  );
}

export function Facts({ facts, tiles }: { facts: Record<string, Child>; tiles?: boolean }): JSX.Element | null {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  if (known.length === 0) return null;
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
