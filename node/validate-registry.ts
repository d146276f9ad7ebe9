import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { sumBy } from "es-toolkit";
import { ALIAS_TABLE_PATH } from "../registry/domain/alias-table.ts";
import type { Progress } from "../registry/ports/runtime.ts";
import { listAll, type Tree } from "../registry/ports/tree.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";
import { stateFolderAt } from "../registry/storage/node/state-folder.ts";
import { type TreeReport, validateTree } from "../registry/validate/validate-tree.ts";
import { foldersOf, isFolder } from "./paths.ts";
import { inPrivateWorkspace } from "./private-workspace.ts";
import { type LocalOptions, openWorkspace, requireFolder } from "./workspace.ts";

async function pathsIn(tree: Tree, prefix: string): Promise<string[]> {
  return (await listAll(tree, prefix)).map(({ path }) => path);
}

function combinedReport(reports: readonly TreeReport[]): TreeReport {
  const findings = reports.flatMap((report) => report.findings);
  return {
    files: sumBy(reports, ({ files }) => files),
    errors: sumBy(reports, ({ errors }) => errors),
    warnings: sumBy(reports, ({ warnings }) => warnings),
    findings: ["error", "warning"].flatMap((wanted) => findings.filter(({ severity }) => severity === wanted)),
  };
}

/** Checks the data tree, and the private one if there is one. Paths start at the data folder. */
export async function validateRegistry(options: LocalOptions, onProgress?: Progress): Promise<TreeReport> {
  requireFolder(options.data);
  const { data, state } = foldersOf(options);
  const table = join(data, ALIAS_TABLE_PATH);
  const aliasTable = existsSync(table) ? readFileSync(table) : undefined;
  const shared = { tree: createFileTree(data), clock: Date };
  // A checkout has no state, and is not given one.
  if (!isFolder(stateFolderAt(state).privateTree)) return validateTree(shared, { aliasTable, onProgress });

  using workspace = await openWorkspace(options);
  return await inPrivateWorkspace(workspace, async ({ ports, dataFolder }) => {
    const [providers, keys] = [await pathsIn(ports.tree, "providers/"), await pathsIn(shared.tree, "keys/")];
    const first = await validateTree(shared, { aliasTable, onProgress, otherPaths: providers });
    const own = await validateTree(ports, { onProgress, otherPaths: keys });
    const findings = own.findings.map((one) => ({ ...one, path: relative(data, join(dataFolder, one.path)) }));
    return combinedReport([first, { ...own, findings }]);
  });
}
