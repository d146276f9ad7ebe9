import { compact, partition } from "es-toolkit";
import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { linkResolver } from "../../docs/markdown/resolve-links.ts";
import { DOCS_LIMITS, type ModuleInput } from "../../docs/model.ts";
import { clipped } from "../../domain/errors.ts";
import { pathIn } from "../../domain/modules/module-paths.ts";
import { inTurns } from "../../domain/turns.ts";
import { escapeHtml, highlightHcl } from "../../web/highlight.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import { counted, Empty, FirstOf } from "../../web/parts.tsx";
import { docsSource } from "./frame.tsx";
import { formatDescriptions } from "./module-description.ts";
import { CountedTitle, Filter, Filtered, Group } from "./module-filter.tsx";
import { type FolderRequest, folderUrl } from "./module-folders.tsx";
import { isRequired } from "./module-snippet.ts";

/** The lengths that texts are cut to, each tried in turn until every entry fits. */
const TEXT_LENGTHS = [DOCS_LIMITS.valueLength, 5000, 500, 100];
const VALIDATIONS_SHOWN = 50;
/** Longer code is folded, and so is what follows the first paragraph of a longer description. */
const UNFOLDED = { code: 60, descriptionLines: 6 };

type Kind = "input" | "output";

const isShort = (code: string): boolean => code.length <= UNFOLDED.code && !code.includes("\n");

function Code({ label, code }: { label: string; code: string }): JSX.Element {
  const highlighted = <code data-of={label}>{raw(highlightHcl(code))}</code>;
  if (isShort(code)) {
    return (
      <span class="detail">
        {label} {highlighted}
      </span>
    );
  }
  const { length } = code.split("\n");
  return (
    <details class="detail">
      <summary>
        {label} <code>{clipped(code.slice(0, 500).replace(/\s+/g, " "), 40)}</code>{" "}
        {length > 1 && counted(length, "line")}
      </summary>
      <pre tabindex={0}>{highlighted}</pre>
    </details>
  );
}

function Description({ text, html }: { text: string; html?: string }): JSX.Element {
  if (html === undefined) return <div class="description plain">{text}</div>;
  const isLong = text.split("\n").length > UNFOLDED.descriptionLines;
  const [, first, rest] = (isLong && /^(<p>.*?<\/p>)\s*(.*)$/s.exec(html)) || [];
  return (
    <div class="description">
      {raw(rest ? first : html)}
      {rest && (
        <details>
          <summary>More</summary>
          {raw(rest)}
        </details>
      )}
    </div>
  );
}

const searchedText = ({ name, description = "", type = "" }: ModuleInput): string => `${name} ${description} ${type}`;

function declaration(
  kind: Kind,
  entry: ModuleInput,
  { length, filter, formatted }: { length: number; filter: Filter; formatted: Map<string, string> },
): JSX.Element {
  const cut = (text = ""): string => clipped(text, length);
  const [name, description, type] = [cut(entry.name), cut(entry.description), cut(entry.type)];
  const id = `${kind}-${name}`;
  const codes = Object.entries(kind === "input" ? { Type: type || "any", Default: cut(entry.default) } : {});
  const [short, long] = partition(codes, ([, code]) => isShort(code)).map((some) =>
    some.map(([label, code]) => code && <Code label={label} code={code} />),
  );
  const { validations = [] } = entry;
  return (
    <li id={id} {...filter.attributes(searchedText(entry), searchedText({ name, description, type }))}>
      <div class="title">
        <a class="version" href={`#${encodeURIComponent(id)}`}>
          {name}
        </a>
        {kind === "input" && isRequired(entry) && <span class="badge warning">required</span>}
        {entry.deprecated !== undefined && <span class="badge failed">deprecated</span>}
        {entry.sensitive && <span class="badge">sensitive</span>}
        {entry.ephemeral && <span class="badge">ephemeral</span>}
        {entry.nullable === false && <span class="badge">not nullable</span>}
        {short}
      </div>
      {entry.deprecated && <div class="deprecation">{cut(entry.deprecated)}</div>}
      {description && <Description text={description} html={formatted.get(description)} />}
      {long}
      {validations.slice(0, VALIDATIONS_SHOWN).map(({ condition, message }) => (
        <div class="validation">
          {message && raw(formatted.get(cut(message)) ?? `<p>${escapeHtml(cut(message))}</p>`)}
          <Code label="Validation" code={cut(condition)} />
        </div>
      ))}
      <FirstOf shown={VALIDATIONS_SHOWN} total={validations.length} />
    </li>
  );
}

function descriptionsOf(request: FolderRequest, entries: ModuleInput[]): Promise<Map<string, string>> {
  const { name, shown, manifest, folder } = request;
  const { version, directory } = shown;
  const scope = { address: name, version, directory, source: docsSource(request), manifest };
  const resolve = linkResolver(scope, pathIn(folder.path, "README.md"));
  // An anchor is one of the README, which is on another tab.
  const resolveFromTab = (href: string): string | undefined =>
    resolve(href)?.replace(/^#/, () => `${folderUrl(request, folder.path)}#`);
  const texts = entries.flatMap(({ description, validations = [] }) => [
    description,
    ...validations.map(({ message }) => message),
  ]);
  return inTurns(formatDescriptions(compact(texts), resolveFromTab));
}

/** A folder's inputs, the required ones first, or its outputs. */
export async function declarationsTab(request: FolderRequest, kind: Kind): Promise<Child> {
  const noun = `${kind}s` as const;
  const [required, optional] = partition<ModuleInput>(request.folder[noun], isRequired);
  const entries = [...required, ...optional];
  if (entries.length === 0) return <Empty title={`No ${noun}`}>It declares none.</Empty>;
  const filter = new Filter("filter", request.query.filter);
  const formatted = await descriptionsOf(request, entries);
  const list = filter.apply(entries, searchedText, (some) => {
    let shown: Child[] = [];
    for (const length of TEXT_LENGTHS) {
      shown = fitting(some, PAGE_BYTES[noun], (entry) => declaration(kind, entry, { length, filter, formatted }));
      if (shown.length === some.length) break;
    }
    return shown;
  });
  const group = (title: string, members: ModuleInput[], isMember: (entry: ModuleInput) => boolean): JSX.Element => (
    <Group
      list={list}
      class="declarations"
      isMember={isMember}
      title={<CountedTitle title={title} count={members.length} />}
    />
  );
  return (
    <Filtered list={list} noun={noun} tab={noun}>
      {kind === "output" ? (
        <Group list={list} class="declarations" />
      ) : (
        [group("Required", required, isRequired), group("Optional", optional, (entry) => !isRequired(entry))]
      )}
    </Filtered>
  );
}
