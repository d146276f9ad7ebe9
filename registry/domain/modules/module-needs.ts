import { hasUtf8Bom, textIn } from "../bytes.ts";
import { messageOf, RegistryError } from "../errors.ts";
import { configurationText } from "../hcl/encoding.ts";
import { readHclJson } from "../hcl/json-syntax.ts";
import { type Block, type Body, readHcl } from "../hcl/parser.ts";
import { atOnce, isTurnOver, type Work } from "../turns.ts";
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
  /** The first problem at which clients stop too. The others may come from our own limits. */
  fault?: string;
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

/** A server runs this with `inTurns`. */
export function readConfiguration(path: string, text: string): Work<Body> {
  return path.endsWith(".json") ? readHclJson(text) : readHcl(text);
}

/** The needs of a file that could not be read. */
export function unreadable(problem: string, isBroken: boolean): Needs {
  return { calls: [], providers: [], problems: [problem], ...(isBroken && { fault: problem }) };
}

export function* readNeeds(path: string, bytes: Uint8Array): Work<Needs> {
  if (path.endsWith(".json") && hasUtf8Bom(bytes)) {
    return unreadable(`${path}: clients refuse JSON that starts with a byte order mark. Save it without.`, true);
  }
  try {
    const [calls, providers] = [[] as ModuleCall[], new Map<string, ProviderNeed>()];
    for (const block of (yield* readConfiguration(path, yield* configurationText(bytes))).blocks) {
      if (isTurnOver(5)) yield;
      for (const call of callsIn(block)) calls.push(call);
      for (const need of providersNeededBy(block)) providers.set(JSON.stringify(need), need);
    }
    // The copy lets go of the file's text, which every substring would otherwise keep in memory.
    return structuredClone({ calls, providers: [...providers.values()], problems: [] });
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    const remedy =
      textIn(bytes) === undefined ? " It is not valid UTF-8. Save it as UTF-8, not as UTF-16 or Latin-1." : "";
    return unreadable(`${path}: ${messageOf(error)}${remedy}`, error.code === "invalid-file");
  }
}

export function needsOfFile(path: string, bytes: Uint8Array): Needs {
  return atOnce(readNeeds(path, bytes));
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
  let fault: string | undefined;
  for (const path of inLoadOrder([...files.keys()])) {
    const needs = files.get(path) as Needs;
    mergeByName(calls, needs.calls, isOverride(path));
    mergeByName(providers, needs.providers, isOverride(path));
    problems.push(...needs.problems);
    fault ??= needs.fault;
  }
  return { calls: [...calls.values()], providers: [...providers.values()], problems, fault };
}
