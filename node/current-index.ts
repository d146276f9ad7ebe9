import { setImmediate } from "node:timers/promises";
import type { Tree } from "../registry/ports/tree.ts";
import { buildMissingIndex, type IndexFile, openIndexFile } from "../registry/storage/node/index-file.ts";
import {
  hasSnapshot,
  matchesSnapshot,
  recordSnapshot,
  snapshotSubject,
} from "../registry/storage/node/tree-snapshot.ts";
import { type SyncResult, syncIndex } from "../registry/tree/sync-index.ts";
import type { Workspace } from "./workspace.ts";

type ScanOptions = NonNullable<Parameters<typeof syncIndex>[1]> & { renewSnapshot?: boolean };

async function subjectOf({ files, privacy }: Workspace, { index }: IndexFile): Promise<string> {
  // `files` leaves the private namespaces out.
  const { namespaces } = await privacy.read();
  return snapshotSubject(await index.generation(), [...files.rootLocations, ...namespaces]);
}

/** Brings the index up to date with the whole tree, and leaves a snapshot for the next start. */
export async function scanTree(workspace: Workspace, file: IndexFile, options: ScanOptions): Promise<SyncResult> {
  const { files, ports } = workspace;
  const isKept = await hasSnapshot(file.driver, await subjectOf(workspace, file));
  const recorder = isKept && !options.renewSnapshot ? undefined : recordSnapshot();
  const tree: Tree = {
    ...files,
    list: (prefix) => files.list(prefix, recorder),
    read: (path) =>
      files.read(path).catch((error: unknown) => {
        recorder?.failed();
        throw error;
      }),
  };
  const result = await syncIndex({ ...ports, tree, index: file.index, yieldToRequests: setImmediate }, options);
  await recorder?.save(file.driver, await subjectOf(workspace, file));
  return result;
}

/** Opens the index and brings it up to date. One that turns out to be corrupt is rebuilt. */
export async function currentIndex(workspace: Workspace, signal?: AbortSignal): Promise<IndexFile> {
  const { state } = workspace;
  for (let attempt = 1; ; attempt++) {
    const isNew = await buildMissingIndex(state.index, (draft) => scanTree(workspace, draft, { signal }));
    const file = await openIndexFile(state.index);
    try {
      const isCurrent = isNew || (await matchesSnapshot(file.driver, await subjectOf(workspace, file)));
      if (!isCurrent) await scanTree(workspace, file, { signal, renewSnapshot: true });
      return file;
    } catch (error) {
      const isLost = file.isLost();
      file.close();
      if (!isLost || attempt > 1) throw error;
    }
  }
}

/** Works with the current index, and once more with a new one if it turns out to be corrupt. */
export async function withCurrentIndex<T>(workspace: Workspace, work: (file: IndexFile) => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const file = await currentIndex(workspace);
    try {
      return await work(file);
    } catch (error) {
      if (!file.isLost() || attempt > 1) throw error;
    } finally {
      file.close();
    }
    workspace.ports.log.warn("The index is missing or corrupt, and is being rebuilt.");
  }
}
