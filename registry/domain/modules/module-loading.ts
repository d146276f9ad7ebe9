import { quoted } from "../errors.ts";
import { isTurnOver, type Work } from "../turns.ts";
import { type ModuleCall, type Needs, needsOfFolder } from "./module-needs.ts";
import { isLocalSource, resolveWithin } from "./module-paths.ts";
import type { FlatTree, FolderNode, ModuleTree } from "./module-tree.ts";

/** A package as `init` sees it. */
export interface LoadedPackage {
  tree: ModuleTree;
  flat: FlatTree;
  /** The configuration files of each folder that has any, by path. */
  configuration: Map<FolderNode, Map<string, Needs>>;
}

/** Terraform passes over `.tofu` files, so it may load what tofu cannot, and the other way round. */
const CLIENTS = [(): boolean => true, (path: string): boolean => !/\.tofu(\.json)?$/.test(path)];
type Client = (typeof CLIENTS)[number];

function needsFor(client: Client, { configuration }: LoadedPackage, folder: FolderNode): Needs | undefined {
  const files = [...(configuration.get(folder) ?? [])].filter(([path]) => client(path));
  return files.length > 0 ? needsOfFolder(new Map(files)) : undefined;
}

function localCalls(needs: Needs | undefined): (ModuleCall & { source: string })[] {
  return (needs?.calls ?? []).flatMap(({ name, source = "", isComputed }) =>
    !isComputed && isLocalSource(source) ? { name, source } : [],
  );
}

/** Clients join a source to the real path of its caller, and only then follow links. */
function calledFolder({ tree }: LoadedPackage, caller: FolderNode, source: string): FolderNode | undefined {
  const path = resolveWithin(caller.path, source);
  const node = path === undefined ? undefined : tree.find(path);
  return node?.kind === "folder" ? node : undefined;
}

function* faultFor(client: Client, loaded: LoadedPackage, start: FolderNode): Work<string | undefined> {
  const reached = new Set([start]);
  for (const folder of reached) {
    const needs = needsFor(client, loaded, folder);
    if (needs?.fault) return needs.fault;
    for (const { name, source } of localCalls(needs)) {
      if (isTurnOver(5)) yield;
      const called = calledFolder(loaded, folder, source);
      if (!called) {
        return `The module ${quoted(name)} in ${quoted(folder.path || ".")} comes from ${quoted(source)}, which is not in the archive. Include it, or call it by its registry address.`;
      }
      reached.add(called);
    }
  }
  return undefined;
}

/** For each client that finds configuration in a folder: why it cannot load that and what it calls, if it cannot. */
export function* faultsOf(loaded: LoadedPackage, folder: FolderNode): Work<(string | undefined)[]> {
  const faults: (string | undefined)[] = [];
  const files = [...(loaded.configuration.get(folder)?.keys() ?? [])];
  for (const client of CLIENTS) if (files.some(client)) faults.push(yield* faultFor(client, loaded, folder));
  return faults;
}

/** A call that leads elsewhere, or nowhere, once links to folders are replaced by copies. */
export function* misdirectedCall(loaded: LoadedPackage, entries: readonly string[]): Work<string | undefined> {
  const reached = new Set(entries);
  for (const path of reached) {
    const folder = loaded.flat.folders.get(path) as FolderNode;
    for (const { name, source } of CLIENTS.flatMap((client) => localCalls(needsFor(client, loaded, folder)))) {
      if (isTurnOver(5)) yield;
      const [called, copy] = [calledFolder(loaded, folder, source), resolveWithin(path, source)];
      if (!called) continue;
      if (copy === undefined || loaded.flat.folders.get(copy) !== called) {
        return `The module ${quoted(name)} in ${quoted(path || ".")} finds ${quoted(source)} only by way of a link to a folder, which an archive cannot hold. Call it by its real path.`;
      }
      reached.add(copy);
    }
  }
  return undefined;
}
