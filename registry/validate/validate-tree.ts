import { memoize } from "es-toolkit";
import type { Name } from "../domain/address.ts";
import { ALIAS_TABLE_PATH } from "../domain/alias-table.ts";
import { DEFAULT_ALIASES, ownerOf, readAliases } from "../domain/aliases.ts";
import { type Blacklist, bannedVersions, readBlacklist } from "../domain/blacklist.ts";
import { keyringFor } from "../domain/keyring.ts";
import { readNamespaceFile } from "../domain/namespace-file.ts";
import { ALIASES_PATH, BLACKLIST_PATH, type TreeFile, treeFileAt } from "../domain/tree-paths.ts";
import type { Clock, Progress } from "../ports/runtime.ts";
import { listAll, type Tree } from "../ports/tree.ts";
import { readJsonFile, readOwnerKeys } from "../tree/read-tree.ts";
import { keyProblems } from "./check-key.ts";
import { moduleProblems, providerProblems } from "./check-package.ts";
import { placeProblems } from "./check-place.ts";
import { aliasProblems, aliasTableProblems, blacklistProblems } from "./check-settings.ts";
import { type Finding, jsonFileProblems, type Problem, unusableFile } from "./finding.ts";
import type { TreeContext } from "./tree-context.ts";

export interface TreeReport {
  files: number;
  errors: number;
  warnings: number;
  /** Errors first, and then in path order. */
  findings: Finding[];
}

/** Undefined for a file that is missing or invalid. Its own check says which. */
function readIfValid<T>(tree: Tree, path: string, read: (json: unknown) => T): Promise<T | undefined> {
  return readJsonFile(tree, path, read).catch(() => undefined);
}

async function contextOf(tree: Tree, paths: Set<string>, now: number): Promise<TreeContext> {
  const owners = new Set([...paths].filter((path) => path.startsWith("keys/")).map((path) => path.split("/")[2]));

  return {
    paths,
    now,
    aliases: (await readIfValid(tree, ALIASES_PATH, readAliases))?.aliases ?? DEFAULT_ALIASES,
    keysOf: memoize(async (owner: Name) =>
      owners.has(owner) ? readOwnerKeys(tree, owner) : { files: [], decisions: [] },
    ),
  };
}

async function contentProblems(
  context: TreeContext,
  blacklist: Blacklist,
  file: TreeFile & { path: string },
  bytes: Uint8Array,
): Promise<Problem[]> {
  if (file.kind === "key") return keyProblems(context, file, bytes);
  if (file.kind === "aliases") return jsonFileProblems(bytes, (json) => aliasProblems(context, json));
  if (file.kind === "blacklist") return jsonFileProblems(bytes, (json) => blacklistProblems(context, json));
  if (file.kind === "namespace") {
    return jsonFileProblems(bytes, (json) => {
      readNamespaceFile(json);
      return [];
    });
  }
  const { address } = file;
  if (address.kind === "module") return jsonFileProblems(bytes, moduleProblems);
  const keyring = keyringFor(await context.keysOf(ownerOf(address.namespace, context.aliases)), address.name);
  return jsonFileProblems(bytes, (json) =>
    providerProblems(json, { keyring, bans: bannedVersions(blacklist, address) }),
  );
}

/** Checks every file of a tree, and writes nothing. `aliasTable` is the public registry's, if the folder has it. */
export async function validateTree(
  { tree, clock }: { tree: Tree; clock: Clock },
  { aliasTable, onProgress }: { aliasTable?: Uint8Array; onProgress?: Progress } = {},
): Promise<TreeReport> {
  const entries = await listAll(tree, "");
  const context = await contextOf(tree, new Set(entries.map(({ path }) => path)), clock.now());
  const blacklist = (await readIfValid(tree, BLACKLIST_PATH, readBlacklist))?.blacklist ?? {};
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
      if (content) report(path, await contentProblems(context, blacklist, { ...file, path }, content.bytes));
    } catch (error) {
      report(path, [unusableFile("unreadable", error)]);
    }
    onProgress?.(done + 1, entries.length);
  }
  const { error, warning } = found;
  return { files: entries.length, errors: error.length, warnings: warning.length, findings: [...error, ...warning] };
}
