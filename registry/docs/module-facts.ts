import { clipped, messageOf, RegistryError } from "../domain/errors.ts";
import type { Block, Expression } from "../domain/hcl/parser.ts";
import { providersNeededBy, RESOURCE_MODES, readConfiguration } from "../domain/modules/module-needs.ts";
import { inLoadOrder, isOverride } from "../domain/modules/module-paths.ts";
import { isBuiltIn } from "../domain/modules/sources.ts";
import { isTurnOver, type Work } from "../domain/turns.ts";
import { DOCS_LIMITS, type ModuleFacts, type ModuleInput, type ModuleOutput, type Repetition } from "./model.ts";

const STEPS_PER_INPUT = 5;
const PROVIDER_ALIAS = /(?<=[[,\s"])[\w-]+\.[\w-]+/g;

/** Blocks with the same labels become one, with the later attributes winning. */
function* merged(blocks: Block[], type: string): Work<Block[]> {
  const byLabels = new Map<string, Block>();
  for (const block of blocks.filter((candidate) => candidate.type === type && candidate.labels.length > 0)) {
    if (isTurnOver()) yield;
    const first = byLabels.get(block.labels.join("."));
    if (first) for (const [name, value] of block.attributes) first.attributes.set(name, value);
    else byLabels.set(block.labels.join("."), block);
  }
  return [...byLabels.keys()].sort().flatMap((key) => byLabels.get(key) ?? []);
}

const textOf = (value: Expression | undefined): string | undefined => (value?.text ?? value?.source)?.trim();

const cut = (text: string | undefined): string | undefined => text && clipped(text, DOCS_LIMITS.valueLength);

/** An expression as it is written, without the indentation of the block around it. */
function codeOf(value: Expression | undefined): string | undefined {
  const [first, ...rest] = cut(value?.source)?.split(/\r?\n/) ?? [];
  const indent = rest.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return value && [first, ...rest.map((line) => line.slice(indent))].join("\n").trim();
}

/** The JSON syntax writes an expression as a string with one interpolation. */
function conditionOf(value: Expression | undefined): string {
  return cut(/^\$\{(.*)\}$/s.exec(value?.text ?? "")?.[1]?.trim()) ?? codeOf(value) ?? "";
}

function repetitionOf({ attributes }: Block): Repetition | undefined {
  return (["count", "for_each"] as const).find((name) => attributes.has(name));
}

function describeMove({ attributes, blocks }: Block): NonNullable<ModuleFacts["moves"]>[number] {
  const destroy = textOf(blocks.find(({ type }) => type === "lifecycle")?.attributes.get("destroy"));
  return {
    from: textOf(attributes.get("from")) ?? "",
    to: textOf(attributes.get("to")),
    destroy: destroy === undefined ? undefined : destroy !== "false",
  };
}

function describe({ labels, attributes }: Block): ModuleOutput {
  const [sensitive, ephemeral] = ["sensitive", "ephemeral"].map(
    (name) => textOf(attributes.get(name)) === "true" || undefined,
  );
  const [description, deprecated] = ["description", "deprecated"].map((name) =>
    cut(attributes.get(name)?.text?.trim()),
  );
  return { name: labels[0] ?? "", description, sensitive, ephemeral, deprecated };
}

function describeInput(block: Block): ModuleInput {
  const { attributes, blocks } = block;
  const validations = blocks
    .filter(({ type }) => type === "validation")
    .map((rule) => ({
      condition: conditionOf(rule.attributes.get("condition")),
      message: cut(textOf(rule.attributes.get("error_message"))),
    }));
  return {
    ...describe(block),
    type: cut(attributes.get("type")?.text) ?? codeOf(attributes.get("type")),
    default: codeOf(attributes.get("default")),
    nullable: textOf(attributes.get("nullable")) === "false" ? false : undefined,
    validations: validations.length > 0 ? validations : undefined,
  };
}

/** Those that are named in `required_providers`, and those that a resource or a `provider` block implies. */
function providersOf(blocks: Block[]): ModuleFacts["providers"] {
  const providers = new Map<string, ModuleFacts["providers"][number]>();
  for (const { name, source, version = providers.get(name)?.version } of blocks.flatMap(providersNeededBy)) {
    if (source || !isBuiltIn({ name })) providers.set(name, { name, source: source ?? `hashicorp/${name}`, version });
  }
  const required = blocks.flatMap((block) => block.blocks).filter(({ type }) => type === "required_providers");
  for (const [name, { fields }] of required.flatMap(({ attributes }) => [...attributes])) {
    const provider = providers.get(name);
    if (provider)
      provider.aliases = cut(fields?.get("configuration_aliases")?.source)?.match(PROVIDER_ALIAS) ?? undefined;
  }
  return [...providers.keys()].sort().flatMap((name) => providers.get(name) ?? []);
}

/** What one folder's configuration files declare. A file that does not parse is noted, and the rest are read. */
export function* readModuleFacts(files: ReadonlyMap<string, string>): Work<{ facts: ModuleFacts; notes: string[] }> {
  const notes: string[] = [];
  const constraints = new Set<string>();
  const blocks: Block[] = [];
  for (const path of inLoadOrder([...files.keys()])) {
    try {
      const found = (yield* readConfiguration(path, files.get(path) ?? "")).blocks;
      const required = found.flatMap(
        ({ type, attributes }) => (type === "terraform" && textOf(attributes.get("required_version"))) || [],
      );
      if (required.length > 0 && isOverride(path)) constraints.clear();
      for (const constraint of required) constraints.add(constraint);
      for (const block of found) blocks.push(block);
    } catch (error) {
      if (!(error instanceof RegistryError)) throw error;
      notes.push(`${path} was left out, at ${messageOf(error)}`);
    }
  }
  const settings = blocks.filter(({ type }) => type === "terraform");
  let resources: Block[] = [];
  for (const mode of RESOURCE_MODES) resources = resources.concat(yield* merged(blocks, mode));
  const inputs: ModuleFacts["inputs"] = [];
  for (const block of yield* merged(blocks, "variable")) {
    inputs.push(describeInput(block));
    if (isTurnOver(STEPS_PER_INPUT)) yield;
  }
  const facts: ModuleFacts = {
    inputs,
    outputs: (yield* merged(blocks, "output")).map(describe),
    providers: providersOf([...resources, ...(yield* merged(blocks, "provider")), ...settings]),
    calls: (yield* merged(blocks, "module")).map((block) => ({
      name: block.labels[0] ?? "",
      source: textOf(block.attributes.get("source")) ?? "",
      version: textOf(block.attributes.get("version")),
      repetition: repetitionOf(block),
    })),
    resources: resources.map((block) => {
      const [type = "", name = ""] = block.labels;
      return { mode: block.type, type, name, repetition: repetitionOf(block) };
    }),
    requiredVersion: [...constraints].join(", ") || undefined,
    moves: blocks.filter(({ type }) => type === "moved" || type === "removed").map(describeMove),
  };
  return { facts, notes };
}
