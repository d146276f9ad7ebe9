import { decodeText } from "../bytes.ts";
import { messageOf, RegistryError } from "../errors.ts";
import { parseHclJson } from "../hcl/json-syntax.ts";
import type { Body } from "../hcl/parser.ts";
import { type Block, parseHcl } from "../hcl/parser.ts";
import { inLoadOrder, isOverride } from "./module-paths.ts";

/** `source` and `version` are as written. An expression that only a client can evaluate sets `isComputed`. */
export interface ModuleCall {
  name: string;
  source?: string;
  version?: string;
  isComputed?: boolean;
}

export interface ProviderNeed {
  name: string;
  source?: string;
  version?: string;
}

/** What `init` would install for one file or folder. */
export interface Needs {
  calls: ModuleCall[];
  providers: ProviderNeed[];
  /** Files that could not be read, each with the reason. */
  problems: string[];
}

export const RESOURCE_MODES = ["resource", "data", "ephemeral"];

function callIn({ labels: [name = ""], attributes }: Block): ModuleCall {
  const [source, version] = [attributes.get("source"), attributes.get("version")];
  const isComputed = [source, version].some((value) => value && (value.text?.includes("${") ?? true));
  return { name, source: source?.text ?? source?.source, version: version?.text ?? version?.source, isComputed };
}

export function providersNeededBy({ type, labels: [label = ""], attributes, blocks }: Block): ProviderNeed[] {
  if (type === "terraform" || type === "check") return blocks.flatMap(providersNeededBy);
  if (type === "provider") return [{ name: label, version: attributes.get("version")?.text }];
  if (type === "required_providers") {
    return [...attributes].map(([name, { text, fields }]) => {
      return { name, source: fields?.get("source")?.text, version: text ?? fields?.get("version")?.text };
    });
  }
  if (!RESOURCE_MODES.includes(type)) return [];
  const chosen = attributes.get("provider");
  return [{ name: (chosen ? (chosen.text ?? chosen.source).split(/[.[]/) : label.split("_"))[0] ?? "" }];
}

/** `init` also installs the modules that a test's `run` blocks name. */
function callsIn(block: Block): ModuleCall[] {
  if (block.type === "module") return [callIn(block)];
  const inner = block.type === "run" ? block.blocks.filter(({ type }) => type === "module") : [];
  return inner.map((module) => callIn({ ...module, labels: block.labels }));
}

export function parseConfiguration(path: string, text: string): Body {
  return path.endsWith(".json") ? parseHclJson(text) : parseHcl(text);
}

export function needsOfFile(path: string, bytes: Uint8Array): Needs {
  try {
    const { blocks } = parseConfiguration(path, decodeText(bytes));
    const calls = blocks.flatMap(callsIn);
    // The copy lets go of the file's text, which every substring would otherwise keep in memory.
    return structuredClone({ calls, providers: blocks.flatMap(providersNeededBy), problems: [] });
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    return { calls: [], providers: [], problems: [`${path}: ${messageOf(error)}`] };
  }
}

function mergeByName<T extends { name: string; source?: string; version?: string }>(
  into: Map<string, T>,
  entries: readonly T[],
  overrides: boolean,
): void {
  for (const entry of entries) {
    const earlier = into.get(entry.name);
    const versions = [overrides && entry.version ? undefined : earlier?.version, entry.version].filter(Boolean);
    const source = entry.source ?? earlier?.source;
    into.set(entry.name, { ...earlier, ...entry, source, version: versions.join(", ") || undefined });
  }
}

/** Joins one folder's files as OpenTofu does. */
export function needsOfFolder(files: ReadonlyMap<string, Needs>): Needs {
  const [calls, providers] = [new Map<string, ModuleCall>(), new Map<string, ProviderNeed>()];
  const problems: string[] = [];
  for (const path of inLoadOrder([...files.keys()])) {
    const needs = files.get(path) as Needs;
    mergeByName(calls, needs.calls, isOverride(path));
    mergeByName(providers, needs.providers, isOverride(path));
    problems.push(...needs.problems);
  }
  return { calls: [...calls.values()], providers: [...providers.values()], problems };
}
