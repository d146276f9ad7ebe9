import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import { LRUCache } from "lru-cache";
import { MIB } from "../domain/limits.ts";
import type { Blobs } from "../ports/blobs.ts";
import { type Document, renderMarkdown } from "./markdown/render.ts";
import { type LinkScope, linkResolver } from "./markdown/resolve-links.ts";
import type { StoredText } from "./model.ts";
import { readText } from "./stored-docs.ts";

/** Its keys hold the text's hash, so no entry is ever stale. The longest real page takes 11 MiB, and seconds to render. */
const rendered = new LRUCache<string, Document>({
  maxSize: 16 * MIB,
  sizeCalculation: ({ html }, key) => 2 * (html.length + key.length),
});

export async function loadDocument(blobs: Blobs, scope: LinkScope, text: StoredText): Promise<Document> {
  const { address, version, source, manifest } = scope;
  const key = JSON.stringify([address, version, source, manifest.ref, manifest.bundle, text.path]);
  const document =
    rendered.get(key) ?? renderMarkdown(await readText(blobs, manifest, text), linkResolver(scope, text.path));
  rendered.set(key, document);
  return document;
}

export function Prose({ document }: { document: Document }): JSX.Element {
  return <article class="prose">{raw(document.html)}</article>;
}
