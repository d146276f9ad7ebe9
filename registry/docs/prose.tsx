import { sumBy } from "es-toolkit";
import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import { LRUCache } from "lru-cache";
import { decodeText } from "../domain/bytes.ts";
import { MIB } from "../domain/limits.ts";
import { sleep } from "../domain/time.ts";
import { inTurns, type Work } from "../domain/turns.ts";
import type { Blobs } from "../ports/blobs.ts";
import { packageUrl } from "../web/links.ts";
import { paginate, type Query } from "../web/pager.tsx";
import { inPages, type PagedDocument } from "./markdown/pages.ts";
import { renderMarkdown } from "./markdown/render.ts";
import { type LinkScope, linkResolver } from "./markdown/resolve-links.ts";
import { SECTION_LENGTH } from "./markdown/sections.ts";
import type { StoredText } from "./model.ts";
import { readText } from "./stored-docs.ts";

/** Its keys hold the text's hash, so no entry is ever stale. The longest real page takes 8 MiB, and seconds to render. */
const rendered = new LRUCache<string, PagedDocument>({
  maxSize: 16 * MIB,
  sizeCalculation: ({ pages }, key) => sumBy(pages, ({ length }) => length) + 2 * key.length,
});

interface Rendering {
  key: string;
  work: Work<PagedDocument>;
  turns: number;
  document?: PagedDocument;
}

/**
 * One long text is rendered at a time, which bounds the memory. Whoever waits for it also works on it: on Workers a
 * request may not wait for another's promise.
 */
let underWay: Rendering | undefined;

async function advance(rendering: Rendering): Promise<void> {
  const { turns } = rendering;
  await sleep(0);
  if (rendering.turns !== turns) return;
  rendering.turns++;
  // If the step throws, nothing is under way any more.
  underWay = undefined;
  const step = rendering.work.next();
  if (step.done) rendering.document = step.value;
  else underWay = rendering;
}

async function renderLong(key: string, work: Work<PagedDocument>): Promise<PagedDocument> {
  while (underWay && underWay.key !== key) await advance(underWay);
  underWay ??= { key, work, turns: 0 };
  const rendering = underWay;
  while (underWay === rendering) await advance(rendering);
  if (rendering.document) return rendering.document;
  throw new Error("Rendering the text failed in another request.");
}

function* render(source: string, scope: LinkScope, { path }: StoredText): Work<PagedDocument> {
  const folder = scope.manifest.folders.find(({ readme }) => readme?.path === path);
  const tabbed = folder && { facts: folder, url: packageUrl(scope.address, scope.version, folder.path) };
  return yield* inPages(yield* renderMarkdown(source, linkResolver(scope, path), tabbed));
}

/** A module's README comes without the generated sections that its folder's tabs show. */
export async function loadDocument(blobs: Blobs, scope: LinkScope, text: StoredText): Promise<PagedDocument> {
  const { address, version, directory, source, manifest } = scope;
  const key = JSON.stringify([address, version, directory, source?.file(""), manifest.bundle, text.path]);
  const known = rendered.get(key);
  if (known) return known;
  const markdown = await readText(blobs, manifest, text);
  const work = render(markdown, scope, text);
  const document = await (markdown.length > SECTION_LENGTH ? renderLong(key, work) : inTurns(work));
  rendered.set(key, document);
  return document;
}

export function Prose({ document, query }: { document: PagedDocument; query: Query }): JSX.Element {
  const { items, pager } = paginate(query, document.pages, 1);
  return (
    <>
      <article class="prose">{items.map((html) => raw(decodeText(html)))}</article>
      {pager}
    </>
  );
}
