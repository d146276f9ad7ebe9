import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { type RememberedVersion, rememberedOfEarlier, wasDeleted } from "../../registry/domain/remembered.ts";
import { mayHaveTombstone } from "../../registry/domain/tombstone.ts";
import { addressAt } from "../../registry/domain/tree-paths.ts";
import { editMirroredPackage, readMirroredJson } from "../../registry/mirror/upstream-tree.ts";
import type { MirrorStores } from "../../registry/ports/mirror-stores.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import { openMirrorFolders } from "../../registry/storage/node/mirror-folders.ts";
import { packageJsonIn } from "../../registry/tree/losses.ts";
import { output } from "../output.ts";
import { commandActor, type Workspace } from "../workspace.ts";

/** A tree has them even when its state is lost, which is the usual reason for a restore. */
export async function tombstonesIn(tree: Tree): Promise<RememberedVersion[]> {
  const found: RememberedVersion[] = [];
  for (const { path } of await listAll(tree, "")) {
    const bytes = addressAt(path) && (await tree.read(path).catch(() => undefined))?.bytes;
    if (bytes && mayHaveTombstone(bytes))
      found.push(...rememberedOfEarlier(path, packageJsonIn(path, bytes)).filter(wasDeleted));
  }
  return found;
}

/** Writes the upstreams' tombstones into a backup's trees, also where it lacks the package. Returns whether there were any. */
export async function keepMirroredDeletions(mirrors: MirrorStores, { ports, state }: Workspace): Promise<boolean> {
  let hasAny = false;
  for (const host of await mirrors.hosts()) {
    const [current, restored] = [mirrors.upstream(host), openMirrorFolders(state.folder).upstream(host)];
    for (const { path, entry } of await tombstonesIn(current.tree)) {
      const address = addressAt(path);
      if (!address || !entry) continue;
      hasAny = true;
      const needsToken = (await readMirroredJson(current, address))?.needs_token as boolean | undefined;
      try {
        await editMirroredPackage(ports, { ...restored, needsToken }, address, commandActor(), (edit) =>
          edit.delete(entry),
        );
      } catch (error) {
        if (!(error instanceof RegistryError)) throw error;
        output.warn(`Delete ${entry.version} again once its file is valid. ${host}/${messageOf(error)}`);
      }
    }
  }
  return hasAny;
}
