import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { gzip, gzipSync } from "node:zlib";
import { noop } from "es-toolkit";
import type { Adapters } from "../../registry/app.ts";
import type { Privacy } from "../../registry/auth/privacy.ts";
import { publicFilesView } from "../../registry/auth/public-tree.ts";
import { privatePorts } from "../../registry/auth/views.ts";
import type { Bytes } from "../../registry/domain/bytes.ts";
import { KIB } from "../../registry/domain/limits.ts";
import { openCountersigner } from "../../registry/domain/pgp/countersigning.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { gauge } from "../../registry/http/metrics.ts";
import { Pacer } from "../../registry/http/pacer.ts";
import { SingleFlight } from "../../registry/mirror/single-flight.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { PartitionAdapters } from "../../registry/ports/partition.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { ownCountersigner } from "../../registry/repair/signing-key.ts";
import { SizeWatch } from "../../registry/repair/size-watch.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { createFileUploads } from "../../registry/storage/node/file-uploads.ts";
import { createFolderFiles } from "../../registry/storage/node/folder-files.ts";
import { openMirrorFolders } from "../../registry/storage/node/mirror-folders.ts";
import { SearchFile } from "../../registry/storage/node/search-file.ts";
import { createFileSigningKey } from "../../registry/storage/node/signing-key.ts";
import { createSqlAuthorStores } from "../../registry/storage/sql/sql-author-stores.ts";
import { createSqlDocsStore } from "../../registry/storage/sql/sql-docs-store.ts";
import { createSqlNotificationQueue } from "../../registry/storage/sql/sql-notification-stores.ts";
import { withWriteHook } from "../../registry/tree/edit-tree.ts";
import { settleChanges } from "../../registry/tree/logged-change.ts";
import { servedTree } from "../../registry/tree/losses.ts";
import { treeReader } from "../../registry/tree/tree-reader.ts";
import { GuardedOutbound } from "../net/guarded-outbound.ts";
import { hasPrivateWorkspace, openPrivateWorkspace } from "../private-workspace.ts";
import { readTextFile } from "../read-input.ts";
import type { Workspace } from "../workspace.ts";
import { LiveIndex } from "./live-index.ts";

/** A page is compressed at every view. This level takes half the time of the usual one, for a sixth more bytes. */
const PAGE_GZIP = { level: 2, chunkSize: 128 * KIB };

const SETTLE_EVERY = 5 * SECOND;

export interface NodePartition extends PartitionAdapters {
  liveIndex: LiveIndex;
  close(): void;
}

export interface NodeAdapters extends Adapters {
  public: NodePartition;
  /** Over every store of files. */
  sizeWatch: SizeWatch;
  /** Ends the fetches under way too, so the last request must be answered first. */
  [Symbol.asyncDispose](): Promise<void>;
}

function settlingJob({ ports, state }: Workspace): BackgroundJob {
  const mirrors = openMirrorFolders(state.folder);
  return {
    failure: "Interrupted changes could not be logged",
    restAfterFailure: SETTLE_EVERY,
    step: () => settleChanges(ports, { mirrors }).then(() => SETTLE_EVERY),
  };
}

/** Nothing is opened until it is used. */
function partitionIn(workspace: Workspace, sizeWatch: SizeWatch): NodePartition {
  const liveIndex = new LiveIndex(workspace);
  const searchFile = new SearchFile(join(workspace.state.folder, "search.db"));
  const parts = join(workspace.state.folder, "upload-parts");
  return {
    liveIndex,
    ports: {
      ...workspace.ports,
      blobs: sizeWatch.over(workspace.state.blobs, workspace.ports.blobs),
      tree: withWriteHook(workspace.files, (path) => liveIndex.refresh([path])),
    },
    reader: () => liveIndex.reader,
    index: () => liveIndex.ready(),
    isReady: () => liveIndex.current !== undefined,
    revision: () => liveIndex.revision,
    search: () => searchFile.index(),
    docs: createSqlDocsStore(workspace.database),
    files: publicFilesView(createFolderFiles(workspace.dataFolder), workspace.privacy),
    refresh: (paths) => liveIndex.refresh(paths.map((path) => path.toLowerCase())),
    parts: createFileBlobs(parts),
    afterJoin: () => rm(parts, { recursive: true, force: true }),
    jobs: [liveIndex.job, settlingJob(workspace)],
    close() {
      searchFile.close();
      liveIndex.close();
    },
  };
}

/** For a command, which builds the index only if it needs all of it: one package is read sooner from the tree. */
function commandPartitionIn(workspace: Workspace, sizeWatch: SizeWatch): NodePartition {
  // Indexing would log the invalid files, which `status` names.
  const quiet = { ...workspace.ports, log: { info: noop, warn: noop, error: noop } };
  const partition = partitionIn({ ...workspace, ports: quiet }, sizeWatch);
  const { liveIndex } = partition;
  let writes = 0;
  async function refresh(paths: readonly string[]): Promise<void> {
    writes++;
    workspace.afterWrite();
    if (liveIndex.current) await partition.refresh(paths);
  }
  const tree = withWriteHook(workspace.files, (path) => refresh([path]));
  const ports = { ...partition.ports, tree, log: workspace.ports.log };
  return {
    ...partition,
    ports,
    refresh,
    reader: () => (liveIndex.current ? liveIndex.reader : treeReader(servedTree(ports))),
    index: () => liveIndex.recovering(),
    revision: () => writes + liveIndex.revision,
  };
}

/** The signal ends a crawl of the engine's releases, and the mirror's pauses. */
export async function openAdapters(
  workspace: Workspace,
  settings: RegistrySettings,
  signal?: AbortSignal,
  { isCommand = false, onProgress }: { isCommand?: boolean; onProgress?: Progress } = {},
): Promise<NodeAdapters> {
  const openPartition = isCommand ? commandPartitionIn : partitionIn;
  const { state, database } = workspace;
  const sizeWatch = new SizeWatch();
  const shared = openPartition(workspace, sizeWatch);
  const mirrorStores = sizeWatch.overMirrors(openMirrorFolders(state.folder));
  const signingKey = createFileSigningKey(state.signingKey);
  const outbound = new GuardedOutbound();
  // Making a key takes seconds, and the first downloads come together.
  const flights = new SingleFlight();
  let opening: Promise<NodePartition> | undefined;

  async function openPrivate(privacy: Privacy): Promise<NodePartition> {
    const own = await openPrivateWorkspace(workspace);
    const partition = openPartition(own, sizeWatch);
    return {
      ...partition,
      ports: privatePorts(partition.ports, shared.ports, privacy),
      close() {
        partition.close();
        own[Symbol.dispose]();
      },
    };
  }

  const engine = settings.engine ? await import("./engine-source.ts") : undefined;
  return {
    public: shared,
    storedPublicTree: workspace.storedFiles,
    sizeWatch,
    async private(privacy, create) {
      if (!opening && !create && !hasPrivateWorkspace(workspace)) return undefined;
      opening ??= openPrivate(privacy).catch((error: unknown) => {
        opening = undefined;
        throw error;
      });
      return opening;
    },
    accessStore: workspace.accessStore,
    authorStores: createSqlAuthorStores(database),
    uploads: createFileUploads(join(state.folder, "uploads")),
    mirrorStores,
    notifications: createSqlNotificationQueue(database),
    outbound: outbound.send,
    stopping: signal,
    isCommand,
    moveNamespace: async (move) => (await import("../move-namespace.ts")).moveNamespace(workspace, move, signal),
    crawlHere: isCommand
      ? async (ports, task) => (await import("../crawling.ts")).crawlHere(ports, task, settings, { signal, onProgress })
      : undefined,
    engineSource: await engine?.openEngineSource(
      shared.ports,
      { store: mirrorStores.engine, outbound: outbound.send, signal },
      settings,
    ),
    signingKey,
    openCountersigner: async () =>
      settings.signingKey
        ? openCountersigner(readTextFile(settings.signingKey, "The signing key"))
        : flights.run("signing key", () => ownCountersigner(workspace.ports, signingKey)),
    answerCache: { byteLength: Buffer.byteLength, gzip: (body) => new Uint8Array(gzipSync(body)) as Bytes },
    gzipPage: (body) => promisify(gzip)(body, PAGE_GZIP),
    pacer: new Pacer({ now: () => performance.now(), sleep: setTimeout, turn: setImmediate }),
    runtimeMetrics: () => [
      gauge("resident_memory_bytes", "The memory that the process uses.", process.memoryUsage.rss()),
    ],
    async [Symbol.asyncDispose]() {
      outbound.close();
      (await opening?.catch(() => undefined))?.close();
      shared.close();
    },
  };
}
