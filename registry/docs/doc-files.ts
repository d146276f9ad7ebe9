import { isConfiguration, isNeverPublished } from "../domain/modules/module-paths.ts";
import { packageUrl } from "../web/links.ts";
import { DOC_CATEGORIES, type DocCategory, type DocPage } from "./model.ts";

const MARKDOWN_SUFFIX = /(\.html)?\.(md|markdown)$/i;
const LEGACY_FOLDERS: Record<string, DocCategory> = { r: "resources", d: "data-sources" };
const EXAMPLE_FILE =
  /^examples\/.*(\.(tfvars(\.\w+)?|tftpl|tpl|tmpl|hcl|json|ya?ml|toml|sh|ps1|py|js|sql|txt)|\/Dockerfile)$/i;
const LABEL_LENGTH = 160;

export type DocPlace = Pick<DocPage, "category" | "slug">;

export function categoryOf(folder: string): DocCategory | undefined {
  if (Object.hasOwn(LEGACY_FOLDERS, folder)) return LEGACY_FOLDERS[folder];
  return Object.hasOwn(DOC_CATEGORIES, folder) && folder !== "overview" ? (folder as DocCategory) : undefined;
}

/** Where a path inside the docs folder belongs. Links name pages with any suffix, or none. */
export function placeInDocs(path: string): DocPlace | undefined {
  const [first = "", ...rest] = path.replace(/(\.html)?(\.(md|markdown))?$/i, "").split("/");
  if (rest.length === 0) return /^(index)?$/.test(first) ? { category: "overview", slug: "index" } : undefined;
  const category = categoryOf(first);
  const slug = rest.join("-");
  return category && /[^.]/.test(slug) ? { category, slug } : undefined;
}

export function insideDocsFolder(path: string): string | undefined {
  return /^(?:website\/)?docs(?:\/|$)(.*)$/.exec(path)?.[1];
}

/** Where a file of a provider's repository belongs in its docs, if it does. */
export function placeOfFile(path: string, hasPageTitle: boolean): DocPlace | undefined {
  const inner = MARKDOWN_SUFFIX.test(path) ? insideDocsFolder(path) : undefined;
  if (inner === undefined) return undefined;
  // Beside the index, only a `page_title` tells a guide from notes for contributors.
  return placeInDocs(inner) ?? (hasPageTitle && !inner.includes("/") ? placeInDocs(`guides/${inner}`) : undefined);
}

export function isReadme(fileName: string): boolean {
  return /^readme(\.md|\.markdown)?$/i.test(fileName);
}

/** Whether a file of a provider's repository may be shown. */
export function isProviderDoc(path: string): boolean {
  return isReadme(path) || placeOfFile(path, true) !== undefined;
}

/** Whether a file may be one that an example needs beside its configuration: variables, a template, data or a script. */
export function isExampleFile(path: string): boolean {
  return EXAMPLE_FILE.test(path) && !/\/(\.|node_modules\/)/.test(path) && !isNeverPublished(path);
}

/** The folder of a module's repository that a file describes: the root, a submodule or an example. */
export function moduleFolderOf(path: string): string | undefined {
  const segments = path.split("/");
  const fileName = segments.pop() ?? "";
  const isShown = segments.length === 0 || /^(modules|examples)$/.test(segments[0] ?? "");
  const isRead = isReadme(fileName) || isConfiguration(fileName);
  return isShown && isRead && !/(^|\/)\./.test(path) ? segments.join("/") : undefined;
}

/** A submodule may have examples of its own. */
export const isExample = (folder: string): boolean => /^examples(\/|$)|^modules\/.+\/examples(\/|$)/.test(folder);

/** A one-line YAML value, without its quotes or the comment after it. */
function scalarOf(value: string): string {
  const [, double, single] = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')/.exec(value.slice(0, 4 * LABEL_LENGTH)) ?? [];
  return double?.replace(/\\(["\\])/g, "$1") ?? single?.replaceAll("''", "'") ?? value.replace(/(^|\s)#.*/, "").trim();
}

/** Splits off YAML front matter. Only its one-line values are read, since titles are all that is needed of it. */
export function splitFrontMatter(text: string): { fields: Map<string, string>; body: string } {
  const lines = text.trimStart().split(/\r\n?|\n/);
  const end = lines[0]?.trim() === "---" ? lines.findIndex((line, at) => at > 0 && line.trimEnd() === "---") : -1;
  const fields = new Map<string, string>();
  for (const line of lines.slice(1, Math.max(end, 1))) {
    const [, name, value = ""] = /^(\w+):(.*)$/.exec(line) ?? [];
    const unquoted = scalarOf(value.trim());
    if (name) fields.set(name, /^[|>][-+]?$/.test(unquoted) ? "" : unquoted.slice(0, LABEL_LENGTH));
  }
  return { fields, body: fields.size > 0 || end === 1 ? lines.slice(end + 1).join("\n") : text };
}

/** A page's name in the sidebar: for a resource, its type. */
export function titleOf({ category, slug }: DocPlace, provider: string, pageTitle = "", body = ""): string {
  if (category === "overview") return "Overview";
  if (category === "functions") return slug;
  const heading = /^# +(.{1,160})/m.exec(body)?.[1]?.replaceAll("\\", "").trim();
  if (category === "guides") return pageTitle || heading || slug;
  // The prefix is not always the provider's name: google-beta has google_ resources.
  const named = `${pageTitle} ${heading}`.match(/[\w-]+/g)?.find((word) => word.endsWith(`_${slug}`));
  return named ?? (slug === provider || slug.startsWith(`${provider}_`) ? slug : `${provider}_${slug}`);
}

export function docUrl(address: string, version: string, { category, slug }: DocPlace): string {
  return packageUrl(address, version, "docs", category === "overview" ? "" : `${category}/${slug}`);
}
