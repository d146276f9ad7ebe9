import { type Name, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { SECOND, sleep } from "../domain/time.ts";
import type { PendingChange } from "../ports/outbox.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import type { TreeFiles } from "../ports/tree-files.ts";
import type { Privacy } from "./privacy.ts";

// Files under a private namespace's name can be in the public tree: `git checkout` brings them back after a move.

/** Whose file it is, also if the file is invalid or misplaced. */
function namespaceAt(path: string): Name | undefined {
  return nameOf(/^(?:providers|modules|keys|namespaces)\/[^/]+\/([^/]+?)(?:\/|\.json$)/i.exec(path)?.[1]);
}

export function isInNamespaces(namespaces: ReadonlySet<Name>, path: string): boolean {
  return namespaces.size > 0 && namespaces.has(namespaceAt(path) as Name);
}

async function isHidden(privacy: Privacy, path: string): Promise<boolean> {
  const namespace = namespaceAt(path);
  return namespace !== undefined && (await privacy.has(namespace));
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
        yield entries.filter(({ path }) => !isInNamespaces(namespaces, path));
    },
    read: async (path) => ((await isHidden(privacy, path)) ? undefined : tree.read(path)),
    async write(path, ...change) {
      await requirePublic(privacy, path);
      return tree.write(path, ...change);
    },
  };
  return { ...tree, ...view };
}

/** The same for its files as `sync` copies them. */
export function publicFilesView(files: TreeFiles, privacy: Privacy): TreeFiles {
  return {
    async page(cursor) {
      const [page, { namespaces }] = [await files.page(cursor), await privacy.read()];
      return { ...page, files: page.files.filter(({ path }) => !isInNamespaces(namespaces, path)) };
    },
    read: async (path) => ((await isHidden(privacy, path)) ? undefined : files.read(path)),
    async replace(path, ...change) {
      await requirePublic(privacy, path);
      return files.replace(path, ...change);
    },
  };
}

/** A write takes milliseconds. A change that is older belongs to a process that was killed. */
const LONGEST_WRITE = 10 * SECOND;

/** Waits for the changes to a namespace's files that began before it was made private or public. */
export async function awaitChanges({ outbox }: Pick<Ports, "outbox">, namespace: Name): Promise<void> {
  const isUnderWay = ({ tree, path, startedAt }: PendingChange): boolean =>
    tree === "" && namespaceAt(path) === namespace && Math.abs(Date.now() - startedAt) < LONGEST_WRITE;
  while ((await outbox.pending()).some(isUnderWay)) await sleep(SECOND / 10);
}
