import { matchesAnyTarget, startsOf } from "../domain/access/patterns.ts";
import type { Address, ModuleAddress, Name, ProviderAddress } from "../domain/address.ts";
import { formatAddress } from "../domain/address.ts";
import { DEFAULT_ALIASES, readAliases } from "../domain/aliases.ts";
import { readBlacklist } from "../domain/blacklist.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { parseJson } from "../domain/json-file.ts";
import type { KeyFile, OwnerKeys } from "../domain/keyring.ts";
import {
  type KeyDecision,
  type NamespaceFile,
  readKeyDecisions,
  readNamespaceFile,
  readNeedsApproval,
} from "../domain/namespace-file.ts";
import {
  type ModuleFile,
  type PackageFile,
  type ProviderFile,
  readModuleFile,
  readProviderFile,
} from "../domain/package-file.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import {
  ALIASES_PATH,
  addressAt,
  BLACKLIST_PATH,
  keyFolder,
  namespacePath,
  packagePath,
  packagePrefix,
  treeFileAt,
} from "../domain/tree-paths.ts";
import { listAll, type Tree } from "../ports/tree.ts";
import type { Settings } from "../ports/tree-index.ts";

// Whatever decides a write reads the tree itself, since the index may lag behind it.

/** Names the file in whatever goes wrong with it. */
export async function inFile<T>(path: string, work: () => Promise<T> | T): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const code = error instanceof RegistryError ? error.code : "invalid-file";
    throw new RegistryError(code, `${path}: ${messageOf(error)}`, { cause: error });
  }
}

export function readJsonFile<T>(
  tree: Pick<Tree, "read">,
  path: string,
  read: (json: unknown) => T,
  shownPath = path,
): Promise<T | undefined> {
  return inFile(shownPath, async () => {
    const content = await tree.read(path);
    return content && read(parseJson(content.bytes));
  });
}

export function readProvider(tree: Tree, address: ProviderAddress): Promise<ProviderFile | undefined> {
  return readJsonFile(tree, packagePath(address), readProviderFile);
}

export function readModule(tree: Tree, address: ModuleAddress): Promise<ModuleFile | undefined> {
  return readJsonFile(tree, packagePath(address), readModuleFile);
}

export function readPackage(tree: Tree, address: Address): Promise<PackageFile | undefined> {
  return address.kind === "provider" ? readProvider(tree, address) : readModule(tree, address);
}

export async function readNamespace(tree: Tree, namespace: Name): Promise<NamespaceFile> {
  return (await readJsonFile(tree, namespacePath(namespace), readNamespaceFile)) ?? {};
}

/** Whether a namespace's new versions wait for approval. While its file is invalid, none can be added. */
export async function needsApproval(tree: Tree, namespace: Name): Promise<boolean> {
  return (await readJsonFile(tree, namespacePath(namespace), readNeedsApproval)) ?? false;
}

export async function readDecisions(tree: Tree, namespace: Name): Promise<KeyDecision[] | undefined> {
  return (await readJsonFile(tree, namespacePath(namespace), readKeyDecisions))?.keys;
}

export async function readSettings(tree: Tree): Promise<Settings> {
  return {
    aliases: (await readJsonFile(tree, ALIASES_PATH, readAliases))?.aliases ?? DEFAULT_ALIASES,
    blacklist: (await readJsonFile(tree, BLACKLIST_PATH, readBlacklist))?.blacklist ?? {},
  };
}

export async function listPackages(tree: Tree, ...prefixes: string[]): Promise<Address[]> {
  const entries = await Promise.all(prefixes.map((prefix) => listAll(tree, prefix)));
  return entries.flat().flatMap(({ path }) => addressAt(path) ?? []);
}

/** Prefixes of the paths of all the packages that some grants' targets cover, and perhaps of others. */
export function packagePrefixesOf(targets: readonly string[]): string[] {
  return (["provider", "module"] as const).flatMap((kind) =>
    startsOf(targets).map((start) => packagePrefix(kind, start)),
  );
}

/** The packages that some grants' targets cover. */
export async function packagesWithin(tree: Tree, targets: readonly string[]): Promise<Address[]> {
  const addresses = await listPackages(tree, ...packagePrefixesOf(targets));
  return addresses.filter((address) => matchesAnyTarget(targets, formatAddress(address)));
}

export async function readOwnerKeys(tree: Tree, owner: Name): Promise<OwnerKeys> {
  const files: KeyFile[] = [];
  for (const { path, unreadable } of await listAll(tree, keyFolder(owner))) {
    const file = treeFileAt(path);
    if (unreadable) files.push({ path, keys: [], problem: `The folder cannot be listed (${unreadable}).` });
    if (file?.kind !== "key") continue;
    const read = await tree
      .read(path)
      .then(async (content) => ({ keys: content ? await readKeyFacts(content.bytes) : [] }))
      .catch((error: unknown) => ({ keys: [], problem: messageOf(error) }));
    files.push({ path, provider: file.provider, ...read });
  }
  try {
    return { files, decisions: (files.length > 0 && (await readDecisions(tree, owner))) || [] };
  } catch (error) {
    return { files, decisions: undefined, problem: messageOf(error) };
  }
}
