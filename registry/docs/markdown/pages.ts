import { type Bytes, encodeText } from "../../domain/bytes.ts";
import type { Work } from "../../domain/turns.ts";
import { PAGE_BYTES, splitHtml } from "../../web/page-size.ts";
import { idsIn, LINK_TO_ANCHOR } from "./anchors.ts";
import type { Document } from "./render.ts";

export interface PagedDocument {
  /** The HTML of each page. As a string it would take up to twice the room, and the heap grows by a multiple of that. */
  pages: Bytes[];
  outline: { href: string; text: string }[];
}

/** Cuts a long document into pages, and makes its links to its own anchors name their page. */
export function* inPages({ html, outline }: Document): Work<PagedDocument> {
  const parts = yield* splitHtml(html, PAGE_BYTES.prose);
  const pageOf = new Map<string, number>();
  for (const [at, part] of parts.length > 1 ? parts.entries() : []) {
    for (const id of idsIn(part)) if (!pageOf.has(id)) pageOf.set(id, at + 1);
    yield;
  }
  const linkTo = (id: string): string => `${pageOf.has(id) ? `?page=${pageOf.get(id)}` : ""}#${id}`;
  const linked = (part: string): string =>
    part.replace(LINK_TO_ANCHOR, (_, start: string, id: string) => start + linkTo(id));
  return {
    pages: parts.map((part) => encodeText(parts.length > 1 ? linked(part) : part)),
    // A copy, since a slice of a string keeps the whole of it in memory.
    outline: structuredClone(outline.map(({ id, text }) => ({ href: linkTo(id), text }))),
  };
}
