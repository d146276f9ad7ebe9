import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ModuleFolder } from "../../docs/model.ts";
import { highlightHcl } from "../../web/highlight.ts";
import { Table } from "../../web/parts.tsx";

/** A module may declare far more than anyone reads. */
const ROWS_SHOWN = 1000;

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

function declaration(kind: "input" | "output", entry: ModuleFolder["inputs"][number]): JSX.Element {
  const id = `${kind}-${entry.name}`;
  return (
    <li id={id}>
      <div class="title">
        <a class="version" href={`#${encodeURIComponent(id)}`}>
          {entry.name}
        </a>
        {kind === "input" && entry.default === undefined && <span class="badge warning">required</span>}
        {entry.sensitive && <span class="badge">sensitive</span>}
      </div>
      <Description text={entry.description} />
      <Detail label="Type" code={entry.type} />
      <Detail label="Default" code={entry.default} />
    </li>
  );
}

function section<T>(title: string, entries: T[], render: (shown: T[]) => Child): Section[] {
  if (entries.length === 0) return [];
  const id = title.toLowerCase().replace(" ", "-");
  const content = (
    <section id={id}>
      <h2>{title}</h2>
      {render(entries.slice(0, ROWS_SHOWN))}
      {entries.length > ROWS_SHOWN && <p class="hint">The first {ROWS_SHOWN} are shown.</p>}
    </section>
  );
  return [{ id, title, count: entries.length, content }];
}

/** What one folder declares, and for the root, which other folders there are. */
export function moduleSections(
  folder: ModuleFolder,
  { folders, links, urlOf }: { folders: ModuleFolder[]; links: Map<string, string>; urlOf(path: string): string },
): Section[] {
  const name = (text: string): JSX.Element => <span class="version">{text}</span>;
  const dependencies = (entries: ModuleFolder["calls"]): JSX.Element => (
    <Table
      head={["Name", "Source", "Version"]}
      rows={entries.map(({ name: label, source, version }) => [
        name(label),
        links.has(source) ? <a href={links.get(source)}>{source}</a> : <code>{source}</code>,
        version ? <code>{version}</code> : <span class="muted">any</span>,
      ])}
    />
  );
  const declarations = (kind: "input" | "output") => (entries: ModuleFolder["inputs"]) => (
    <ul class="declarations">{entries.map((entry) => declaration(kind, entry))}</ul>
  );
  function under(title: string, prefix: string): Section[] {
    const paths = folders.map(({ path }) => path).filter((path) => `${path}/`.startsWith(prefix));
    const link = (path: string): JSX.Element => <a href={urlOf(path)}>{path.slice(prefix.length) || path}</a>;
    return section(title, paths, (shown) => <div class="contents">{shown.map(link)}</div>);
  }
  const requiredFirst = folder.inputs.toSorted(
    (a, b) => Number(a.default !== undefined) - Number(b.default !== undefined),
  );
  return [
    ...section("Inputs", requiredFirst, declarations("input")),
    ...section("Outputs", folder.outputs, declarations("output")),
    ...section("Required providers", folder.providers, dependencies),
    ...section("Module calls", folder.calls, dependencies),
    ...section("Resources", folder.resources, (entries) => (
      <Table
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
