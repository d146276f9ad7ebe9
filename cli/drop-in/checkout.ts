import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { SweepFilter } from "../../crawler/schedule/sweep-plan.ts";
import { output } from "../../node/output.ts";
import { isFolder } from "../../node/paths.ts";
import type { WorkspaceOptions } from "../../node/workspace.ts";
import { ALIAS_TABLE_PATH } from "../../registry/domain/alias-table.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { formatJson } from "../../registry/domain/json-file.ts";
import { ALIASES_PATH, BLACKLIST_PATH } from "../../registry/domain/tree-paths.ts";

/** The public registry's commands run in its `src` folder, and name each part of the tree by itself. */
export interface CheckoutFlags {
  providerData?: string;
  moduleData?: string;
  keyData?: string;
  state?: string;
}

/** No namespace starts with this. */
const NO_NAMESPACE = "/";

/** Keys, aliases, blacklist and state are beside the providers, or beside the modules where there are none. */
export function dataFolderOf({ providerData, moduleData }: CheckoutFlags): string {
  return dirname(resolve([providerData, moduleData].find(isFolder) ?? providerData ?? moduleData ?? ""));
}

export function workspaceOf(flags: CheckoutFlags): WorkspaceOptions {
  const { providerData, moduleData, keyData, state } = flags;
  const data = dataFolderOf(flags);
  // The providers may be a copy of a few, while the keys are named in the checkout that the copy came from.
  const homes = keyData ? [data, dirname(resolve(keyData))] : [data];
  const find = (name: string): string | undefined => homes.map((home) => join(home, name)).find(existsSync);
  const home = homes.find((folder) => existsSync(join(folder, ALIAS_TABLE_PATH)));
  if (home && !find(ALIASES_PATH)) {
    output.warn(
      `The aliases in ${ALIAS_TABLE_PATH} have no effect until you run: tofu-registry aliases import ${join(home, ALIAS_TABLE_PATH)} --data ${home}`,
    );
  }
  const named = Object.entries({
    ...Object.fromEntries([ALIASES_PATH, BLACKLIST_PATH, "namespaces"].map((name) => [name, find(name)])),
    providers: providerData,
    modules: moduleData,
    keys: keyData,
  });
  return {
    data,
    state,
    roots: Object.fromEntries(named.flatMap(([root, path]) => (path ? [[root, resolve(path)]] : []))),
  };
}

/** A kind whose folder is missing is left out, so that a mistyped path removes nothing from an export. */
export function namespaceFilters(flags: CheckoutFlags & SweepFilter): SweepFilter {
  const { providerData, moduleData, providerNamespace, moduleNamespace } = flags;
  if (![providerData, moduleData].some(isFolder)) {
    throw new RegistryError(
      "not-found",
      `Neither ${providerData} nor ${moduleData} is a folder. Check -provider-data and -module-data.`,
    );
  }
  const filter = (kind: string, folder?: string, prefix?: string): string | undefined => {
    if (isFolder(folder)) return prefix;
    output.warn(`${folder} is not a folder, so ${kind}s are left out. If that is not meant, check -${kind}-data.`);
    return NO_NAMESPACE;
  };
  return {
    providerNamespace: filter("provider", providerData, providerNamespace),
    moduleNamespace: filter("module", moduleData, moduleNamespace),
  };
}

/** Whether the checkout comes without keys, which is said once. */
export function lacksKeys({ data }: WorkspaceOptions): boolean {
  const folder = join(data, "keys");
  if (isFolder(folder)) return false;
  output.warn(`There is no ${folder}, so signatures are not verified, and new versions are recorded as unchecked.`);
  return true;
}

/** Writes what `-output` asks for. Not by renaming, since scripts also name /dev/stdout. */
export function writeResult(path: string | undefined, result: unknown): void {
  if (!path) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, formatJson(result));
}
