import { parse } from "@cdktn/hcl2json";
import { differences } from "./judge-declarations.ts";
import type { Declared } from "./module-reference.ts";
import { partOf, textOf } from "./read-page.ts";

export const requiredIn = ({ variable }: Declared): string[] =>
  [...variable].flatMap(([name, block]) => ("default" in block ? [] : name)).sort();

const textsIn = (html: string | undefined, pattern: RegExp): string[] =>
  [...(html ?? "").matchAll(pattern)].map(([, text = ""]) => textOf(text));

export function countProblems(html: string, declared: Declared): string[] {
  const tabs = textOf(partOf(html, '<nav class="folder-tabs"', "</nav>") ?? "", " ").replace(/(?<=\d),(?=\d)/g, "");
  const count = (pattern: RegExp): number => Number(pattern.exec(tabs)?.[1] ?? 0);
  return differences("Its row of tabs", [
    ["count of inputs", count(/Inputs +(\d+)/), declared.variable.size],
    ["count of required inputs", count(/(\d+) required/), requiredIn(declared).length],
    ["count of outputs", count(/Outputs +(\d+)/), declared.output.size],
    ["count of resources", count(/Resources +(\d+)/), declared.resources.size],
  ]);
}

/** `required` has each folder's number of required inputs, by the path of its page. */
export function folderListProblems(html: string, required: Map<string, number>): string[] {
  const items = (partOf(html, '<nav class="folders"', "</nav>") ?? "").matchAll(
    /<a href="([^"]*)".*?>(\d+) required</g,
  );
  const listed = new Map([...items].map(([, href = "", count]) => [textOf(href), Number(count)]));
  return [...required].flatMap(([path, count]) =>
    listed.has(path)
      ? differences(`In its list, ${path}`, [["count", listed.get(path), count]])
      : `It does not list ${path}.`,
  );
}

export function resourceProblems(html: string, { resources }: Declared): string[] {
  const lists = html.match(/<ul class="resources">.*?<\/ul>/gs)?.join("");
  return differences("It", [["resources", textsIn(lists, /<li[^>]*>(.*?)<\/li>/g).sort(), [...resources].sort()]]);
}

export function callProblems(html: string, { module }: Declared): string[] {
  const table = partOf(html, '<section id="module-calls">', "</section>");
  const cells = textsIn(table, /<td data-label="(?:Name|Source)">(.*?)<\/td>/g);
  const calls = [...module.keys()].sort().flatMap((name) => [name, module.get(name)?.source]);
  return differences("It", [["module calls", cells, calls]]);
}

/** `filesWith` gives the texts that must be shown, with those of the files that are. */
export function codeProblems(html: string, filesWith: (shown: string[]) => Map<string, string>): string[] {
  const sections = html.matchAll(/<section class="file" id="file-([^"]*)">(.*?)<\/section>/gs);
  const shown = new Map(
    [...sections].map(([, name = "", part = ""]) => [textOf(name), textOf(partOf(part, "<code>", "</code>") ?? "")]),
  );
  const files = filesWith([...shown.keys()]);
  return [...new Set([...files.keys(), ...shown.keys()])].flatMap((name) => {
    const text = files
      .get(name)
      ?.replace(/^\uFEFF/, "")
      .replaceAll("\r\n", "\n");
    return shown.get(name)?.trim() === text?.trim() ? [] : `It does not show ${name} as it is in git.`;
  });
}

export function snippetIn(html: string): string | undefined {
  const usage = partOf(html, '<details class="usage"', "</code>");
  return usage && textOf(usage.slice(usage.indexOf("<code>")));
}

/** A snippet calls its folder with exactly the required inputs. Without `source`, there must be none. */
export async function snippetProblems(
  snippet: string | undefined,
  source: string | undefined,
  declared: Declared,
): Promise<string[]> {
  if (source === undefined) return snippet ? ["It has a snippet, but is no module to call."] : [];
  if (!snippet) return ["It has no snippet."];
  const [{ source: called, version: _, ...given }] = Object.values(
    (await parse("snippet.tf", snippet)).module,
  ).flat() as [Record<string, unknown>];
  return differences("Its snippet", [
    ["source", String(called).replace(/^[^/]*\//, ""), source],
    ["arguments", Object.keys(given).sort(), requiredIn(declared)],
  ]);
}
