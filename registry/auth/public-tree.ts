import { type Name, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import type { Tree } from "../ports/tree.ts";
import type { TreeFiles } from "../ports/tree-files.ts";
import type { Privacy } from "./privacy.ts";
// Files under a private namespace's name can be in the public tree: `git checkout` brings them back after a move.

/** Whose file it is, also if the file is invalid or misplaced. */
export function namespaceAt(path: string): Name | undefined {
  return nameOf(/^(?:providers|modules|keys|namespaces)\/[^/]+\/([^/]+?)(?:\/|\.json$)/i.exec(path)?.[1]);
}

/**
 * A change is in the outbox before it gets here, and whoever makes a namespace private then waits for the outbox.
 * So one of the two always sees the other.
 */
async function requirePublic(privacy: Privacy, path: string): Promise<void> {
  const namespace = namespaceAt(path);
  if (!namespace || !(await privacy.read()).namespaces.has(namespace)) return;
  throw new RegistryError(
    "conflict",
    `${namespace} is a private namespace, so ${path} was not written to the public tree. If it has just become one, try again.`,
  );
}

/** The public tree without the private namespaces: it neither shows nor takes their files. */
export function publicTreeView<T extends Tree>(tree: T, privacy: Privacy): T {
  const view: Tree = {
    async *list(...request) {
      const { namespaces } = await privacy.read();
      for await (const entries of tree.list(...request))
        yield namespaces.size === 0
          ? entries
          : entries.filter(({ path }) => !namespaces.has(namespaceAt(path) as Name));
    },
    async read(path) {
      const namespace = namespaceAt(path);
      return namespace && (await privacy.has(namespace)) ? undefined : tree.read(path);
    },
    async write(path, ...change) {
      await requirePublic(privacy, path);
      return tree.write(path, ...change);
    },
  };
  return { ...tree, ...view };
}

/** The public tree's files as `sync` writes them. Those of a private namespace can only be removed. */
export function refusingPrivateFiles(files: TreeFiles, privacy: Privacy): TreeFiles {
  return {
    ...files,
    async replace(path, bytes, replaces) {
      if (bytes) await requirePublic(privacy, path);
      return files.replace(path, bytes, replaces);
    },
  };
}
