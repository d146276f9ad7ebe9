import { isTurnOver, type Work } from "../../domain/turns.ts";
import { LONGEST_NAME, RENDERED_ARGUMENT } from "./arguments.ts";
import { ID_PREFIX, withoutEntities } from "./sanitize.ts";

// Everything here reads sanitized HTML, where each "<" starts a tag and the attributes have one spelling.

export type Outline = { id: string; text: string }[];

const CHARACTERS_PER_STEP = 100;
const HEADING = /<(h[2-6])(?: id="([^"]*)")?[^>]*>(.*?)<\/\1>/gs;
const PICTURE = /<(a|span) class="picture[^>]*>[^<]*<\/\1>/g;
const EMOJI = /<span title="(:[^"]*)">[^<]*/g;
/** A link that an author wrote to an anchor of the same document. */
export const LINK_TO_ANCHOR = /(<a (?!class="self")[^>]*?href=")#([^"]*)/g;

export const idsIn = (html: string): string[] => Array.from(html.matchAll(/<[^>]* id="([^"]*)"/g), ([, id = ""]) => id);

const textOf = (html: string): string => withoutEntities(html.replace(/<[^>]*>/g, ""));

/** As GitHub names a heading. */
export function slugOf(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");
}

/** Out of the Tab order, since a page may have thousands. */
const selfLink = (id: string, content: string): string =>
  `<a class="self" href="#${id}" tabindex="-1"${content ? "" : ' aria-hidden="true"'}>${content}</a>`;

/** What stays of an id when its punctuation, and the word that generators put before a block's name, are taken away. */
const looseKeyOf = (id: string): string =>
  id
    .slice(ID_PREFIX.length)
    .replace(/%20|&#\d+;|[^\p{L}\p{N}]/gu, "")
    .replace(/^(nested(block|att|objatt)?)+/, "");

function* rewrite(pieces: string[], change: (html: string) => string): Work<void> {
  for (const [at, html] of pieces.entries()) {
    pieces[at] = change(html);
    if (isTurnOver(html.length / CHARACTERS_PER_STEP)) yield;
  }
}

class Ids {
  readonly all = new Set<string>();
  readonly #repeats = new Map<string, number>();

  /** `a`, then `a-1`, `a-2`. */
  claim(slug: string): string {
    const first = ID_PREFIX + slug;
    let [id, repeats] = [first, this.#repeats.get(first) ?? 0];
    while (this.all.has(id)) id = `${first}-${++repeats}`;
    this.#repeats.set(first, repeats);
    this.all.add(id);
    return id;
  }
}

/**
 * Leads a link whose anchor is missing to the one that its author meant, if there is one. registry.terraform.io numbers
 * an argument's first mention too, so `#name-1` may mean `#name`.
 */
function* mendLinks(pieces: string[], ids: Set<string>, moved: ReadonlyMap<string, string>): Work<void> {
  let byLooseKey: Map<string, string> | undefined;
  function meant(id: string): string {
    byLooseKey ??= new Map([...ids].reverse().map((known) => [looseKeyOf(known), known]));
    const keys = [id, id.replace(/-1$/, "")].map(looseKeyOf).filter(Boolean);
    return keys.map((key) => byLooseKey?.get(key)).find(Boolean) ?? id;
  }
  const targetOf = (id: string): string =>
    moved.get(id) ?? `#${ids.has(id) || !id.startsWith(ID_PREFIX) ? id : meant(id)}`;
  yield* rewrite(pieces, (html) =>
    html.replace(LINK_TO_ANCHOR, (_, start: string, id: string) => start + targetOf(id)),
  );
}

/**
 * Gives headings the ids that GitHub does, and arguments their names, in place. An argument never takes the id of a
 * heading or of an author's anchor. `moved` has the URL of each id that is shown on another page. Returns the
 * second-level headings.
 */
export function* addAnchors(pieces: string[], moved: ReadonlyMap<string, string>): Work<Outline> {
  const [ids, outline] = [new Ids(), [] as Outline];
  function heading(_: string, tag: string, written: string | undefined, content: string): string {
    const words = content.replace(PICTURE, "");
    const id = written ?? ids.claim(slugOf(textOf(words.replace(EMOJI, "$1")).slice(0, LONGEST_NAME)));
    const text = textOf(words).trim();
    if (tag === "h3" && text) outline.push({ id: withoutEntities(id), text });
    return `<${tag} id="${id}">${content}${text && selfLink(id, "")}</${tag}>`;
  }
  function argument(_: string, before: string, shown: string, code?: string, bold?: string): string {
    const id = ids.claim((code ?? bold ?? "").toLowerCase());
    return `<li id="${id}">${before}${before.includes(" href=") ? shown : selfLink(id, shown)}`;
  }
  yield* rewrite(pieces, (html) => html.replace(HEADING, heading));
  for (const html of pieces) for (const id of idsIn(html)) ids.all.add(id);
  yield* rewrite(pieces, (html) => html.replace(RENDERED_ARGUMENT, argument));
  yield* mendLinks(pieces, ids.all, moved);
  return outline;
}
