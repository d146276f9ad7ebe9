import { ALIAS_TABLE_PATH } from "../domain/alias-table.ts";
import { ownerOf } from "../domain/aliases.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import { keyringFor } from "../domain/keyring.ts";
import { readNamespaceFile } from "../domain/namespace-file.ts";
import { type TreeFile, treeFileAt } from "../domain/tree-paths.ts";
import { misspelledIn } from "../domain/tree-spelling.ts";
import type { Clock, Progress } from "../ports/runtime.ts";
import { listAll, type Tree } from "../ports/tree.ts";
import { keyProblems } from "./check-key.ts";
import { moduleProblems, providerProblems } from "./check-package.ts";
import { placeProblems } from "./check-place.ts";
import { aliasProblems, aliasTableProblems, blacklistProblems } from "./check-settings.ts";
import { type Finding, jsonFileProblems, misspellingProblem, type Problem, unusableFile } from "./finding.ts";
import { contextOf, type TreeContext } from "./tree-context.ts";

export interface TreeReport {
  files: number;
  errors: number;
  warnings: number;
  /** Errors first, and then in path order. */
  findings: Finding[];
}

async function contentProblems(
  context: TreeContext,

  file: TreeFile & { path: string },
  bytes: Uint8Array,
): Promise<Problem[]> {
  if (file.kind === "key") return keyProblems(context, file, bytes);
  if (file.kind === "aliases") return jsonFileProblems(bytes, (json) => aliasProblems(context, json));
  if (file.kind === "blacklist") return jsonFileProblems(bytes, (json) => blacklistProblems(context, json));
  if (file.kind === "namespace") {
    return jsonFileProblems(bytes, (json) => {
      readNamespaceFile(json);
      return misspelledIn(file, json).map(misspellingProblem);
    });
  }
  const { address } = file;
  if (address.kind === "module") return jsonFileProblems(bytes, moduleProblems);
  const keyring = keyringFor(await context.keysOf(ownerOf(address.namespace, context.aliases)), address.name);
  const bans = bannedVersions(context.blacklist, address);
  return jsonFileProblems(bytes, (json) => providerProblems(json, keyring, bans));
}

interface ValidateOptions {
  /** The public registry's, if the folder has it. */
  aliasTable?: Uint8Array;
  /** As in `TreeContext`. */
  otherPaths?: readonly string[];
  onProgress?: Progress;
}

/** Checks every file of a tree, and writes nothing. */
export async function validateTree(
  { tree, clock }: { tree: Tree; clock: Clock },
  { aliasTable, otherPaths, onProgress }: ValidateOptions = {},
): Promise<TreeReport> {
  const entries = await listAll(tree, "");
  const context = await contextOf(tree, new Set(entries.map(({ path }) => path)), clock.now(), otherPaths);

  const found: Record<Problem["severity"], Finding[]> = { error: [], warning: [] };
  const report = (path: string, problems: Problem[]): void => {
    for (const problem of problems) found[problem.severity].push({ path, ...problem });
  };

  if (aliasTable !== undefined) report(ALIAS_TABLE_PATH, aliasTableProblems(context, aliasTable));
  for (const [done, entry] of entries.entries()) {
    const [path, file] = [entry.storedAs ?? entry.path, treeFileAt(entry.path)];
    report(path, placeProblems(context, entry, file));
    try {
      const content = file && (await tree.read(entry.path));
      if (content) report(path, await contentProblems(context, { ...file, path }, content.bytes));
    } catch (error) {
      report(path, [unusableFile("unreadable", error)]);
    }
    onProgress?.(done + 1, entries.length);
  }
  const { error, warning } = found;
  return { files: entries.length, errors: error.length, warnings: warning.length, findings: [...error, ...warning] };
}
