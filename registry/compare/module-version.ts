import { isExample } from "../docs/doc-files.ts";
import { DOCS_LIMITS, type DocsManifest, type ModuleFacts, type Repetition } from "../docs/model.ts";
import { quoted } from "../domain/errors.ts";
import { withoutLayout } from "../domain/hcl/terms.ts";
import { groupBy } from "../domain/lists.ts";
import { folderOf, isConfiguration, isLocalSource, isOverride, resolveWithin } from "../domain/modules/module-paths.ts";
import { isTurnOver, type Work } from "../domain/turns.ts";
import { leftOutOf } from "./left-out.ts";

/** A resource or a module call. */
export interface Managed {
  repetition?: Repetition;
  call?: ModuleFacts["calls"][number];
  /** The folder that it calls, if that is one of this module's. */
  folder?: string;
}

/** An address without its keys, such as `["module.a", "aws_vpc.this"]`. */
export type Steps = readonly string[];

export type Keying = Repetition | "none";

export interface Move {
  from: Steps;
  /** Absent in a `removed` block. */
  to?: Steps;
  destroy?: boolean;
  /** If it moves one instance, the kind of key that it gives that. */
  keyedAs?: Keying;
}

export interface Folder {
  facts: ModuleFacts;
  /** By address. */
  managed: Map<string, Managed>;
  /** By the address that they move from. */
  moves: Map<string, Move[]>;
}

/** What was read of one version of a module, without its examples. */
export interface ModuleVersionFacts {
  folders: Map<string, Folder>;
  /** Whether it was read before moves, validations and the like were. */
  isOldFormat: boolean;
  /** Why it is not known in full. */
  notes: string[];
  /** Whether a folder may declare more than was read. */
  lacksFiles(folder: string): boolean;
  /** Whether even what was read of a folder may be wrong. */
  lacksOverride(folder: string): boolean;
}

/** A submodule may itself be named `test` or `example`, but a folder of that name inside it is not for callers. */
const isCompared = (folder: string): boolean =>
  !isExample(folder) && !/^modules\/.+\/(example|tests?)(\/|$)/.test(folder);

function stepsOf(address: string): { steps: Steps; keying: Keying } {
  const words = withoutLayout(address);
  const names = words.replace(/\[ ("(?:[^"\\]|\\.)*"|\S+) \]/g, "").match(/[^\s.]+/g) ?? [];
  const steps = names.flatMap((name, at) => (at % 2 === 0 ? `${name}.${names[at + 1]}` : []));
  return { steps, keying: words.endsWith('" ]') ? "for_each" : words.endsWith("]") ? "count" : "none" };
}

function* readFolder(path: string, facts: ModuleFacts): Work<Folder> {
  const managed = new Map<string, Managed>();
  for (const { mode, type, name, repetition } of facts.resources)
    if (mode === "resource") managed.set(`${type}.${name}`, { repetition });
  for (const call of facts.calls) {
    if (isTurnOver()) yield;
    const folder = isLocalSource(call.source) ? resolveWithin(path, call.source) : undefined;
    managed.set(`module.${call.name}`, { repetition: call.repetition, call, folder });
  }
  const moves: Move[] = [];
  for (const move of facts.moves ?? []) {
    if (isTurnOver()) yield;
    const [from, to] = [stepsOf(move.from), move.to === undefined ? undefined : stepsOf(move.to)];
    const keyedAs = from.keying === "none" && to?.keying === "none" ? undefined : to?.keying;
    moves.push({ from: from.steps, to: to?.steps, destroy: move.destroy, keyedAs });
  }
  return { facts, managed, moves: groupBy(moves, ({ from }) => from.join(".")) };
}

function cutValues(path: string, { inputs }: ModuleFacts): string[] {
  return inputs
    .filter((input) => [input.type, input.default].some((text = "") => text.length >= DOCS_LIMITS.valueLength))
    .map(
      ({ name }) => `The type or the default of ${name}${path && ` in ${path}`} is too long to be compared in full.`,
    );
}

function unreadCalls(path: string, { managed }: Folder, folders: Map<string, Folder>): string[] {
  return [...managed].flatMap(([address, { call, folder }]) =>
    call && isLocalSource(call.source) && (folder === undefined || !folders.has(folder))
      ? `${address}${path && ` in ${path}`} calls ${quoted(call.source)}, which was not read.`
      : [],
  );
}

export function* readModuleVersion(manifest: DocsManifest): Work<ModuleVersionFacts> {
  const folders = new Map<string, Folder>();
  for (const facts of manifest.folders)
    if (isCompared(facts.path)) folders.set(facts.path, yield* readFolder(facts.path, facts));
  const isOldFormat = manifest.format === undefined;
  const { paths, hasMore, notes } = leftOutOf(manifest, (path) => isConfiguration(path) && isCompared(folderOf(path)));
  return {
    folders,
    isOldFormat,
    notes: [
      ...(isOldFormat ? ["It was read by an earlier release of the registry, which passed over moved blocks."] : []),
      ...notes,
      ...[...folders].flatMap(([path, folder]) => [
        ...cutValues(path, folder.facts),
        ...unreadCalls(path, folder, folders),
      ]),
    ],
    lacksFiles: (folder) => hasMore || paths.some((path) => folderOf(path) === folder),
    lacksOverride: (folder) => paths.some((path) => folderOf(path) === folder && isOverride(path)),
  };
}
