import type { ModuleFacts, ModuleOutput } from "../model.ts";
import type { Block } from "./blocks.ts";
import { withoutEntities } from "./sanitize.ts";
import type { Tab } from "./tab-links.ts";

// Tells what terraform-docs wrote from what an author did. Its BEGIN and END comments prove nothing, since an author's
// header, footer and examples are between them too.

/** What one of its sections lists. */
export interface Subject {
  tab: Tab;
  /** Each name that the folder has, with the letters of its description. */
  names: Map<string, string>;
}

/** With its anchor and its link. */
const LONGEST_NAME = 1000;
const COLUMN = /^(description|type|default|required|sensitive|source|version)$/i;
const INTRODUCTION =
  /^The following (requirements are needed by this module|(providers|resources) are used by this module|Modules are called|input variables are (required|optional \(have default values\))|outputs are exported):$/;
const NOTHING = /^No (requirement|provider|module|resource|(required |optional )?input|output)s?\.$/i;
/** A name, and at most a version or a kind in parentheses. */
const BARE_NAME = /^(<a name="[^"]*"><\/a> )?\S+( \(([\d<>=~!][^()]*|resource|data source|ephemeral[^()]*)\))?$/;
/** A cell with code, a constraint or one word, and so no remark of an author's. */
const VALUE = /^(`.*`|<pre>.*<\/pre>|[\d\s.,<>=~!]+(-\S+)?|data source|ephemeral resource|\S*)$/;
const LABEL = /^(Type|Default|Source|Version|Sensitive):/;

export const levelOf = ({ tag }: Block): number => Number(/^h(\d)$/.exec(tag)?.[1] ?? 0);
export const titleOf = ({ rows }: Block): string => rows[0]?.[0] ?? "";
export const isComment = ({ tag, text }: Block): boolean =>
  tag === "" && (text === "" || (text.startsWith("<!--") && text.indexOf("-->") === text.trimEnd().length - 3));

/** terraform-docs escapes a description, and changes its line ends and fences, but leaves its letters. */
function lettersOf(text: string): string {
  return withoutEntities(text.replace(/```\w*|<\/?(br|pre) ?\/?>/g, "")).replace(/[^\p{L}\p{N}]/gu, "");
}

const isBareName = (text: string): boolean => text.length < LONGEST_NAME && BARE_NAME.test(text);

/** The name in `<a name="input_a_b"></a> [a\_b](#input\_a\_b)`, and in its plainer forms. */
function nameIn(text: string): string {
  const plain = text.slice(0, LONGEST_NAME).replace(/<a name="[^"]*"><\/a>|[\\`]/g, "");
  return /^\s*\[?([^\s\]]*)/.exec(plain)?.[1] ?? "";
}

/** By the title of its section, in lower case. */
export function subjectsOf(facts: ModuleFacts): Map<string, Subject> {
  const subject = (tab: Tab, items: ModuleOutput[]): Subject => ({
    tab,
    names: new Map(items.map(({ name, description = "" }) => [name, lettersOf(description)])),
  });
  const engine = facts.requiredVersion ? [{ name: "terraform" }] : [];
  // It writes a type of one word twice, as `http_http`.
  const resources = facts.resources.flatMap(({ type, name }) =>
    [type, `${type}.${name}`, `${type}_${type}.${name}`].map((spelling) => ({ name: spelling })),
  );
  const inputs = subject("inputs", facts.inputs);
  return new Map([
    ["requirements", subject("dependencies", [...engine, ...facts.providers])],
    ["providers", subject("dependencies", facts.providers)],
    ["modules", subject("dependencies", facts.calls)],
    ["resources", subject("resources", resources)],
    ["inputs", inputs],
    ["required inputs", inputs],
    ["optional inputs", inputs],
    ["outputs", subject("outputs", facts.outputs)],
  ]);
}

/** A provider may be listed with its alias, as `aws.east`. */
function descriptionOf(cell: string, { tab, names }: Subject): string | undefined {
  return names.get(tab === "dependencies" ? nameIn(cell).replace(/\..*/, "") : nameIn(cell));
}

function isGeneratedTable({ rows: [head = [], ...rows] }: Block, subject: Subject): boolean {
  if (!/^name$/i.test(head[0] ?? "") || !head.slice(1).every((title) => COLUMN.test(title))) return false;
  const column = head.findIndex((title) => /^description$/i.test(title));
  return rows.every(([name = "", ...cells]) => {
    const declared = descriptionOf(name, subject);
    const isGenerated = (cell: string, at: number): boolean =>
      at + 1 === column ? cell === "n/a" || !!declared?.startsWith(lettersOf(cell)) : VALUE.test(cell);
    return declared !== undefined && isBareName(name) && cells.every(isGenerated);
  });
}

function isGeneratedListing(block: Block, subject: Subject): boolean {
  if (block.tag === "table") return isGeneratedTable(block, subject);
  const isItem = (item: string): boolean => isBareName(item) && descriptionOf(item, subject) !== undefined;
  if (block.tag === "ul") return block.rows.flat().every(isItem);
  return NOTHING.test(block.text.trim());
}

/** How many blocks after the heading at `start` are one entry in document style: a description, a type, a default. */
function entryLength(blocks: Block[], start: number, description: string): number {
  let [at, rest] = [start + 1, description];
  for (let block = blocks[at]; block; block = blocks[++at]) {
    const text = block.text.trim();
    const letters = lettersOf(at === start + 1 ? text.replace(/^Description:( n\/a$)?/, "") : text);
    const isDescription = at === start + 1 ? text.startsWith("Description:") : rest !== "";
    const isValue = block.tag === "code" && /^(Type|Default):\s*$/.test(blocks[at - 1]?.text ?? "");
    if (isDescription && rest.startsWith(letters)) rest = rest.slice(letters.length);
    else if (!isValue && !(block.tag === "p" && LABEL.test(text) && !text.includes("\n"))) break;
  }
  return at - start - 1;
}

/**
 * The generated blocks of the section whose heading is at `start`, with that heading if the author wrote nothing
 * under it. None if the section lists a name, or says something of one, that the folder does not have.
 */
export function generatedBlocks(blocks: Block[], start: number, subject: Subject): Block[] {
  const [heading, found] = [blocks[start] as Block, [] as Block[]];
  let [isListed, hasProse, hasEnded] = [false, false, false];
  for (let at = start + 1, block = blocks[at]; block; block = blocks[++at]) {
    const [level, text] = [levelOf(block), block.text.trim()];
    if (level > 0 && level <= levelOf(heading)) break;
    if (/^(Description|Source):/.test(blocks[at + 1]?.text ?? "") && level === levelOf(heading) + 1) {
      const description = isBareName(titleOf(block)) ? descriptionOf(titleOf(block), subject) : undefined;
      const length = description === undefined ? 0 : entryLength(blocks, at, description);
      // An author's note between entries would lose the name that it is about.
      if (length === 0 || (isListed && hasProse)) return [];
      for (const part of blocks.slice(at, at + length + 1)) found.push(part);
      [isListed, hasEnded, at] = [true, false, at + length];
    } else if (level > 0) {
      hasProse ||= !hasEnded;
      break;
    } else if (isComment(block) || block.tag === "hr") hasEnded = isListed;
    else if (INTRODUCTION.test(text)) found.push(block);
    else if (isGeneratedListing(block, subject)) {
      found.push(block);
      isListed = true;
    } else hasProse ||= !hasEnded;
  }
  return isListed ? [...(hasProse ? [] : [heading]), ...found] : [];
}
