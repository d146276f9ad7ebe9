import { type Name, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { formatJson } from "../domain/json-file.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { CrawlStore } from "../ports/crawl-store.ts";
import { type DamageStore, PRIVATE_DAMAGE } from "../ports/damage-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import type { IndexReader } from "../ports/tree-index.ts";
import { servedTree } from "../tree/losses.ts";
import { needsApproval, readDecisions } from "../tree/read-tree.ts";
import type { Privacy } from "./privacy.ts";

// A package is private when its file is in the private tree. Its namespace may still be a public one, and
// then its keys are the public tree's, so that one key signs, and one revocation stops, both kinds.

type Namespaces = Pick<Privacy, "has">;

/** The private tree as the services see it. Listing all of it shows only its own files. */
function privateTreeView(own: Tree, sharedPorts: Ports, namespaces: Namespaces): Tree {
  const shared = sharedPorts.tree;
  async function treeOf(path: string): Promise<Tree> {
    const owner = nameOf(/^keys\/[^/]+\/([^/]+)\//.exec(path)?.[1]);
    return owner && !(await namespaces.has(owner)) ? shared : own;
  }
  async function sharedNamespaceAt(path: string): Promise<Name | undefined> {
    const file = treeFileAt(path);
    return file?.kind === "namespace" && !(await namespaces.has(file.namespace)) ? file.namespace : undefined;
  }
  return {
    async *list(prefix) {
      yield* (await treeOf(prefix)).list(prefix);
    },
    async read(path) {
      if (treeFileAt(path)?.kind === "aliases") return shared.read(path);
      const namespace = await sharedNamespaceAt(path);
      if (!namespace) return (await treeOf(path)).read(path);
      // Without `watch_all`, or every public repository would get a private twin.
      const keys = await readDecisions(shared, namespace);
      const json = { keys, needs_approval: (await needsApproval(servedTree(sharedPorts), namespace)) || undefined };
      return keys || json.needs_approval ? { bytes: formatJson(json), stamp: JSON.stringify(json) } : undefined;
    },
    async write(path, bytes, expectedStamp) {
      const namespace = await sharedNamespaceAt(path);
      if (!namespace) return (await treeOf(path)).write(path, bytes, expectedStamp);
      throw new RegistryError(
        "conflict",
        `${namespace} is a public namespace. Change its settings in the public tree.`,
      );
    },
  };
}

/** The private index as the protocols see it. */
export function privateIndexView(own: IndexReader, shared: IndexReader, namespaces: Namespaces): IndexReader {
  return {
    async settings() {
      const [{ blacklist }, { aliases }] = [await own.settings(), await shared.settings()];
      // An alias would answer with another package than the one that the caller was let in for.
      return { blacklist, aliases: { owners: aliases.owners, providers: {} } };
    },
    ownerKeys: async (owner) => ((await namespaces.has(owner)) ? own : shared).ownerKeys(owner),
    provider: (address) => own.provider(address),
    release: (address, version) => own.release(address, version),
    module: (address) => own.module(address),
    problem: (address) => own.problem(address),
  };
}

/**
 * The public index without the private namespaces. Should a stranger's package get into the public tree
 * under such a name, a client that lacks its token gets nothing instead of the stranger's code.
 */
export function publicIndexView(index: IndexReader, namespaces: Namespaces): IndexReader {
  return {
    settings: () => index.settings(),
    ownerKeys: (owner) => index.ownerKeys(owner),
    provider: async (address) => ((await namespaces.has(address.namespace)) ? undefined : index.provider(address)),
    release: async (address, version) =>
      (await namespaces.has(address.namespace)) ? undefined : index.release(address, version),
    module: async (address) => ((await namespaces.has(address.namespace)) ? undefined : index.module(address)),
    problem: async (address) => ((await namespaces.has(address.namespace)) ? undefined : index.problem(address)),
  };
}

/** The private partition's ports, over its own stores and the public partition's. */
export function privatePorts(own: Ports, shared: Ports, namespaces: Namespaces): Ports {
  const tree = privateTreeView(own.tree, shared, namespaces);
  const damage = sharingDamage(own.damage, shared.damage);
  return { ...own, tree, damage, crawlStore: sharingProblems(own.crawlStore, shared.crawlStore), isPrivate: true };
}

/** The private partition's store, whose problems that name no package are repeated in the public one. */
function sharingProblems(own: CrawlStore, shared: CrawlStore): CrawlStore {
  return {
    ...own,
    async reportProblem(problem) {
      if (problem.address === undefined) await shared.reportProblem({ ...problem, isPrivate: true });
      return own.reportProblem(problem);
    },
    async clearProblem(task, of) {
      if (of?.address === undefined) await shared.clearProblem(task, { isPrivate: true });
      await own.clearProblem(task, of);
    },
  };
}

/** The private partition's store. The public one learns that it has damage, and nothing else. */
function sharingDamage(own: DamageStore, shared: DamageStore): DamageStore {
  const notice = { ...PRIVATE_DAMAGE, version: "", files: [], isUnlisted: false };
  return {
    ...own,
    async replace(...change) {
      await own.replace(...change);
      const notices = (await own.list(1)).map(({ since }) => ({ ...notice, remedy: "`status` names them.", since }));
      await shared.replace(notice.collection, notice.subject, notices);
    },
  };
}
