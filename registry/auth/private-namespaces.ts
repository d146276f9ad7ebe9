import type { Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { SECOND } from "../domain/time.ts";
import { keyFolder, namespacePath, packageFolder } from "../domain/tree-paths.ts";
import { listAll, type Tree, type TreeEntry } from "../ports/tree.ts";
import { type AccessPorts, accessEvent } from "./access-ports.ts";

const REMEMBERED_FOR = 5 * SECOND;

/** The namespaces that are private as a whole. Readers ask often, so the list is remembered briefly. */
export class PrivateNamespaces {
  /** Grows whenever the list is found to have changed. */
  revision = 0;
  #names: ReadonlySet<Name> = new Set();
  #readAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly ports: Pick<AccessPorts, "store" | "clock">) {}

  async has(namespace: Name): Promise<boolean> {
    const isRecent = Math.abs(this.ports.clock.now() - this.#readAt) < REMEMBERED_FOR;
    return (isRecent ? this.#names : await this.read()).has(namespace);
  }

  /** The list as it is now, for whatever decides a write. */
  async read(): Promise<ReadonlySet<Name>> {
    const [before, names] = [this.#names, await this.ports.store.privateNamespaces()];
    [this.#names, this.#readAt] = [new Set(names), this.ports.clock.now()];
    if (names.length !== before.size || names.some((name) => !before.has(name))) this.revision++;
    return this.#names;
  }
}

/** A namespace's packages, keys and settings. */
export async function filesOfNamespace(tree: Tree, namespace: Name): Promise<TreeEntry[]> {
  const prefixes = [
    packageFolder("provider", namespace),
    packageFolder("module", namespace),
    keyFolder(namespace),
    namespacePath(namespace),
  ];
  return (await Promise.all(prefixes.map((prefix) => listAll(tree, prefix)))).flat();
}

async function requireEmpty(tree: Tree, namespace: Name, where: string, remedy: string): Promise<void> {
  const files = await filesOfNamespace(tree, namespace);
  if (files.length === 0) return;
  const found = `The ${where} tree has ${files.length} files of ${namespace}, such as ${files[0]?.path}.`;
  throw new RegistryError("conflict", `${found} ${remedy}`);
}

/** Files in the public tree would stay in its search and export, so they must be gone first. */
export async function makePrivate(ports: AccessPorts, publicTree: Tree, namespace: Name, actor: string): Promise<void> {
  if ((await ports.store.privateNamespaces()).includes(namespace)) return;
  await requireEmpty(publicTree, namespace, "public", "Remove them, or on the server's machine add --move.");
  await markNamespace(ports, namespace, true, actor);
}

/** Nothing that is private becomes public by this. */
export async function makePublic(
  ports: AccessPorts,
  privateTree: Tree | undefined,
  namespace: Name,
  actor: string,
): Promise<void> {
  if (!(await ports.store.privateNamespaces()).includes(namespace)) {
    throw new RegistryError(
      "not-found",
      `${namespace} is not a private namespace. \`private list\` shows those that are.`,
    );
  }
  const remedy = "Remove them, or on the server's machine add --move to make them public.";
  if (privateTree) await requireEmpty(privateTree, namespace, "private", remedy);
  await markNamespace(ports, namespace, false, actor);
}

export async function markNamespace(
  ports: AccessPorts,
  namespace: Name,
  isPrivate: boolean,
  actor: string,
): Promise<void> {
  const action = isPrivate ? "namespace-made-private" : "namespace-made-public";
  await ports.store.setPrivate(namespace, isPrivate, accessEvent(ports, actor, action, namespace));
}
