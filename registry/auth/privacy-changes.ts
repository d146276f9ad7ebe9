import type { Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import type { RememberedVersion } from "../domain/remembered.ts";
import { addressAt, keyFolder, namespacePath, packageFolder } from "../domain/tree-paths.ts";
import type { Ports } from "../ports/ports.ts";
import { listAll, type Tree, type TreeEntry } from "../ports/tree.ts";
import { type AccessPorts, accessEvent } from "./access-ports.ts";
import type { Placement } from "./partitions.ts";
import { awaitChanges } from "./public-tree.ts";

type PrivacyPorts = AccessPorts & Pick<Ports, "outbox" | "remembered">;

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

/** What the state remembers of those files. */
export async function rememberedOfNamespace(
  { remembered }: Pick<Ports, "remembered">,
  namespace: Name,
): Promise<RememberedVersion[]> {
  const folders = [packageFolder("provider", namespace), packageFolder("module", namespace), keyFolder(namespace)];
  return [
    ...(await Promise.all(folders.map(remembered.under))).flat(),
    ...(await remembered.of([namespacePath(namespace)], { withEntries: true })),
  ];
}

async function requireEmpty(tree: Tree, namespace: Name, where: string, remedy: string): Promise<void> {
  const files = await filesOfNamespace(tree, namespace);
  if (files.length === 0) return;
  const found = `The ${where} tree has ${files.length} files of ${namespace}, such as ${files[0]?.path}.`;
  throw new RegistryError("conflict", `${found} ${remedy}`);
}

/** Files in the public tree would stay in its search and export, so they must be gone first. */
export async function makePrivate(
  ports: PrivacyPorts,
  publicTree: Tree,
  namespace: Name,
  actor: string,
): Promise<void> {
  if ((await ports.store.privacy()).namespaces.includes(namespace)) return;
  const remedy = "Add --move to make them private too.";
  const requireNoFile = (): Promise<void> => requireEmpty(publicTree, namespace, "public", remedy);
  await requireNoFile();
  const lost = (await rememberedOfNamespace(ports, namespace)).find((one) => !one.isDismissed && addressAt(one.path));
  if (lost) {
    throw new RegistryError(
      "conflict",
      `${lost.path} is gone from the public tree, but what was stored for it is still public. ${remedy}`,
    );
  }
  await markNamespace(ports, namespace, true, actor);
  await awaitChanges(ports, namespace);
  // A write that came in between was the earlier of the two.
  await requireNoFile().catch(async (error: unknown) => {
    if (error instanceof RegistryError && error.code === "conflict")
      await markNamespace(ports, namespace, false, actor);
    throw error;
  });
}

/** Nothing that is private becomes public by this. */
export async function makePublic(
  ports: AccessPorts,
  { publicTree, privateTree }: Placement,
  namespace: Name,
  actor: string,
): Promise<void> {
  if (!(await ports.store.privacy()).namespaces.includes(namespace)) {
    throw new RegistryError(
      "not-found",
      `${namespace} is not a private namespace. \`private list\` shows those that are.`,
    );
  }
  const remedy = "Remove them, or add --move to make them public.";
  if (privateTree) await requireEmpty(privateTree, namespace, "private", remedy);
  // They are hidden, as after `git checkout`, and would be served.
  await requireEmpty(publicTree, namespace, "public", remedy);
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
