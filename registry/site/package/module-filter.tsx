import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { FirstOf, formatNumber } from "../../web/parts.tsx";

/** A module may declare far more than anyone reads. */
export const ROWS_SHOWN = 1000;

const spacedParts = (text: string): string[] => text.toLowerCase().match(/\S+/g) ?? [];

/** What lets the script filter an entry as the server does. */
export type FilterAttributes = { "data-words": string; hidden: boolean };

/** The words in a filter's field. An entry matches if its text has each of them. */
export class Filter {
  readonly #words: string[];

  constructor(
    readonly parameter: string,
    readonly text = "",
  ) {
    this.#words = [...new Set(spacedParts(text))];
  }

  get isSet(): boolean {
    return this.#words.length > 0;
  }

  matches(text: string): boolean {
    const lower = text.toLowerCase();
    return this.#words.every((word) => lower.includes(word));
  }

  /** `shown` is the text as far as the page has it. */
  attributes(text: string, shown = text): FilterAttributes {
    return { "data-words": [...new Set(spacedParts(shown))].join(" "), hidden: !this.matches(text) };
  }

  /**
   * A list that fits on the page is sent whole, with what does not match hidden, so that the script can filter it
   * anew. Of a longer one, the first matches are sent. `render` returns the first entries that fit.
   */
  apply<T>(all: readonly T[], textOf: (entry: T) => string, render: (entries: T[]) => Child[]): FilteredList<T> {
    const matching = all.filter((entry) => this.matches(textOf(entry)));
    const rendered = (entries: readonly T[]): [T, Child][] =>
      render(entries.slice(0, ROWS_SHOWN)).map((html, at) => [entries[at] as T, html]);
    const first = rendered(all);
    const isWhole = first.length === all.length;
    const rows = isWhole || !this.isSet ? first : rendered(matching);
    return { filter: this, rows, isWhole, matching: new Set(matching), total: all.length };
  }
}

export interface FilteredList<T> {
  filter: Filter;
  rows: [entry: T, html: Child][];
  isWhole: boolean;
  matching: Set<T>;
  total: number;
}

interface FilteredProps<T> {
  list: FilteredList<T>;
  /** In the plural. */
  noun: string;
  /** The tab to stay on. */
  tab?: string;
  /** With fewer entries, there is no field. */
  least?: number;
  children: Child;
}

/** A list under its filter, which is a plain form where no script runs. */
export function Filtered<T>({ list, noun, tab, least = 2, children }: FilteredProps<T>): JSX.Element {
  const { filter, rows, isWhole, matching, total } = list;
  const label = `Filter the ${noun}`;
  return (
    <div data-filter-scope>
      {(total >= least || filter.isSet) && (
        <form class="filter">
          {tab && <input type="hidden" name="tab" value={tab} />}
          <input
            type="search"
            name={filter.parameter}
            value={filter.text}
            placeholder={label}
            aria-label={label}
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
            data-filter={isWhole ? "" : undefined}
          />
          <button type="submit" class="button secondary">
            Filter
          </button>
          <p class="hint" role="status">
            {filter.isSet && `${formatNumber(matching.size)} of ${formatNumber(total)} match`}
          </p>
        </form>
      )}
      {children}
      {!isWhole && <FirstOf shown={rows.length} total={matching.size} />}
    </div>
  );
}

/** The rows of a list that are `isMember`, under a heading that goes when none of them matches. */
export function Group<T>(props: {
  list: FilteredList<T>;
  title?: Child;
  isMember?(entry: T): boolean;
  class: string;
}): JSX.Element | null {
  const { list, title, isMember = () => true } = props;
  const rows = list.rows.filter(([entry]) => isMember(entry));
  return rows.length > 0 ? (
    <section data-group hidden={!rows.some(([entry]) => list.matching.has(entry))}>
      {title}
      <ul class={props.class}>{rows.map(([, html]) => html)}</ul>
    </section>
  ) : null;
}

export function CountedTitle({ title, count }: { title: string; count: number }): JSX.Element {
  return (
    <h3>
      {title} <span class="badge">{formatNumber(count)}</span>
    </h3>
  );
}
