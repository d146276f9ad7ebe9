import { encodeText } from "../registry/domain/bytes.ts";
import { keptHashesIn } from "../registry/domain/kept-files.ts";
import { MINUTE } from "../registry/domain/time.ts";
import type { BackgroundJob } from "../registry/ports/background-job.ts";
import { rememberedPaths } from "../registry/tree/losses.ts";
import { takeBackupLock } from "./backup/backup-lock.ts";
import { hasPrivateWorkspace } from "./private-workspace.ts";
import { localSide } from "./sync/copy-privacy.ts";
import { localEndpoint } from "./sync/endpoint.ts";
import { removeKeptFiles, storedAmong } from "./sync/remove-kept.ts";
import type { Workspace } from "./workspace.ts";

/** Removes these files of private packages from the public store. One that a public version needs stays. */
export async function removePublicCopies(workspace: Workspace, hashes: readonly string[]): Promise<void> {
  const { ports } = workspace;
  const left = new Set(hashes);
  // A version that the tree has lost is named only by the state.
  for await (const paths of rememberedPaths(ports)) {
    const entries = (await ports.remembered.of(paths, { withEntries: true })).map(({ entry }) => entry);
    for (const hash of keptHashesIn(encodeText(JSON.stringify(entries)))) left.delete(hash);
  }
  await removeKeptFiles(localEndpoint(workspace), [...left]);
}

async function publicCopiesIn(workspace: Workspace): Promise<string[]> {
  const { namespaces } = await workspace.privacy.read();
  if (namespaces.size === 0 || !hasPrivateWorkspace(workspace)) return [];
  const { publicTree, privateHashes } = await localSide(workspace);
  return storedAmong(publicTree, await privateHashes(namespaces));
}

/** An earlier release's `private add --move` left the kept files at their public URLs. */
export function publicCopiesJob(workspace: Workspace): BackgroundJob {
  return {
    failure: "The public copies of private files could not be removed",
    restAfterFailure: MINUTE,
    async step(signal) {
      if ((await publicCopiesIn(workspace)).length === 0) return Infinity;
      // A move to the public tree copies the files first.
      using _lock = await takeBackupLock(workspace.state.folder, signal);
      await removePublicCopies(workspace, await publicCopiesIn(workspace));
      return Infinity;
    },
  };
}
