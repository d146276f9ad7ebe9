import type { MarkdownIt } from "markdown-it";
import { isTurnOver, type Work } from "../../domain/turns.ts";
import { escapeHtml } from "../../web/highlight.ts";
import type { ModuleFacts } from "../model.ts";
import { slugOf } from "./anchors.ts";
import { type Block, blocksOf } from "./blocks.ts";
import { generatedBlocks, isComment, levelOf, type Subject, subjectsOf, titleOf } from "./generated-blocks.ts";
import { ID_PREFIX } from "./sanitize.ts";
import { declarationAnchors, TABS, type Tab } from "./tab-links.ts";

export interface TabbedFolder {
  facts: ModuleFacts;
  /** Of its page. */
  url: string;
}

/** A longer README is shown whole, since all of its blocks would be in memory at once. */
const LONGEST_README = 1_000_000;
const STEPS_PER_BLOCK = 20;

/** Generated blocks in a row, in whose place one line is shown. */
interface Gap {
  tabs: Set<Tab>;
  /** The ids of its headings, which links from elsewhere may name. */
  ids: Set<string>;
}

function lineFor({ tabs, ids }: Gap): string {
  const links = TABS.filter((tab) => tabs.has(tab)).map((tab) => `[${tab}](?tab=${tab})`);
  const anchors = [...ids].map((id) => `<a id="${id}"></a>`).join("");
  const line = links.length > 0 ? `See the ${new Intl.ListFormat("en-GB").format(links)}.` : "";
  return `\n${anchors}${line}\n\n`;
}

/**
 * A README without what terraform-docs wrote and the folder's tabs show. `moved` has the URL, ready for an attribute,
 * of each id that went with it.
 */
export function* withoutTabbedSections(
  source: string,
  markdown: MarkdownIt,
  { facts, url }: TabbedFolder,
): Work<{ text: string; moved: Map<string, string> }> {
  const moved = new Map<string, string>();
  if (source.length > LONGEST_README) return { text: source, moved };
  const move = (id: string, rest: string): unknown => moved.set(ID_PREFIX + id, escapeHtml(url + rest));
  const [blocks, subjects] = [yield* blocksOf(source, markdown), subjectsOf(facts)];
  const dropped = new Map<Block, Subject>();
  for (const [at, heading] of blocks.entries()) {
    const subject = levelOf(heading) && subjects.get(titleOf(heading).toLowerCase());
    if (isTurnOver(STEPS_PER_BLOCK)) yield;
    if (!subject || dropped.has(heading)) continue;
    for (const block of generatedBlocks(blocks, at, subject)) dropped.set(block, subject);
  }

  const parts: (string | Gap)[] = [];
  let gap: Gap | undefined;
  for (const block of blocks) {
    const subject = dropped.get(block);
    if (!subject) {
      if (!isComment(block)) gap = undefined;
      parts.push(block.text, block.after);
      continue;
    }
    if (!gap) {
      gap = { tabs: new Set(), ids: new Set() };
      parts.push(gap);
    }
    if (subject.names.size > 0) gap.tabs.add(subject.tab);
    if (levelOf(block) && subjects.get(titleOf(block).toLowerCase()) === subject) {
      const id = slugOf(titleOf(block));
      gap.ids.add(id);
      if (subject.names.size > 0) move(id, `?tab=${subject.tab}`);
    }
    for (const [, id = ""] of block.text.matchAll(/<a name="((?:requirement|provider|module)_[\w.-]+)"/g)) {
      move(id.toLowerCase(), "?tab=dependencies");
    }
    parts.push("\n", block.after);
  }
  const text = parts.map((part) => (typeof part === "string" ? part : lineFor(part))).join("");
  const kept = new Set(Array.from(text.matchAll(/ (?:name|id)=["']?([\w-]+)/g), ([, id = ""]) => id.toLowerCase()));
  for (const [id, rest] of declarationAnchors(facts)) if (!kept.has(id)) move(id, rest);
  return { text, moved };
}
