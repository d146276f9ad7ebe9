import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { DOCS_LIMITS, type ModuleFolder } from "../../docs/model.ts";
import { clipped } from "../../domain/errors.ts";
import { highlightHcl } from "../../web/highlight.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import { FirstOf, shortened, Table } from "../../web/parts.tsx";

/** A module may declare far more than anyone reads. */
const ROWS_SHOWN = 1000;
/** The lengths that texts are cut to, each tried in turn until every entry of a section fits. */
const TEXT_LENGTHS = [DOCS_LIMITS.valueLength, 5000, 500, 100];

interface Section {
  id: string;
  title: string;
  count: number;
  content: Child;
}

function Detail({ label, code }: { label: string; code?: string }): JSX.Element | null {
  if (!code) return null;
  const highlighted = <code>{raw(highlightHcl(code))}</code>;
  return (
    <div class="detail">
      <span>{label}</span>
      {code.includes("\n") ? <pre tabindex={0}>{highlighted}</pre> : highlighted}
    </div>
  );
}

/** Descriptions are plain text, in which authors mark code with backticks. */
function Description({ text = "" }: { text?: string }): JSX.Element | null {
  return text ? (
    <p>{text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 === 1 ? <code>{part}</code> : part))}</p>
  ) : null;
}

function declaration(kind: "input" | "output", entry: ModuleFolder["inputs"][number], length: number): JSX.Element {
  const cut = (text: string | undefined): string | undefined => text && clipped(text, length);
  const id = `${kind}-${cut(entry.name)}`;
  return (
    <li id={id}>
      <div class="title">
        <a class="version" href={`#${encodeURIComponent(id)}`}>
          {cut(entry.name)}
        </a>
        {kind === "input" && entry.default === undefined && <span class="badge warning">required</span>}
        {entry.sensitive && <span class="badge">sensitive</span>}
      </div>
      <Description text={cut(entry.description)} />
      <Detail label="Type" code={cut(entry.type)} />
      <Detail label="Default" code={cut(entry.default)} />
    </li>
  );
}

function declarations(kind: "input" | "output", entries: ModuleFolder["inputs"], total: number): Child {
  let shown: Child[] = [];
  for (const length of TEXT_LENGTHS) {
    shown = fitting(entries, PAGE_BYTES[`${kind}s`], (entry) => declaration(kind, entry, length));
    if (shown.length === entries.length) break;
  }
  return [<ul class="declarations">{shown}</ul>, <FirstOf shown={shown.length} total={total} />];
}

function section<T>(title: string, entries: T[], render: (first: T[], total: number) => Child): Section[] {
  if (entries.length === 0) return [];
  const id = title.toLowerCase().replace(" ", "-");
  const content = (
    <section id={id}>
      <h2>{title}</h2>
      {render(entries.slice(0, ROWS_SHOWN), entries.length)}
    </section>
  );
  return [{ id, title, count: entries.length, content }];
}

/** What one folder declares, and for the root, which other folders there are. */
export function moduleSections(
  folder: ModuleFolder,
  { folders, links, urlOf }: { folders: ModuleFolder[]; links: Map<string, string>; urlOf(path: string): string },
): Section[] {
  const name = (text: string): JSX.Element => <span class="version">{shortened(text)}</span>;
  const dependencies = (entries: ModuleFolder["calls"], total: number): JSX.Element => (
    <Table
      total={total}
      bytes={PAGE_BYTES.moduleList}
      head={["Name", "Source", "Version"]}
      rows={entries.map(({ name: label, source, version }) => [
        name(label),
        links.has(source) ? <a href={links.get(source)}>{shortened(source)}</a> : <code>{shortened(source)}</code>,
        version ? <code>{shortened(version)}</code> : <span class="muted">any</span>,
      ])}
    />
  );
  function under(title: string, prefix: string): Section[] {
    const paths = folders.map(({ path }) => path).filter((path) => `${path}/`.startsWith(prefix));
    const link = (path: string): JSX.Element => <a href={urlOf(path)}>{path.slice(prefix.length) || path}</a>;
    return section(title, paths, (first, total) => {
      const shown = fitting(first, PAGE_BYTES.moduleList, link);
      return [<div class="contents">{shown}</div>, <FirstOf shown={shown.length} total={total} />];
    });
  }
  const requiredFirst = folder.inputs.toSorted(
    (a, b) => Number(a.default !== undefined) - Number(b.default !== undefined),
  );
  return [
    ...section("Inputs", requiredFirst, (first, total) => declarations("input", first, total)),
    ...section("Outputs", folder.outputs, (first, total) => declarations("output", first, total)),
    ...section("Required providers", folder.providers, dependencies),
    ...section("Module calls", folder.calls, dependencies),
    ...section("Resources", folder.resources, (entries, total) => (
      <Table
        total={total}
        bytes={PAGE_BYTES.moduleList}
        head={["Address", "Kind"]}
        rows={entries.map(({ mode, type, name: label }) => [
          name(`${type}.${label}`),
          mode === "data" ? "data source" : mode,
        ])}
      />
    )),
    ...under("Submodules", "modules/"),
    ...under("Examples", "examples/"),
  ];
}
